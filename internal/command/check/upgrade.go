package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
)

// An omission is why the upgrade test was not made. It is excused if there is no upgrade to test.
type omission struct {
	reason  string
	excused bool
}

// exemption says why --apply does not bear on a case, or returns nil.
func exemption(file casefile.File, isRecording bool) *omission {
	switch {
	case isRecording:
		return &omission{"a recording holds the calls of its own command only", true}
	case file.Destroy:
		return &omission{"its " + casefile.Name + " sets destroy", true}
	case file.Apply != nil && !*file.Apply:
		return &omission{"its " + casefile.Name + " sets apply = false", true}
	}
	return nil
}

// omissionAfter says why the baseline's apply gives no state to upgrade from, or returns nil.
func omissionAfter(baseline symptom.Observation) *omission {
	switch verdict := baseline.Verdict(); {
	case baseline.Ended:
		return nil
	case verdict.Cause == trial.Rejected:
		return &omission{"the baseline can make no state of it", true}
	case verdict.Cause == trial.AtFence:
		return &omission{"the baseline cannot finish its apply behind the fence (" + verdict.Reason + ")", false}
	default:
		return &omission{"the baseline does not finish its apply (" + verdict.Reason + ")", false}
	}
}

// without returns a case's status given that its upgrade test was not made.
func (s status) without(o omission) status {
	switch {
	case s.Status == report.Passing && !o.excused:
		return status{Status: report.Untestable, reason: "the upgrade was not tested: " + o.reason}
	case s.Status == report.Passing || s.Status == report.Fixed:
		s.reason = strings.TrimSuffix(s.reason, ".") + "; the upgrade was not tested: " + o.reason
	}
	return s
}

// statusOfUpgrade compares the two builds' plans on the state that the baseline made.
func statusOfUpgrade(before, now symptom.Observation) status {
	s := statusOf(before, now)
	// After an apply the configuration asks for nothing, so a further instance is the candidate's doing too.
	if more := symptom.CompareWhole(before, now).New; s.Status == report.Passing && len(more) > 0 {
		s = because(report.Regressed, "", more)
	}
	if s.Status != report.Passing || before.Plan == nil || now.Plan == nil {
		s.reason = "on the baseline's state, " + s.reason
		return s
	}
	// Behind the fence, an object may be made where it does not last. Its state is then dropped unread.
	var lost []string
	for _, change := range before.Plan.Unasked() {
		if change.Action == runner.Create && !trial.IsOutput(change.Address) {
			lost = append(lost, change.Address)
		}
	}
	switch {
	case len(lost) > 0:
		return status{Status: report.Untestable, reason: "the upgrade of " + words.List(lost) +
			" was not tested: even the baseline's own plan does not find what its apply made behind the fence"}
	case len(now.Plan.Changes) > 0:
		s.reason = "on the baseline's state it plans only what the baseline does too: " +
			symptom.Describe(now.Plan.Changes)
	default:
		s.reason = "on the baseline's state it plans no change"
	}
	return s
}

// with returns a case's status given that of its upgrade test: the more urgent of the two.
func (s status) with(upgrade status) status {
	switch {
	case s.Status == report.Passing && upgrade.Status == report.Passing:
		s.reason += ", and " + upgrade.reason
	case slices.Index(report.Statuses, upgrade.Status) < slices.Index(report.Statuses, s.Status):
		return upgrade
	}
	return s
}

// ifFinished keeps a case from passing whose candidate did not finish the apply that was asked for.
func (s status) ifFinished(candidate symptom.Observation) status {
	if s.Status != report.Passing || candidate.Ended {
		return s
	}
	reason := "the candidate cannot finish its apply behind the fence (" + candidate.Verdict().Reason + ")"
	return status{Status: report.Untestable, reason: reason}
}

// upgrade adds the upgrade test to the comparison of the two builds' applies, whose baseline ran in capture.
func (c openCase) upgrade(ctx context.Context, capture *lab.StateCapture, applies comparison) (comparison, error) {
	omitted := omissionAfter(lastOf(applies.before).Seen)
	candidate := lastOf(applies.now).Seen
	applied, err := capture.Kept()
	if omitted == nil {
		if errors.Is(err, lab.ErrNoState) {
			omitted = &omission{"its apply leaves no state", true}
		} else if err != nil {
			omitted = &omission{"what the baseline's apply left cannot be used: " + err.Error(), false}
		}
	}
	if omitted != nil {
		applies.status = applies.without(*omitted).ifFinished(candidate)
		return applies, ctx.Err()
	}

	request := c.Spec.Request
	request.Action.Name = ""
	c.Session, err = c.In(applied).Asking(request)
	if err != nil {
		return applies, err
	}
	plans, err := c.compare(ctx, applied)
	if err != nil {
		return applies, err
	}
	upgraded := statusOfUpgrade(lastOf(plans.before).Seen, lastOf(plans.now).Seen)
	plans.status = applies.with(upgraded).ifFinished(candidate)
	plans.upgradeTested = upgraded.Status != report.Untestable
	if plans.Status == report.Regressed {
		c.Journal.Note("Every release planned on the state that an apply with %s made behind the fence.", c.baseline)
	}
	return plans, nil
}
