package investigate

import (
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// existingObject is in the output of a run that began with a state.
var existingObject = lazyregexp.New(
	`: (Refreshing state|Modifying)\.\.\.|Error: ([Ee]rror )?updating | in state`)

// stepsAfterIssue says what an issue's text may lack, when its failure did not show.
func stepsAfterIssue(sp spec.Spec, seen symptom.Observation) []string {
	report := sp.Origin.Reported
	pasted := sp.Pasted().Failure
	request := ""
	if seen.Replay != nil && len(seen.Replay.Misses) > 0 {
		request = " (" + seen.Replay.Misses[len(seen.Replay.Misses)-1].Request + ")"
	}
	stopped := !seen.Ended && (request != "" || seen.Fence != nil && len(seen.Fence.Errors) > 0)
	hadState := existingObject.MatchString(report.Output) || pasted != nil && pasted.RPC == "ReadResource"
	stateless := !report.HasState && sp.Command.Plans()
	mayNeedGood := stateless && sp.Bounds.Good == nil && seen.Ended
	return fitting(
		step{mayNeedGood && sp.Command.Replan, "If it came with an upgrade, add " +
			"--good VERSION, the release before it, and no --apply. An apply with that then makes the state."},
		step{stopped, "The run stopped at a call to an API" + request + ". The failure may need its reply, " +
			"which an issue's text cannot give."},
		step{len(seen.Failures) > 0, "This other failure may keep the reported one from showing. Correct the " +
			"configuration in the file, or give --var. To search for this one instead, give its words to --match."},
		step{stateless && hadState, "The reporter's run began with a state, and the text has none. " +
			"The failure may need it."},
		step{stateless && !hadState && seen.Ended, "The run began with an empty state. " +
			"A failure that comes with an update, or with a second run, needs one."},
		step{mayNeedGood && !sp.Command.Replan, "To make a state, add --good VERSION, an older release that works. " +
			"An apply with that then makes it."},
		step{sp.Command.Kind == trial.PlanOnly && seen.Ended && len(sp.Action.Line) == 0 && !sp.JudgesChanges(),
			"If it happens during apply, add --apply."},
		step{!sp.Start.Given() && !sp.All, "If the reporter ran another release, name that with --bad VERSION, " +
			"or try every release with --all."},
		step{report.AskForMore != "", "To ask the reporter for a recording, post: " + report.AskForMore},
	)
}
