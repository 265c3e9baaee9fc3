package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/command/write"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// editsFor shows the edits for an answer's pins, and makes them if the root was opened for that.
func editsFor(ctx context.Context, s session.Session, root *write.Root, r *report.Report) (*report.Write, error) {
	if root == nil || r.Outcome == report.NotReproduced || r.Outcome == report.OtherFailure {
		return nil, nil
	}
	return write.Finish(ctx, s.Lab.Origin(), root.Asked(), draftOf(ctx, s, root, r))
}

// draftOf returns the edits for an answer's pins.
func draftOf(ctx context.Context, s session.Session, root *write.Root, r *report.Report) *write.Draft {
	selected, err := selectionOf(ctx, s, r, root.Asked())
	if err != nil {
		return write.Refusal("%w", s.Journal.MaskError(err))
	}
	return root.Draft(ctx, selected)
}

// pinsOf returns one finding for each subject that has a pin: the first whose release has none of its findings.
func pinsOf(r *report.Report) (pins []*report.Report, err error) {
	if slices.ContainsFunc(r.Findings(), (*report.Report).Unfinished) {
		return nil, errors.New("the search did not finish")
	}
	if r.Pin == nil {
		return nil, errors.New("no release was found to pin")
	}
	pinned := slices.DeleteFunc(r.Findings(), func(f *report.Report) bool { return f.Pin == nil })
	for _, f := range pinned {
		own := slices.DeleteFunc(slices.Clone(pinned), func(other *report.Report) bool { return other.Subject != f.Subject })
		if own[0] != f {
			continue
		}
		best := slices.IndexFunc(own, func(candidate *report.Report) bool {
			return !slices.ContainsFunc(own, func(other *report.Report) bool {
				return probeOf(other, candidate.PinRelease).Verdict == bisect.Bad
			})
		})
		pins = append(pins, own[max(0, best)])
	}
	return pins, nil
}

func probeOf(r *report.Report, release string) report.Probe {
	for _, p := range r.Probes {
		if p.Version == release {
			return p
		}
	}
	return report.Probe{}
}

// selectionOf returns the user's own versions with the pins. With verified, it has seen them work together.
func selectionOf(
	ctx context.Context, s session.Session, r *report.Report, verified bool,
) (selected write.Selection, err error) {
	pins, err := pinsOf(r)
	if err != nil {
		return selected, err
	}
	selected.Findings = map[trial.Product][]*report.Report{}
	var builds []trial.Build
	for _, pin := range pins {
		of := subjectOf(s.Subjects, pin.Subject)
		v := version.Must(version.NewVersion(pin.PinRelease))
		builds = append(builds, of.At(v))
		selected.Findings[of.Product] = slices.DeleteFunc(r.Findings(), func(f *report.Report) bool {
			return f.Subject != pin.Subject
		})
		if of.IsCLI() {
			selected.CLI = v
		}
		if of.IsModule() {
			selected.Moves = append(selected.Moves, write.Move{Call: of.Call(), Subject: of, Target: of.Call().At(v), To: v})
		}
	}
	request := probe.Request{Label: "the versions to write", Subject: builds[0].Product}
	if request.Builds, err = s.Subjects.Builds(builds...); err != nil {
		return selected, err
	}
	if verified {
		if err := verify(ctx, s, request, r); err != nil {
			return selected, err
		}
	}
	resolved, err := s.Lab.Resolved(ctx, trial.Trial{Builds: request.Builds})
	if err != nil {
		return selected, err
	}
	selected.Builds = resolved.Builds
	selected.Requirements = session.Editable(s.Lab, resolved.Config).Requirements
	selected.Providers = resolved.Config.Providers
	return selected, nil
}

func subjectOf(set subject.Set, id string) subject.Subject {
	if report.KindOf(id) == report.CLI {
		return set.CLI
	}
	of, _ := set.Named(id) // a report names no other
	return of
}

// verify demands that the very set that is to be written runs to its end, with no failure and nothing that the
// user asked about. A command that really writes is not run again: for that, the search must have shown it.
func verify(ctx context.Context, s session.Session, request probe.Request, r *report.Report) error {
	if s.Spec.Command.Writes() {
		if len(r.Also) > 0 || probeOf(r, r.PinRelease).Cause != trial.Ended {
			return errors.New("the pin was not seen to run to its end with no failure")
		}
		return nil
	}
	s.Journal.Say("Running the versions that are to be written")
	run, err := s.Prober.Try(ctx, request)
	if err != nil {
		return err
	}
	if left := s.Spec.Rule.Pick(run.Seen); len(left) > 0 {
		return fmt.Errorf("the pinned versions still show this: %s", left[0].Message)
	}
	if verdict := run.Seen.Verdict(); verdict.Cause != trial.Ended {
		return fmt.Errorf("the pinned versions do not run to the end: %s", verdict.Reason)
	}
	return nil
}
