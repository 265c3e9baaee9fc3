package investigate

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// status compares the candidate's run with the baseline's.
func (s *session) status(ctx context.Context, before, now *result) (report.Status, string, *failure.Failure) {
	was, wasWhy := s.describe(before)
	is, why := s.describe(now)
	crashes := now.Failure != nil && now.Failure.Kind == failure.Crash
	switch {
	case is == bisect.Good && was == bisect.Good:
		return s.planStatus(before, now)
	case is == bisect.Good && was == bisect.Different:
		return report.Mended, "the baseline fails: " + wasWhy, before.Failure
	case is == bisect.Good && len(s.providersDoing(now.changes)) == 0:
		return report.Passing, why + "; the baseline cannot run it: " + wasWhy, nil
	case is == bisect.Good:
		return report.Untestable, "the baseline cannot run it (" + wasWhy + "), so nothing shows whether this is new: " + describeChanges(s.providersDoing(now.changes)), nil
	case now.Failure == nil || now.Cut != "" || now.skipped != "":
		return report.Untestable, why, nil
	case was == bisect.Good && !passingFault.MatchString(why):
		return report.Regressed, why, now.Failure
	case is == bisect.Untestable:
		return report.Untestable, why, now.Failure
	case was == bisect.Untestable && !crashes:
		return report.Untestable, "the baseline cannot run it (" + wasWhy + "), and the candidate fails: " + why, now.Failure
	case was == bisect.Untestable:
		return report.Regressed, why, now.Failure
	}
	s.Start, s.Want = before.target.version, before.Failure
	switch {
	case s.same(ctx, now, now.Failure):
		return report.StillFailing, why, now.Failure
	case !crashes && before.Failure.Kind == failure.Crash:
		return report.StillFailing, "no longer crashes, but reports: " + why, now.Failure
	}
	return report.Regressed, why, now.Failure
}

// planStatus compares two plans that both ran to their end.
func (s *session) planStatus(before, now *result) (report.Status, string, *failure.Failure) {
	was, is := s.providersDoing(before.changes), s.providersDoing(now.changes)
	if worse := beyond(is, was); len(worse) > 0 {
		s.FailOn = failOnChange
		if replaced := slices.DeleteFunc(slices.Clone(worse), func(c runner.Change) bool { return c.Action != runner.Replace }); len(replaced) > 0 {
			s.FailOn = failOnReplace
		}
		return report.Regressed, describeChanges(worse), diffFailure(s.offending(worse))
	}
	if better := beyond(was, is); len(better) > 0 {
		return report.Mended, "with the baseline, " + describeChanges(better), diffFailure(better)
	}
	_, why := s.describe(now)
	return report.Passing, why, nil
}

// beyond returns the changes that do more than the other plan does to the same resource.
func beyond(changes, others []runner.Change) []runner.Change {
	other := map[string]runner.Change{}
	for _, c := range others {
		other[c.Address] = c
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c runner.Change) bool {
		o, planned := other[c.Address]
		if c.Action != runner.Update || o.Action != runner.Update {
			return planned && (c.Action == o.Action || c.Action == runner.Update)
		}
		return len(intersect(c.Attributes(), o.Attributes())) == len(c.Values)
	})
}
