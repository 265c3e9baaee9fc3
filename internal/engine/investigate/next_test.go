package investigate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/testbed/golden"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var flagName = regexp.MustCompile(`--[a-z-]+`)

// flagsIn lists the flags that some lines name, once each.
func flagsIn(lines []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(flagName.FindAllString(strings.Join(lines, " "), -1)))), " ")
}

func checkSteps(t *testing.T, key string, steps []string) {
	t.Helper()
	golden.CheckEntry(t, "next", key, strings.Join(steps, "\n")+"\n")
}

func specOf(t *testing.T, f spec.Request) spec.Spec {
	t.Helper()
	sp, err := spec.New(f, trial.Origin{Path: "dir"})
	if err != nil {
		t.Fatal(err)
	}
	return sp
}

// joined stands in for the command line that asks a request.
func joined(r spec.Request) string {
	return fmt.Sprintf("state=%s rule=%s -- %s", r.Values.State, symptom.NameOf(r.Rule), strings.Join(r.Action.Line, " "))
}

func TestStepsAfterMissNameOnlyFlagsThatApply(t *testing.T) {
	ended := func(phase trial.Phase) symptom.Observation { return symptom.Observation{Phase: phase, Ended: true} }
	stopped := func(phase trial.Phase) symptom.Observation {
		return symptom.Observation{Phase: phase, Fence: &symptom.Fence{Stopped: true}}
	}
	crashed := symptom.Observation{Failures: []symptom.Symptom{symptom.Of(failure.Failure{Kind: failure.Crash})}}
	loopback, write := stopped(trial.PhaseOf(tfcmd.Test)), stopped(trial.PhaseOf(tfcmd.Test))
	loopback.Fence.Errors = []symptom.Symptom{{Failure: failure.Failure{Message: "dial tcp 127.0.0.1:80: refused"}}}
	write.Fence.Stops = map[string]string{"a.b": "POST api/b"}
	discarded := symptom.Observation{Phase: trial.Replanning, Inconclusive: new(trial.Untestable(trial.Discarded, ""))}
	for name, c := range map[string]struct {
		request spec.Request
		seen    symptom.Observation
		want    string
	}{
		"a plan":       {spec.Request{}, ended(trial.Planning), "--all --apply --bad --destroy --fail-on --repeat --script"},
		"a typed plan": {spec.Request{Action: spec.Action{Line: []string{"plan"}}, Start: spec.Start{Version: versionOf("1.0.0")}}, ended(trial.Planning), "--fail-on --repeat"},
		"--match":      {spec.Request{Rule: matching("x"), Repeat: 2, Start: spec.Start{Version: versionOf("1.0.0")}}, ended(trial.Planning), "--apply --destroy --script"},
		"no change":    {spec.Request{Rule: symptom.AnyChange{}, Start: spec.Start{Version: versionOf("1.0.0")}}, ended(trial.Planning), "--apply"},
		"a crash before the change": {
			spec.Request{Rule: symptom.AnyChange{}, Start: spec.Start{Version: versionOf("1.0.0")}}, crashed, "--fail-on --target",
		},
		"an apply that ends": {spec.Request{Action: spec.Action{Name: tfcmd.Apply}, Start: spec.Start{Version: versionOf("1.0.0")}}, ended(trial.Applying), "--fail-on --repeat"},
		"an apply at the fence": {
			spec.Request{Action: spec.Action{Name: tfcmd.Apply}, Start: spec.Start{Version: versionOf("1.0.0")}}, stopped(trial.Applying), "--allow-reads --allow-writes --repeat --reset",
		},
		"no second plan": {
			spec.Request{Rule: symptom.AnyChange{}, Action: spec.Action{Name: tfcmd.Apply}, Start: spec.Start{Version: versionOf("1.0.0")}}, stopped(trial.Applying), "--allow-writes --reset",
		},
		"an endpoint on loopback": {spec.Request{Action: spec.Action{Line: []string{"test"}}}, loopback, "--allow-writes --reset"},
		"a refused write":         {spec.Request{Action: spec.Action{Line: []string{"test"}}, Start: spec.Start{Version: versionOf("1.0.0")}}, write, "--allow-writes --repeat --reset"},
		"discarded files":         {spec.Request{Rule: symptom.AnyChange{}, Action: spec.Action{Name: tfcmd.Apply}}, discarded, "--allow-writes --reset --target"},
		"a real apply":            {spec.Request{Action: spec.Action{Name: tfcmd.Destroy, AllowWrites: true}}, ended(trial.Applying), "--bad"},
		"an import that crashes otherwise": {
			spec.Request{Rule: matching("x"), Action: spec.Action{Line: []string{"import", "a.b", "c"}}, Start: spec.Start{Version: versionOf("1.0.0")}}, crashed, "--match --repeat --verbose",
		},
		"in time": {spec.Request{Rule: symptom.Hang{}, Action: spec.Action{Line: []string{"validate"}}, Start: spec.Start{Version: versionOf("1.0.0")}}, ended(trial.PhaseOf(tfcmd.Validate)), "--repeat --timeout"},
	} {
		next := stepsAfterMiss(specOf(t, c.request), c.seen, joined)
		if flagsIn(next) != c.want {
			t.Errorf("%s: want %s in\n%s", name, c.want, strings.Join(next, "\n"))
		}
		checkSteps(t, "after a miss: "+name, next)
	}
}

func TestAPastedImportOrTestGetsItsCommand(t *testing.T) {
	for pasted, want := range map[string]string{
		"a.b: Importing from ID \"7\"...\n\nError: no": "state=s rule= -- import a.b 7",
		"  run \"one\"... fail\n\nError: no":           "state= rule= -- test",
	} {
		sp := specOf(t, spec.Request{Rule: like(pasted), Values: spec.Values{State: "s"}, Action: spec.Action{Name: tfcmd.Apply}})
		if next := stepsAfterMiss(sp, symptom.Observation{Ended: true}, joined); len(next) != 1 || !strings.HasSuffix(next[0], want) {
			t.Errorf("got %q, want %q", next, want)
		}
	}
}

func TestStepsWithoutRangeNameWhatMustGo(t *testing.T) {
	sp := specOf(t, spec.Request{Subject: spec.Subject{Provider: "a"}, Bounds: subject.Bounds{Good: versionOf("1.0.0")}})
	checkSteps(t, "no range, with --good and --provider", stepsWithoutRange(sp, noRange{bounded: true, core: true}))
}

func TestReleasesThatLeftTheRecordingAreTheFirstToTry(t *testing.T) {
	sp := specOf(t, spec.Request{})
	sp.Origin.Recorded = &trial.Recorded{Failed: true}
	for cause, want := range map[trial.Cause]bool{trial.NotRecorded: true, trial.NoBuild: false} {
		next := stepsWithoutRange(sp, noRange{causes: []trial.Cause{trial.Shown, cause}})
		if strings.Contains(next[0], "against the API") != want {
			t.Errorf("%s: got %q", cause, next)
		}
	}
}

func TestAllowReadsIsNotSuggestedTwice(t *testing.T) {
	sp := specOf(t, spec.Request{Action: spec.Action{Line: []string{"test"}, AllowReads: []string{"a"}}})
	checkSteps(t, "at the fence, with --allow-reads", stepsPastFence(sp, &symptom.Fence{Stopped: true}))
}

func TestStepsAfterAReplayThatCouldNotBeTested(t *testing.T) {
	sp := specOf(t, spec.Request{})
	sp.Origin.Recorded = &trial.Recorded{Failed: true}
	for _, message := range []string{"dial tcp 127.0.0.1:80: refused", "no such host"} {
		fence := &symptom.Fence{Errors: []symptom.Symptom{{Failure: failure.Failure{Message: message}}}}
		next := stepsAfterReplay(sp, symptom.Observation{Phase: trial.Planning, Fence: fence})
		checkSteps(t, "after a replay: "+message, next)
	}
}
