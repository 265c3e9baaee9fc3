package upgrade

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// HoldsRoots reports whether a path is a matter for RunAll rather than Run.
func HoldsRoots(path string) bool { return disk.IsDir(path) && !roots.IsOne(path) }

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
	for _, name := range survey.Unused {
		j.Note("%s names other versions, and was not planned, as it is a module that no root calls.", name)
	}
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

func surveyOf(ctx context.Context, o Options) (roots.Survey, error) {
	const inOne = "is for one root module: name that directory, or put `state` in each root's tfbisect.hcl"
	switch {
	case isFile(o.From):
		return roots.Survey{}, fmt.Errorf("--from %s is a lock file, which is of one root module: give a git ref", o.From)
	case o.Request.Values.State != "":
		return roots.Survey{}, errors.New("--state " + inOne)
	}
	survey, err := roots.Find(ctx, o.Path, o.From)
	if err != nil {
		return survey, fmt.Errorf("%s is no root module, and it cannot be told which of those below it have changed: %w",
			o.Path, err)
	}
	if len(survey.Roots) == 0 {
		return survey, fmt.Errorf("there is no root module or Terragrunt unit below %s, outside what git ignores: "+
			"name the directory in which you run Terraform", o.Path)
	}
	return survey, nil
}

func isFile(path string) bool { return disk.Exists(path) && !disk.IsDir(path) }

// surelyUnchanged returns the empty answer for one root if text and git alone show that to be right, and else nil.
func surelyUnchanged(ctx context.Context, o Options, env session.Env) *report.Upgrade {
	if isFile(o.From) {
		return nil
	}
	survey, _ := roots.Find(ctx, o.Path, o.From) // opening the root says what is wrong
	if !slices.ContainsFunc(survey.Roots, func(r roots.Root) bool { return r.Name == "." && !r.MayHaveChanged }) {
		return nil
	}
	u := &report.Upgrade{
		FormatVersion: report.FormatVersion, Compared: "No file that names a dependency's version has changed.",
		Tool: env.Version, Invocation: publish.CommandLine(env.NewJournal(""), env.Args),
	}
	for _, below := range survey.Roots {
		if below.MayHaveChanged {
			u.Notes = append(u.Notes, below.Name+" may have changed, and is a root of its own: run upgrade there too.")
		}
	}
	return u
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
