package check

import (
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A status is how a case came out, why, and the symptoms behind that.
type status struct {
	report.Status
	reason   string
	symptoms []symptom.Symptom
}

func because(s report.Status, lead string, symptoms []symptom.Symptom) status {
	return status{s, lead + symptom.Summary(symptoms).Message, symptoms}
}

// statusOf compares the candidate's run with the baseline's.
func statusOf(before, now symptom.Observation) status {
	was := before.Verdict()
	is := now.Verdict()
	if now.Inconclusive != nil {
		return status{Status: report.Untestable, reason: is.Reason}
	}
	if verdict, unlike := now.UnlikeIn(before); unlike {
		return status{Status: report.Untestable, reason: "the candidate " + verdict.Reason}
	}
	if verdict, unlike := before.UnlikeIn(now); unlike && len(before.Failures)+len(now.Failures) > 0 {
		return status{Status: report.Untestable, reason: "the baseline " + verdict.Reason}
	}
	worse := symptom.Compare(before, now)
	sooner := func(s symptom.Symptom) bool { return before.Phase > now.Phase && failsAnyway(before, s) }
	if regressions := slices.DeleteFunc(slices.Clone(worse.New), sooner); len(regressions) > 0 {
		return because(report.Regressed, "", regressions)
	}
	switch {
	case len(worse.New) > 0:
		return because(report.StillFailing, "the baseline fails in the "+before.Phase.Noun()+" ("+was.Reason+
			"), and the candidate already in the "+now.Phase.Noun()+": ", worse.New)
	case len(now.Failures) > 0:
		return statusOfFailure(before, now, worse)
	case worse.Doubt == symptom.NotTested || worse.Doubt == symptom.PlanUnreadable:
		return status{Status: report.Untestable, reason: worse.Reason}
	}

	better := symptom.Compare(now, before)
	switch {
	case was.Is == bisect.Different && len(better.New) > 0:
		return because(report.Fixed, "the baseline fails: ", better.New)
	case was.Is == bisect.Different:
		return because(report.Untestable, "the candidate does not get as far as where the baseline fails: ",
			before.Failures)
	case worse.Doubt == symptom.BaselineTooShort:
		lead := "the baseline cannot run it (" + was.Reason + "), so nothing shows whether this is new: "
		return status{Status: report.Untestable, reason: lead + worse.Reason}
	case was.Cause.Temporary():
		return status{Status: report.Untestable, reason: "the baseline could not be tested now: " + was.Reason}
	case was.Is == bisect.Untestable:
		return status{Status: report.Passing, reason: is.Reason + "; the baseline cannot run it: " + was.Reason}
	case len(better.New) > 0:
		return because(report.Fixed, "with the baseline, ", better.New)
	}
	return status{Status: report.Passing, reason: is.Reason}
}

// failsAnyway reports whether a provider's error is about resources on which another run fails too.
// An error that may be the fence's doing shows nothing of the kind.
func failsAnyway(other symptom.Observation, s symptom.Symptom) bool {
	if s.Kind != failure.Error || s.Early || len(s.Addresses) == 0 || other.Inconclusive != nil {
		return false
	}
	var failing []string
	for _, f := range other.Failures {
		if f.Kind == failure.Crash || f.Obstacle == "" && !f.Early && !other.MayBeTheFence() {
			for _, address := range f.Addresses {
				failing = append(failing, failure.WithoutKeys(address))
			}
		}
	}
	return !slices.ContainsFunc(s.Addresses, func(address string) bool {
		return !slices.Contains(failing, failure.WithoutKeys(address))
	})
}

// statusOfFailure is for a candidate that fails, but in no way that the baseline is known to be free of.
func statusOfFailure(before, now symptom.Observation, worse symptom.Comparison) status {
	was := before.Verdict()
	unknown := slices.DeleteFunc(worse.Unknown, func(s symptom.Symptom) bool { return s.Kind == failure.Diff })
	switch {
	case len(unknown) > 0 && unknown[0].Kind == failure.Crash && !was.Cause.Temporary():
		return because(report.Regressed, "", unknown)
	case worse.Doubt == symptom.NotTested:
		return status{report.Untestable, worse.Reason, now.Failures}
	case now.FailsEarly() && before.FailsEarly():
		return because(report.Untestable, "neither build gets as far as the resources: ", now.Failures)
	case len(unknown) == 0 && !slices.ContainsFunc(now.Failures, gotThrough):
		return because(report.Untestable, "neither build can connect: ", now.Failures)
	case len(unknown) == 0:
		return because(report.StillFailing, "", now.Failures)
	case was.Is != bisect.Different:
		return because(report.Untestable, "the baseline cannot run it ("+was.Reason+"), and the candidate fails: ",
			unknown)
	case was.Cause == trial.Crashed:
		return because(report.StillFailing, "no longer crashes, but reports: ", unknown)
	case before.Phase < now.Phase:
		return because(report.StillFailing, "gets through the plan, unlike the baseline, but then reports: ", unknown)
	}
	return because(report.Regressed, "", unknown)
}

// gotThrough reports whether a failure is more than a connection that could not be opened.
func gotThrough(s symptom.Symptom) bool { return s.Accuses() || !trial.CannotConnect(s.Message) }

// statusOfStopped is for a replay that passed, but only until it left the recording.
// That shows something only if it got past the failure of the release that was recorded.
func statusOfStopped(passing status, recorded, now symptom.Observation) status {
	if len(recorded.Failures) == 0 && recorded.Inconclusive == nil {
		reason := "the recording shows no failure, and ends early: " + passing.reason
		return status{Status: report.Untestable, reason: reason}
	}
	if verdict := recorded.Verdict(); verdict.Cause == trial.NoBuild {
		reason := "the replay ends early, and the recorded release cannot show whether that is before its failure: "
		return status{Status: report.Untestable, reason: reason + verdict.Reason}
	}
	for _, sought := range symptom.MatchersFor(recorded, recorded.Failures...) {
		if verdict := sought.Judge(now); verdict.Is != bisect.Good {
			return status{Status: report.Untestable, reason: verdict.Reason}
		}
	}
	return passing
}
