package investigate

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/subject"
)

// onStateOfGood stands in for the state that an issue about an upgrade lacks. It applies with --good behind
// the fence, and returns the setting for plans on the result. Any other setting is returned as it is.
func onStateOfGood(ctx context.Context, s Setting, l *lab.Lab) (Setting, error) {
	plans, calledFor := s.Spec.AsUpgrade()
	if !calledFor {
		return s, nil
	}
	o, err := openingOf(ctx, s)
	if err != nil {
		return s, err
	}
	good, upgraded := s.Spec.Bounds.Good, o.suspects[0]
	if len(o.suspects) > 1 {
		if upgraded, err = s.Subjects.Having(ctx, good); err != nil {
			return s, fmt.Errorf("--good %s %w", good, err)
		}
	}
	if start := o.Builds.Of(upgraded.Product).Version; start == nil || release.Compare(good, start) > 0 {
		s.Journal.Note("The text has no state, so --fail-on judges the plan after an apply.")
		return s, nil
	}
	if err := upgraded.MustHave(ctx, good); err != nil {
		return s, err
	}
	if err := startFromApply(ctx, s, l, upgraded); err != nil {
		return s, fmt.Errorf(
			"the text has no state, and an apply with --good %s makes none: %w. Name another release, "+
				"paste terraform.tfstate into a code fence, or add --apply to judge each release's own apply",
			good, err)
	}
	s.Journal.Note("The text has no state, so every release planned on the one that an apply with %s %s made behind "+
		"the fence, without any files that it made. With --apply, each release plans after its own apply.",
		upgraded.Name, good)
	return s.Asking(plans), nil
}

// startFromApply makes the lab's later trials start from the state that an apply with --good leaves.
func startFromApply(ctx context.Context, s Setting, l *lab.Lab, upgraded subject.Subject) error {
	request, err := RequestFor(s, upgraded.At(s.Spec.Bounds.Good))
	if err != nil {
		return err
	}
	s.Journal.Say("Applying with %s %s behind the fence, for a state to upgrade from", upgraded.Name, request.Label)
	keeper, prober := &lab.Keeper{Lab: l}, s.Prober
	prober.Lab, prober.Command.Replan = keeper, false
	run, err := prober.Try(ctx, request)
	if err != nil {
		return err
	}
	if !run.Seen.Ended {
		return errors.New(run.Seen.Verdict().Reason)
	}
	return keeper.StartFromKept()
}
