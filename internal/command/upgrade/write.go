package upgrade

import (
	"context"
	"slices"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/command/write"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// draft returns the edits for the recommended versions.
func (c *comparison) draft(
	ctx context.Context, s session.Session, root *write.Root, configs *configs, answer *report.Upgrade,
) *write.Draft {
	switch {
	case len(answer.Upgrades) == 0:
		return write.Nothing()
	case answer.OwnFailure != nil:
		return write.Refusal("the branch's own edit fails, so no plan ran to its end")
	case !answer.Verified || len(c.unjudged) > 0:
		return write.Refusal("no set of versions was shown to work together")
	}
	snapshot, err := configs.snapshotOf(ctx, c.recommended)
	if err != nil {
		return write.Refusal("%w", s.Journal.MaskError(err))
	}
	executables := configs.executablesOf(c.recommended, snapshot)
	resolved, err := s.Lab.Resolved(ctx, trial.Trial{Builds: executables, Config: snapshot})
	if err != nil {
		return write.Refusal("%w", s.Journal.MaskError(err))
	}
	selected := write.Selection{
		Builds: resolved.Builds, Providers: snapshot.Providers,
		Requirements: func(p tfaddr.Provider) []workspace.Requirement {
			return configs.requirements(snapshot, trial.Product{Provider: p})
		},
		Findings: map[trial.Product][]*report.Report{},
	}
	for _, d := range c.raised {
		build := c.recommended.Of(d.Product)
		if build.Version == nil || build.Version.Equal(d.present) {
			continue
		}
		selected.Findings[d.Product] = c.entryOf(d).Findings
		if d.IsCLI() {
			selected.CLI = build.Version
		}
	}
	for _, m := range configs.modules {
		build := c.recommended.Of(m.Product)
		for _, call := range m.calls {
			if target := m.targetOf(call, build); target != call.Target() {
				move := write.Move{Call: call, Subject: m.Subject, Target: target, To: build.Version}
				selected.Moves = append(selected.Moves, move)
			}
		}
	}
	return root.Draft(ctx, selected)
}

// edits puts those of all roots together, and with --write makes them.
func (r *repository) edits(ctx context.Context, shared []report.SharedEdit) (*report.Write, error) {
	var drafts []*write.Draft
	for _, root := range r.survey.Roots {
		switch i := slices.IndexFunc(r.members, func(m *member) bool { return m.Directory == root.Name }); {
		case i < 0:
			drafts = append(drafts, write.Bystander(root.Name, root.Uses))
		case r.members[i].draft == nil:
			drafts = append(drafts, write.Refusal("%s was not judged", root.Name))
		default:
			drafts = append(drafts, r.members[i].draft.In(root.Name))
		}
	}
	for _, edit := range shared {
		if len(edit.Unverified) > 0 {
			drafts = append(drafts, write.Refusal("%s also counts for %s, where %s was not shown to work",
				edit.File, edit.Unverified[0], edit.Recommended))
		}
	}
	return write.Finish(ctx, realPath(r.options.Path), r.options.Write, drafts...)
}
