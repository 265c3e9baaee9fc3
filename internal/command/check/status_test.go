package check

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// observed makes a run of the symptoms that the words name.
func observed(text string) symptom.Observation {
	res := trial.Result{Plan: &trial.Plan{}}
	var errs []failure.Diagnostic
	for word := range strings.FieldsSeq(text) {
		kind, name, _ := strings.Cut(word, ":")
		switch kind {
		case "crash":
			res.Failure = &failure.Failure{Kind: failure.Crash, Message: "panic: " + name, Frames: []string{"main." + name}}
			res.Failure.Addresses = []string{"a.a"}
		case "applying":
			res.Phase = trial.Applying
		case "elsewhere":
			errs = append(errs, failure.Diagnostic{Summary: name, Address: "a.b", FromProvider: true})
		case "error":
			errs = append(errs, failure.Diagnostic{Summary: strings.ReplaceAll(name, "_", " "), Address: "a.a", FromProvider: true})
		case "typo":
			errs = append(errs, failure.Diagnostic{Summary: "Reference to undeclared input variable", Address: "a.a"})
		case "login":
			errs = append(errs, failure.Diagnostic{Summary: name, Address: `provider["x/y/a"]`, FromProvider: true})
		case "fence":
			res.Phase, res.Started = trial.Applying, map[string]bool{"a.a": true}
			res.Fence = &runner.Fenced{Refused: true, Stopped: true}
		case "hang":
			res.Cut = "timed out"
		default:
			change := runner.Change{Address: "a.a", Action: runner.Action(kind), Values: map[string]string{}}
			change.Asked = name == "asked"
			for attribute := range strings.SplitSeq(name, ",") {
				change.Values[attribute] = ""
			}
			res.Plan.Changes = append(res.Plan.Changes, change)
		}
	}
	if res.Failure == nil {
		res.Failure = failure.FromErrors(errs)
	}
	if res.Complete = res.Failure == nil && res.Cut == "" && res.Fence == nil; !res.Complete {
		res.Plan = nil
	}
	return symptom.Observe(res)
}

func TestStatus(t *testing.T) {
	const rejects = "error:Unsupported_argument"
	for _, c := range []struct {
		before, now string
		want        report.Status
		says        string
	}{
		{"", "", report.Passing, "ran to its end"},
		{"", "crash:f", report.Regressed, "panic: f"},
		{"", rejects, report.Regressed, "Unsupported argument"},
		{"error:old", "error:old error:young", report.Regressed, "young"},
		{"error:old", "error:young", report.Regressed, "young"},
		{"error:old", "crash:f", report.Regressed, "panic: f"},
		{"crash:f", "crash:g", report.Regressed, "panic: g"},
		{rejects, "crash:f", report.Regressed, "panic: f"},
		{"update:x", "update:x,y", report.Regressed, "a.a will be updated in place (y)"},
		{"update:x", "replace:x", report.Regressed, "must be replaced"},
		{"update:x", "update:x", report.Passing, ""},
		{"replace:x", "update:x", report.Fixed, "with the baseline, a.a must be replaced"},
		{"crash:f", "", report.Fixed, "panic: f"},
		{"error:old", "error:old", report.StillFailing, "old"},
		{"error:dial_tcp:_no_such_host", "error:dial_tcp:_no_such_host", report.Untestable, "neither build can connect"},
		{"error:old error:dial_tcp", "error:old error:dial_tcp", report.StillFailing, "old"},
		{"", "error:dial_tcp:_no_such_host", report.Regressed, "no such host"},
		{"error:old error:older", "error:old", report.StillFailing, "old"},
		{"crash:f", "error:young", report.StillFailing, "no longer crashes"},
		{"applying crash:f", "error:invalid", report.StillFailing, "fails in the apply (panic: f"},
		{"applying error:old", "error:invalid", report.StillFailing, "already in the plan: invalid"},
		{"applying crash:f", "crash:g", report.Regressed, "panic: g"},
		{"applying crash:f", "error:invalid elsewhere:young", report.Regressed, "young"},
		{"applying crash:f", "typo", report.Regressed, "undeclared"},
		{"applying error:503_Service_Unavailable", "error:invalid", report.Regressed, "invalid"},
		{"applying", "error:invalid", report.Regressed, "invalid"},
		{"fence", "error:invalid", report.Regressed, "invalid"},
		{rejects, "", report.Passing, "the baseline cannot run it"},
		{rejects, "update:x", report.Untestable, "nothing shows whether this is new"},
		{rejects, "error:young", report.Untestable, "the baseline cannot run it"},
		{rejects, rejects, report.Untestable, "Unsupported argument"},
		{"typo", "typo", report.Untestable, "as far as the resources"},
		{"login:denied", "login:refused", report.Untestable, "as far as the resources"},
		{"error:401_Unauthorized", "error:401_Unauthorized", report.Untestable, "as far as the resources"},
		{"", "error:503_Service_Unavailable", report.Untestable, "503"},
		{"", "hang", report.Untestable, "timed out"},
	} {
		if got := statusOf(observed(c.before), observed(c.now)); got.Status != c.want || !strings.Contains(got.reason, c.says) {
			t.Errorf("%q, then %q: got %s (%s), want %s (%s)", c.before, c.now, got.Status, got.reason, c.want, c.says)
		}
	}
}
