package upgrade

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/roots"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/command/write"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// RunAll judges each root module and unit below a directory whose dependencies have changed, as a saved run of its
// own. They go one after another, so that each can use what the earlier ones found. It stops early only if ctx ends.
func RunAll(ctx context.Context, o Options, env session.Env) (*report.Roots, error) {
	began := time.Now()
	j := env.NewJournal("")
	survey, err := surveyOf(ctx, o)
	if err != nil {
		return nil, j.MaskError(err)
	}
	env.Lists = &release.Lists{}
	o.ChangedOnly = true
	o.oneOfMany = true
	r := &repository{options: o, env: env, survey: survey, siblings: newSiblings()}
	changed := slices.DeleteFunc(slices.Clone(survey.Roots), func(root roots.Root) bool { return !root.MayHaveChanged })
	j.Say("Found %s, of which %d may have other dependencies", words.Count(len(survey.Roots), "root"), len(changed))
	j.NoteAll(notesOn(survey))
	env.Cache.MakeRoomForRuns(len(changed))
	for _, root := range changed {
		if m := r.judge(ctx, root, o.Resume); m.Error != "" || len(m.Upgrades) > 0 {
			r.members = append(r.members, m)
		}
	}
	r.agree(ctx)

	all := &report.Roots{
		FormatVersion: report.FormatVersion, Unchanged: len(survey.Roots) - len(r.members), Shared: r.sharedEdits(),
		Notes: j.Notes(), Interrupted: ctx.Err() != nil, Tool: env.Version, Seconds: publish.Seconds(time.Since(began)),
	}
	for _, m := range r.members {
		all.Roots = append(all.Roots, m.Root)
		all.Plans += m.Plans
	}
	if ctx.Err() == nil {
		all.Write, err = r.edits(ctx, all.Shared)
	}
	return all, errors.Join(err, ctx.Err(), saved.KeepRoots(env.Cache, o.Path, all, j))
}

// A repository is the roots that are being judged.
type repository struct {
	options  Options
	env      session.Env
	survey   roots.Survey
	siblings siblings
	members  []*member
}

// A member is a root that has an answer.
type member struct {
	report.Root
	root    roots.Root
	choices []choice
	draft   *write.Draft
}

var errGenerated = errors.New("its terragrunt.stack.hcl, or a file that this names, has changed, and the units " +
	"that it generates cannot be compared with the base's: use `tfbisect run --fail-on change` in each")

// judge turns whatever goes wrong in a root into that root's answer.
func (r *repository) judge(ctx context.Context, root roots.Root, resume bool) *member {
	o := r.options
	o.Path = filepath.Join(o.Path, filepath.FromSlash(root.Name))
	o.Resume = resume
	o.MayBeginAnew = true
	var judged result
	err := ctx.Err()
	if root.Generates {
		err = errGenerated
	}
	if err == nil {
		judged, err = run(ctx, o, r.env, r.env.NewJournal(root.Name+": "), r.siblings)
	}
	m := &member{Root: report.Root{Directory: root.Name}, root: root, choices: judged.choices, draft: judged.draft}
	if judged.answer != nil {
		m.Upgrade = *judged.answer
	}
	switch {
	case err != nil && ctx.Err() != nil:
		m.Error = "the run was interrupted before it was judged"
		m.Interrupted = true
	case err != nil:
		m.Error = err.Error()
	}
	m.Status = statusOf(m.Root)
	return m
}

func statusOf(root report.Root) report.Status {
	switch {
	case len(root.Having(report.Regressed)) > 0:
		return report.Regressed
	case root.Error != "" || root.OwnFailure != nil || len(root.Having(report.Untestable)) > 0:
		return report.Untestable
	}
	return report.Clean
}
