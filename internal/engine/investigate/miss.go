package investigate

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// MissReport is the answer when the failure did not show, with what to try next.
func MissReport(s Setting, tried Reproduction) *report.Report {
	first := tried.Tried[0]
	var tested subject.Subject
	if !tried.noSubject {
		tested = s.Subjects.Of(first.Subject)
	}
	rerun := func(other spec.Request) string { return publish.CommandLine(s.Journal, s.Info.RunArgs(other)) }
	r := newReport(s, tried.outcomeOfMiss(s.Spec), first.Builds, tested)
	for _, other := range tried.stoodIn {
		r.Next = append(r.Next, other.stepAfterMiss(s.Spec))
	}
	if len(first.Seen.Failures) > 0 {
		r.Failure = publish.Failure(s.Journal, first.Seen.Failures[0].Failure)
	}
	if first.Seen.Phase == trial.Scripting {
		r.ScriptOutput = s.Journal.Mask(first.Seen.Printed)
	}
	if tested.ID != "" {
		r.Probes = triedReport(s, tried.Tried)
	} else if verdict := verdictOfTry(s.Spec, first.Seen); r.Failure == nil && (!first.Seen.Ended || verdict.Is != bisect.Good) {
		r.Notes = append(r.Notes, "The failure may lie beyond what could be tested: "+
			s.Journal.Reason(verdict)+".")
	}
	if changes := first.Seen.Plan.Unasked(); len(changes) > 0 && !s.Spec.Command.Destroy && r.Failure == nil {
		ofPlan := s.Spec.OfPlan(symptom.RuleFor(changes))
		r.Changes = publish.Changes(s.Journal, changes)
		if s.Spec.Command.Replan {
			r.Next = append(r.Next, "To find the release that brought this, use --fail-on change.")
		} else {
			r.Next = append(r.Next, "To find the release that brought this, run: "+rerun(ofPlan))
		}
	}
	for _, run := range tried.Tried[1:] {
		own := slices.DeleteFunc(slices.Clone(run.Seen.Failures), func(f symptom.Symptom) bool {
			another := func(p subject.Subject) bool { return p.Product != run.Subject }
			return slices.ContainsFunc(s.Subjects.PointedAt(f.Failure), another)
		})
		if len(own) > 0 && !s.Spec.All {
			failing := s.Subjects.Of(run.Subject)
			message := s.Journal.Mask(own[0].Message)
			r.Next = append(r.Next, fmt.Sprintf("The newest release of %s, %s, fails with %q. "+
				"If that is your failure, run again with %s --bad %s.",
				failing.Name, run.Label, words.Shorten(message, 200), failing.Flag(), run.Label))
		}
		if slow := s.Subjects.Of(run.Subject); run.Seen.Outlasted && symptom.NameOf(s.Spec.Rule) == "" && !s.Spec.All {
			r.Next = append(r.Next, fmt.Sprintf("The newest release of %s, %s, timed out. If that is your failure, "+
				"run again with %s --bad %s --fail-on timeout.", slow.Name, run.Label, slow.Flag(), run.Label))
		}
	}
	r.Next = append(r.Next, stepsAfterMiss(s.Spec, first.Seen, rerun)...)
	return withNotes(s, r)
}

// outcomeOfMiss says that the failure did not reproduce only if the runs could have shown it.
func (r Reproduction) outcomeOfMiss(sp spec.Spec) report.Outcome {
	first := r.Tried[0].Seen
	failed := len(first.Failures) > 0
	metOutage := func(run probe.Run) bool { return run.Seen.Unreached() }
	switch {
	case len(r.stoodIn) > 0:
		return report.NotTested
	// A run that fails has no plan to judge, and may not have got to where it would hang.
	case verdictOfTry(sp, first).Is == bisect.Untestable, first.FailsEarly(), failed && symptom.NameOf(sp.Rule) != "":
		return report.NotTested
	case r.newestUnknown, sp.Origin.Sealed == "" && slices.ContainsFunc(r.Tried[1:], metOutage):
		return report.Stopped
	case failed && sp.Pasted().Failure != nil:
		return report.OtherFailure
	}
	return report.NotReproduced
}

// verdictOfTry judges a run that did not show the failure, while none has shown that a recording holds it.
func verdictOfTry(sp spec.Spec, seen symptom.Observation) trial.Verdict {
	if recorded := sp.Origin.Recorded; recorded != nil && recorded.Failed {
		return seen.VerdictShortOfFailure()
	}
	return seen.Verdict()
}

// triedReport lists runs of one subject, oldest release first.
func triedReport(s Setting, runs []probe.Run) (probes []report.Probe) {
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b probe.Run) int {
		return release.Compare(a.Builds.Of(a.Subject).Version, b.Builds.Of(b.Subject).Version)
	}) {
		once := search.Tally{Verdict: verdictOfTry(s.Spec, run.Seen), Took: run.Took, Runs: 1}
		probes = append(probes, probeReport(s, run.Label, once))
	}
	return probes
}
