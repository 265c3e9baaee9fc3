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

// onStateOfGood stands in for the state that a report about an upgrade or a second run lacks. It applies with --good
// behind the fence, and returns the session for runs on the result. Any other session is returned as it is.
func onStateOfGood(ctx context.Context, s session.Session) (session.Session, error) {
	need := s.Spec.StateNeed()
	if need == spec.NoStateNeeded {
		return s, nil
	}
	good := s.Spec.Bounds.Good
	upgraded, isUpgrade, err := investigate.UpgradedSubject(ctx, s.Setting)
	switch {
	case err != nil:
		return s, err
	case !isUpgrade && need == spec.StateRequired:
		return s, fmt.Errorf("the text has no state, and --good %s is too new to make one for the start release. "+
			"Name an older release, or paste terraform.tfstate into a code fence", good)
	case !isUpgrade && need == spec.StateOrOwnApply:
		s.Journal.Note(spec.AfterApplyNote)
		return s, nil
	case !isUpgrade:
		return s, nil
	}
	applied, err := applyWith(ctx, s, upgraded, good)
	switch {
	case err == nil:
	case need == spec.StateMayHelp && ctx.Err() == nil:
		s.Journal.Note("The text has no state, and an apply with --good %s makes none: %v.", good, err)
		return s, nil
	case need == spec.StateOrOwnApply:
		return s, fmt.Errorf("the text has no state, and an apply with --good %s makes none: %w. Name another release, "+
			"paste terraform.tfstate into a code fence, or add --apply to judge each release's own apply", good, err)
	default:
		return s, fmt.Errorf("the text has no state, and an apply with --good %s makes none: %w. "+
			"Name another release, or paste terraform.tfstate into a code fence", good, err)
	}
	s.Journal.Note("The text has no state, so every release ran on the one that an apply with %s %s made behind "+
		"the fence, without any files that it made.", upgraded.Name, good)
	if need == spec.StateOrOwnApply {
		s.Journal.Note("With --apply, each release plans after its own apply.")
	}
	s.Setting = s.Setting.Asking(s.Spec.WithState())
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
	prober.Command = prober.Command.Creating()
	run, err := prober.Try(ctx, request)
	if err != nil {
		return nil, err
	}
	if !run.Seen.Ended {
		return nil, errors.New(run.Seen.Verdict().Reason)
	}
	return capture.Kept()
}
