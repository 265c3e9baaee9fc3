package investigate

import (
	"fmt"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// missReport is the answer when the failure did not show, with what to try next.
func (s *session) missReport(m *miss) *report.Report {
	start := m.start.target
	if start.version != nil {
		s.setSubject(start.product)
		s.Start = start.version
	}
	r := s.newReport(report.NotReproduced)
	r.Failure = s.publishable(s.failureOf(m.start))
	if s.like != nil && r.Failure != nil {
		r.Outcome = report.OtherFailure
	}
	for _, res := range append([]*result{m.start}, m.newest...) {
		verdict, reason := s.describe(res)
		if res.target.version != nil && res.target.product == start.product {
			r.Probes = append(r.Probes, s.probeReport(res.target.String(), &tally{Verdict: verdict, Reason: reason, Took: res.total, Runs: 1}))
		}
		if res != m.start && verdict != bisect.Good && res.Failure != nil {
			name := s.nameOf(res.target.product)
			r.Next = append(r.Next, s.masker.Mask(fmt.Sprintf("The newest release of %s, %s, fails with %q. If that is your failure, run again with --provider %s --bad %s.",
				name, res.target, firstWords(res.Failure), name, res.target)))
		}
	}
	r.Next = append(r.Next, s.advice(m.start)...)
	return r
}

func firstWords(f *failure.Failure) string {
	if f.Kind == failure.Error {
		return f.Errors[0].Summary
	}
	return f.Message
}

func (s *session) advice(start *result) (next []string) {
	switch {
	case start.Failure != nil && s.match != nil:
		next = append(next, "The run fails, but its output does not fit --match. See the output with --verbose, or leave --match out.")
	case start.Failure != nil && s.Script == "":
		next = append(next, "To search for the failure that this configuration does have, run again without --like and --fail-on.")
	case start.Fence != nil:
		next = append(next, "The fence keeps every change from the API, so a failure that needs the API's answer cannot show behind it. "+
			"Against an emulator or a scratch account, add --allow-writes, which really makes the changes, and --reset CMD to undo them.")
	case s.applies() && !start.applied:
		next = append(next, "The plan has no changes, so there was nothing to apply. Check --state, --workspace and the variables.")
	case s.command() == "plan":
		next = append(next, "If it fails during apply or destroy, add --apply or --destroy. They run behind a fence, and change nothing.")
		if s.FailOn == "" {
			next = append(next, "If the trouble is an unwanted replacement or change, add --fail-on replace or --fail-on change.")
		}
	}
	if s.bad == nil {
		next = append(next, "If you saw it on another release, name that with --bad VERSION.")
	}
	if s.Repeat == 0 {
		next = append(next, "If it fails only now and then, add --repeat 20.")
	}
	return next
}
