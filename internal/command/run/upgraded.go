package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/lab"
)

// onStateOfGood stands in for the state that a report about an upgrade lacks. It applies with --good behind
// the fence, and returns the session for plans on the result. Any other session is returned as it is.
func onStateOfGood(ctx context.Context, s session.Session) (session.Session, error) {
	plans, calledFor := s.Spec.AsUpgrade()
	if !calledFor {
		return s, nil
	}
	upgraded, isUpgrade, err := investigate.UpgradedSubject(ctx, s.Setting)
	if err != nil {
		return s, err
	}
	if !isUpgrade {
		s.Journal.Note(spec.AfterApplyNote)
		return s, nil
	}
	good := s.Spec.Bounds.Good
	applied, err := applyWith(ctx, s, upgraded, good)
	if err != nil {
		return s, fmt.Errorf(
			"the text has no state, and an apply with --good %s makes none: %w. Name another release, "+
				"paste terraform.tfstate into a code fence, or add --apply to judge each release's own apply",
			good, err)
	}
	s.Journal.Note("The text has no state, so every release planned on the one that an apply with %s %s made behind "+
		"the fence, without any files that it made. With --apply, each release plans after its own apply.",
		upgraded.Name, good)
	s.Setting = s.Setting.Asking(plans)
	return s.In(applied), nil
}

// applyWith returns a lab that starts from the state which an apply with one release leaves.
func applyWith(ctx context.Context, s session.Session, of subject.Subject, v *version.Version) (*lab.Lab, error) {
	request, err := s.Request(of.At(v))
	if err != nil {
		return nil, err
	}
	s.Journal.Say("Applying with %s %s behind the fence, for a state to upgrade from", of.Name, request.Label)
	capture := &lab.StateCapture{Lab: s.Lab}
	prober := s.Prober
	prober.Lab = capture
	prober.Command.Replan = false
	run, err := prober.Try(ctx, request)
	if err != nil {
		return nil, err
	}
	if !run.Seen.Ended {
		return nil, errors.New(run.Seen.Verdict().Reason)
	}
	return capture.Kept()
}
