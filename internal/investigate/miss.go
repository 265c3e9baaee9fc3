package investigate

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/words"
	"github.com/tfbisect/tfbisect/runner"
)

// MissReport is the answer when the failure did not show, with what to try next.
func MissReport(s Setting, tried Reproduction) *report.Report {
	first := tried.Tried[0]
	var tested subject.Subject
	if first.Label != unknownSubject {
		tested = s.Subjects.Of(first.Subject)
	}
	r := newReport(s, report.NotReproduced, first.Builds, tested)
	if len(first.Seen.Failures) > 0 {
		if r.Failure = Publishable(s.Journal, first.Seen.Failures[0].Failure); s.Spec.Pasted != nil {
			r.Outcome = report.OtherFailure
		}
	}
	if first.Seen.Phase == trial.Scripting {
		r.ScriptOutput = s.Journal.Mask(first.Seen.Printed)
	}
	if tested.ID != "" {
		r.Probes = triedReport(s, tried.Tried)
	}
	if changes := first.Seen.Plan.Unasked(); len(changes) > 0 && !s.Spec.Command.Destroy && r.Failure == nil {
		r.Changes = PublishableChanges(s.Journal, changes)
		r.Next = append(r.Next, "To find the release that brought this, run: "+
			CommandLine(s.Journal, s.Spec.Flags.OfPlan(FailOnFor(changes)).RunArgs()))
	}
	for _, run := range tried.Tried[1:] {
		own := slices.DeleteFunc(slices.Clone(run.Seen.Failures), func(f symptom.Symptom) bool {
			another := func(p subject.Subject) bool { return p.Product != run.Subject }
			return slices.ContainsFunc(s.Subjects.PointedAt(f.Failure), another)
		})
		if len(own) > 0 && !s.Spec.Flags.All {
			failing, message := s.Subjects.Of(run.Subject), s.Journal.Mask(own[0].Message)
			r.Next = append(r.Next, fmt.Sprintf("The newest release of %s, %s, fails with %q. If that is your failure, "+
				"run again with %s --bad %s.", failing.Name, run.Label, words.Shorten(message, 200), failing.Flag(), run.Label))
		}
	}
	r.Next = append(r.Next, stepsAfterMiss(s.Spec, first.Seen)...)
	return withNotes(s, r)
}

// triedReport lists runs of one subject, oldest release first.
func triedReport(s Setting, runs []probe.Run) (probes []report.Probe) {
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b probe.Run) int {
		return release.Compare(a.Builds.Of(a.Subject).Version, b.Builds.Of(b.Subject).Version)
	}) {
		probes = append(probes, probeReport(s, run.Label, search.Tally{Verdict: run.Seen.Verdict(), Took: run.Took, Runs: 1}))
	}
	return probes
}

// FailOnFor is the --fail-on that finds the worst of the changes.
func FailOnFor(changes []symptom.Change) string {
	if slices.ContainsFunc(changes, func(c symptom.Change) bool { return c.Action == runner.Replace }) {
		return spec.FailOnReplace
	}
	return spec.FailOnChange
}

func stepsAfterMiss(sp spec.Spec, seen symptom.Observation) (next []string) {
	failed := len(seen.Failures) > 0
	switch {
	case failed && sp.Flags.Match != "":
		next = append(next, "The run fails, but its output does not fit --match. "+
			"See the output with --verbose, or leave --match out.")
	case failed:
		next = append(next, "To search for the failure that this configuration does have, "+
			"run again without --like and --fail-on.")
	case sp.Recording != nil:
		return append(next, stepsAfterReplay(sp, seen)...)
	case seen.Fence != nil:
		next = append(next, "The fence keeps every write from the API, so a failure that needs the answer "+
			"to one cannot show behind it. Record your next real apply with `tfbisect record`, and run the recording.",
			"For a provider other than AWS's, Azure's and Google's, "+
				"--allow-reads PROVIDER lets its GET and HEAD through.",
			"Against an emulator or a scratch account, add --allow-writes, which really makes the changes, "+
				"and --reset CMD to undo them.")
	case sp.Command.Kind == trial.PlanOnly:
		next = append(next, "If it fails during apply or destroy, add --apply or --destroy. "+
			"They run behind a fence, and change nothing.")
	case seen.Phase == trial.Planning:
		next = append(next, "The plan has no changes, so there was nothing to apply. "+
			"Check --state, --workspace and the variables.")
	}
	if _, crashed := seen.Crash(); crashed {
		next = append(next, "The crash may come before your failure can show. Name your failure's resource with --target.")
	}
	if sp.Command.Kind == trial.PlanOnly && sp.Flags.FailOn == "" && !failed && len(seen.Plan.Unasked()) == 0 {
		next = append(next, "If another release plans an unwanted replacement or change, "+
			"add --fail-on replace or --fail-on change.")
	}
	if !sp.StartGiven() && !sp.Flags.All {
		next = append(next, "If you saw it on another release, name that with --bad VERSION, "+
			"or try every release with --all.")
	}
	if sp.Flags.Repeat == 0 {
		next = append(next, "If it fails only now and then, add --repeat 20.")
	}
	return next
}

func stepsAfterReplay(sp spec.Spec, seen symptom.Observation) (next []string) {
	if !sp.Recording.Failed && sp.Flags.FailOn == "" {
		return []string{"The recorded command did not fail. If it made an unwanted change, add --fail-on change."}
	}
	if seen.Replay != nil && len(seen.Replay.Misses) > 0 {
		next = append(next, "The replay asks for something that was not recorded. That happens if the recorded command "+
			"was cancelled, if --var or --bad changes a request, or if a name is random.")
	} else if seen.Fence != nil && len(seen.Fence.Errors) > 0 {
		next = append(next, "A replay has no network, none of your files and no login tool. Whatever needs one fails.")
	}
	return append(next, "If it fails only now and then, add --repeat 20.")
}
