package investigate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A step is one "Next" line, and whether it fits what was asked and seen.
type step struct {
	fits bool
	text string
}

func fitting(steps ...step) (next []string) {
	for _, s := range steps {
		if s.fits {
			next = append(next, s.text)
		}
	}
	return next
}

// stepsAfterMiss says what to try when the start release did not fail as asked. rerun writes a command line.
func stepsAfterMiss(sp spec.Spec, seen symptom.Observation, rerun func(spec.Request) string) []string {
	if sp.Origin.Reported != nil {
		return stepsAfterIssue(sp, seen)
	}
	if request, differs := pastedRequest(sp); differs {
		pasted := sp.PastedCommand()
		text := "The pasted output is that of `" + pasted.Name + "`. Run: " + rerun(request)
		if pasted.Name == tfcmd.Import && pasted.Address == "" {
			text += " (with the resource's address and the object's id)"
		}
		return []string{text}
	}
	failed := len(seen.Failures) > 0
	_, matches := sp.Rule.(symptom.Match)
	_, crashed := seen.Crash()
	var next []string
	switch {
	case seen.Unreached() && sp.Origin.Sealed == "":
		return []string{"The run met what reads like an outage, which may hide your failure. Try again once it is over."}
	case failed && matches:
		next = []string{"The run fails, but its output does not fit --match. " +
			"See the output with --verbose, or leave --match out."}
	case failed && symptom.NameOf(sp.Rule) != "":
		next = []string{"To search for the failure that this configuration does have, leave out --fail-on."}
	case failed && sp.Pasted().Failure != nil:
		next = []string{"To search for the failure that this configuration does have, leave out --like."}
	case seen.Verdict().Cause == trial.Discarded:
		return stepsAfterDiscard(sp)
	case sp.Origin.Recorded != nil:
		return stepsAfterReplay(sp, seen)
	case seen.Fence.Loopback() != "" && !seen.Ended: // no other release or try would reach it
		return []string{"Nothing on this machine's loopback can be reached from behind the fence, not even to read. " +
			"If " + seen.Fence.Loopback() + " is an emulator, " + withoutFence(sp.Action) + "."}
	case seen.Fence != nil && !seen.Ended:
		next = stepsPastFence(sp, seen.Fence)
	default:
		next = stepsAfterSuccess(sp, seen)
	}
	return append(next, fitting(
		step{crashed && sp.Command.Plans(),
			"The crash may come before your failure can show. Name your failure's resource with --target."},
		step{!sp.Start.Given() && !sp.All && !sp.Command.Writes(),
			"If you saw it on another release, name that with --bad VERSION, or try every release with --all."},
		step{!sp.Start.Given() && sp.Command.Writes(),
			"If you saw it on another release, name that with --bad VERSION."},
		step{sp.Repeat == 0 && !sp.JudgesChanges() && !sp.Command.Writes(), repeatStep},
	)...)
}

const repeatStep = "If it fails only now and then, add --repeat 20."

// pastedRequest returns the request for the command behind --like, if that is an import or a test and was not run.
func pastedRequest(sp spec.Spec) (_ spec.Request, differs bool) {
	c := sp.PastedCommand()
	if c.Name == "" || c.Plans() || c.Name == sp.Command.Name() || sp.Origin.Sealed != "" || sp.Action.Script != "" {
		return sp.Request, false
	}
	if c.Name == tfcmd.Import {
		c.Address = cmp.Or(c.Address, "ADDRESS")
		c.ID = cmp.Or(c.ID, "ID")
	}
	return sp.OfCommand(c), true
}

// withoutFence says how to run for real.
func withoutFence(a spec.Action) string {
	how := "add --allow-writes"
	if len(a.AllowReads) > 0 {
		how = "give --allow-writes in place of --allow-reads"
	}
	return how + ", which really makes the changes, and --reset CMD to undo them"
}

func stepsAfterDiscard(sp spec.Spec) []string {
	return fitting(
		step{true, "Only files inside the configuration's directory last from the apply to the plan after it. " +
			"Write them under path.module, or name the other resources with --target."},
		step{sp.Origin.Sealed == "", "If they may really be written, " + withoutFence(sp.Action) + "."},
	)
}

func stepsPastFence(sp spec.Spec, fence *symptom.Fence) []string {
	c := sp.Command
	readsMayHelp := len(sp.Action.AllowReads) == 0 && !fence.StoppedOnlyWrites()
	const record = "The fence keeps every write from the API, so a failure that needs the answer to one cannot show " +
		"behind it. Record your next real apply with `tfbisect record`, and run the recording."
	return fitting(
		step{c.Applies(), record},
		step{!c.Applies(), "The fence keeps every write from the API, so tests that apply cannot finish behind it."},
		step{!c.Replan && readsMayHelp, "For a provider other than AWS's, Azure's and Google's, " +
			"--allow-reads PROVIDER lets its GET and HEAD through."},
		step{true, "Against an emulator or a scratch account, " + withoutFence(sp.Action) + "."},
	)
}

func stepsAfterSuccess(sp spec.Spec, seen symptom.Observation) []string {
	c := sp.Command
	typed := len(sp.Action.Line) > 0
	anyFailure := !sp.Specific()
	plan := c.Kind == trial.PlanOnly && !c.GenerateConfig
	apply := "add --apply"
	destroy := "--destroy"
	if typed {
		apply = "put apply after --"
		destroy = "destroy"
	}
	return fitting(
		step{c.Timed, "The " + c.Name() + " ended within " + sp.Timeout.String() + ". " +
			"If that is too slow already, give a shorter --timeout."},
		step{plan && !sp.JudgesChanges(), "If it happens during apply or destroy, " + apply + " or " + destroy + ". " +
			"They run behind a fence, and change nothing."},
		step{plan && sp.JudgesChanges() && !c.Destroy,
			"If the change shows only once it has been applied, " + apply + "."},
		step{sp.Rule == symptom.Replacement{} && len(seen.Plan.Unasked()) == 0,
			"For an update in place, use --fail-on change."},
		step{c.Applies() && seen.Phase == trial.Planning,
			"The plan has no changes, so there was nothing to apply. " +
				"Check the state, the workspace and the variables."},
		step{c.Applies() && !c.Destroy && anyFailure && seen.Phase == trial.Applying,
			"If the trouble is a change that is still planned after the apply, add --fail-on change."},
		step{plan && anyFailure && len(seen.Plan.Unasked()) == 0,
			"If another release plans an unwanted replacement or change, add --fail-on replace or --fail-on change."},
		step{c.Name() == tfcmd.Validate, "If it fails once the variables have values, put plan after --."},
		step{plan && !typed && !sp.JudgesChanges() && len(sp.Action.Targets) == 0 && !sp.Action.NoRefresh,
			"If another command fails, put it after --, as in `-- test`. " +
				"For several, write a --script, which is not fenced."},
	)
}

func stepsAfterReplay(sp spec.Spec, seen symptom.Observation) []string {
	if !sp.Origin.Recorded.Failed && !sp.Specific() {
		return fitting(
			step{true, "The recorded command did not fail. If it planned an unwanted change, add --fail-on change."},
			step{sp.Command.Applies() && !sp.Command.Destroy, "If that change comes after the apply, add --apply too."},
		)
	}
	if address := seen.Fence.Loopback(); address != "" {
		return []string{"Calls to " + address + " were not recorded, as providers use no proxy for this machine's " +
			"own addresses. Record again with an endpoint that has a host name, or run tfbisect on the directory."}
	}
	missed := seen.Replay != nil && len(seen.Replay.Misses) > 0
	return fitting(
		step{missed, "The replay asks for something that was not recorded. That happens if the recorded command " +
			"was cancelled, if calls could not be recorded, or if --var or --bad changes a request."},
		step{!missed && seen.Fence != nil && len(seen.Fence.Errors) > 0,
			"A replay has no network, none of your files and no login tool. Whatever needs one fails."},
		step{sp.Repeat == 0 && verdictOfTry(sp, seen).Is != bisect.Untestable, repeatStep},
	)
}

// A noRange is a search in which no release was seen to be free of the failure.
type noRange struct {
	causes []trial.Cause // of the releases' verdicts
	// bounded is set if the flags left releases out, and core if the CLI's releases are yet to be searched.
	bounded, core bool
	// rejected is set if the failure is the schema's refusal of the configuration.
	rejected bool
	// others are the providers that were not searched.
	others []string
}

// stepsWithoutRange says what to try when a symptom has no range.
func stepsWithoutRange(sp spec.Spec, s noRange) []string {
	tooOld := slices.Contains(s.causes, trial.Rejected) || slices.Contains(s.causes, trial.NewerState)
	bounds := fitting(step{sp.Bounds.Versions != nil, "--versions"}, step{sp.Bounds.Good != nil, "--good"})
	// These speak of the subject that was searched, and so do not carry over to another.
	own := slices.Concat(bounds, fitting(
		step{sp.Subject.Provider != "", "--provider"}, step{sp.Subject.Module != "", "--module"}, step{sp.Subject.CLI, "--core"},
		step{sp.Start.Given(), "--bad"}, step{sp.Commits.Repo != "", "--repo"},
	))
	instead := "."
	if len(own) > 0 {
		instead = ", in place of your " + strings.Join(own, " and ") + "."
	}
	pastIt := s.rejected && slices.Contains(s.causes, trial.Failed) && sp.Command.Plans() && sp.Origin.Sealed == ""
	return fitting(
		step{pastIt, "Some releases may accept the configuration, and fail only later. " +
			"To find them, search for `-- validate` as the command."},
		step{sp.Origin.Recorded != nil && slices.Contains(s.causes, trial.NotRecorded),
			"The untested releases make other requests, and so may work. Try the nearest against the API."},
		step{sp.Command.Timed,
			"If the command is only slow, give a longer --timeout. Otherwise check the network and the API."},
		step{!sp.Command.Timed, "Check what the message names: the configuration, the credentials, or the API itself."},
		step{tooOld && sp.Origin.Sealed == "" && !sp.Stateless(),
			"To test the releases that reject this configuration or its state, run a copy from before the upgrade, " +
				"with --state for the state of that time."},
		step{s.bounded && len(bounds) > 0,
			"Leave out " + strings.Join(bounds, " and ") + " to try the other releases."},
		step{s.core, "If it began with an upgrade of Terraform, search Terraform's releases with --core" + instead},
		step{len(s.others) > 0, "If another provider feeds this resource, search that one with --provider (" +
			strings.Join(s.others, ", ") + ")" + instead},
	)
}
