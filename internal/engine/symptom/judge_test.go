package symptom

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var passed = trial.Result{Outcome: runner.Outcome{Complete: true}}

// diagnostics reads errors written as "ADDRESS: SUMMARY".
func diagnostics(errs ...string) (all []failure.Diagnostic) {
	for _, e := range errs {
		address, summary, _ := strings.Cut(e, ": ")
		all = append(all, failure.Diagnostic{Summary: summary, Address: address, FromProvider: true})
	}
	return all
}

func failed(errs ...string) trial.Result {
	return trial.Result{Outcome: runner.Outcome{Failure: failure.FromErrors(diagnostics(errs...)), Output: strings.Join(errs, "\n")}}
}

func crashed(function string, errs ...string) trial.Result {
	return trial.Result{Outcome: runner.Outcome{Output: "panic: x in " + function, Failure: &failure.Failure{
		Kind: failure.Crash, Message: "panic: x", Frames: []string{"main." + function}, Addresses: []string{"a.c"},
		Errors: diagnostics(append(errs, "a.c: Plugin did not respond")...),
	}}}
}

func planned(changes ...runner.Change) trial.Result {
	res := passed
	res.Plan = &trial.Plan{Changes: changes}
	return res
}

func change(address string, action runner.Action, attributes ...string) runner.Change {
	c := runner.Change{Address: address, Action: action, Values: map[string]string{}}
	for _, name := range attributes {
		c.Values[name] = "v"
	}
	return c
}

// fenced makes a result that of an apply. Changes that end in ! finished, and the rest only began.
func fenced(res trial.Result, fence runner.Fenced, changes ...string) trial.Result {
	res.Phase, res.Fence, res.Started, res.Finished = trial.Applying, &fence, map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		address, finished := strings.CutSuffix(c, "!")
		res.Started[address], res.Finished[address] = true, finished
	}
	return res
}

func script(code int, res trial.Result) trial.Result {
	res.Phase, res.ExitCode, res.Complete = trial.Scripting, code, false
	return res
}

func TestJudge(t *testing.T) {
	var (
		nothing = trial.Result{}
		two     = failed("a.a: first", "a.b: second")
		inApply = fenced(crashed("f"), runner.Fenced{}, "a.c")
		refused = runner.Fenced{Refused: true, RefusedChange: true, Errors: diagnostics("a.c: connection refused")}
		updated = planned(change("a.a", runner.Update, "x"))
		match   = Match{Pattern: regexp.MustCompile(`second|in g`)}
		like    = Like{Failure: failure.FromErrors([]failure.Diagnostic{{Summary: "second"}})}
	)
	for name, c := range map[string]struct {
		rule       Rule
		start, run trial.Result
		want       string
	}{
		"the same error":            {nil, two, failed("a.a: first"), "bad shown"},
		"in another instance":       {nil, two, failed(`module.m.a.a["k"]: first`), "bad shown"},
		"in another module":         {nil, failed("module.m.a.a: first"), failed("module.n.a.a: first"), "different error"},
		"in another resource":       {nil, two, failed("a.z: first"), "different error"},
		"only what was beside it":   {nil, two, failed("a.b: second"), "good other_errors"},
		"that has spread":           {nil, two, failed("a.b: second", "a.z: second"), "different error"},
		"and a new one":             {nil, two, failed("a.b: second", "a.z: third"), "different error"},
		"it ran to its end":         {nil, two, passed, "good ended"},
		"a crash proves nothing":    {nil, two, crashed("f", "a.b: second"), "different crash"},
		"an error beside a crash":   {nil, two, crashed("f", "a.a: first"), "bad shown"},
		"a crash is gone":           {nil, crashed("f", "a.b: second"), failed("a.b: second"), "good other_errors"},
		"another crash":             {nil, crashed("f"), crashed("g"), "different crash"},
		"a lost trace":              {nil, crashed("f"), failed("a.c: Plugin did not respond"), "untestable inconclusive"},
		"no summary":                {nil, two, nothing, "untestable inconclusive"},
		"a timeout":                 {nil, two, trial.Result{Outcome: runner.Outcome{Cut: "timed out"}}, "untestable cut_short"},
		"a rejection":               {nil, two, failed("a.a: Unsupported argument"), "untestable rejected"},
		"a 500":                     {nil, two, failed("a.a: StatusCode: 500, oops"), "untestable transient"},
		"throttling":                {nil, two, failed("a.a: api error Throttling: slow"), "untestable transient"},
		"a number that is no code":  {nil, two, failed("a.a: at most 500 rules"), "different error"},
		"a newer state":             {nil, two, failed("a.a: Resource instance managed by newer provider version"), "untestable newer_state"},
		"past the symptom's phase":  {nil, two, fenced(failed("a.z: third"), runner.Fenced{}), "good ended"},
		"short of its phase":        {nil, fenced(two, runner.Fenced{}), failed("a.b: second"), "different error"},
		"fenced: finished":          {nil, inApply, fenced(nothing, runner.Fenced{Stopped: true}, "a.c!"), "good ended"},
		"fenced: met the fence":     {nil, inApply, fenced(nothing, refused, "a.c"), "good fence"},
		"fenced: never began":       {nil, inApply, fenced(nothing, refused, "a.z"), "untestable fence"},
		"fenced: crashed after":     {nil, inApply, fenced(crashed("g"), refused, "a.c"), "untestable fence"},
		"fenced: crashed before":    {nil, inApply, fenced(crashed("g"), runner.Fenced{}, "a.c"), "different crash"},
		"--match in another kind":   {match, two, crashed("g"), "bad shown"},
		"--match leaves the rest":   {match, two, failed("a.a: first"), "good other_errors"},
		"--like picks the second":   {like, two, failed("a.a: first"), "good other_errors"},
		"the same replacement":      {Replacement{}, planned(change("a.a", runner.Replace, "x")), planned(change("a.a", runner.Replace, "y")), "bad shown"},
		"only an update":            {Replacement{}, planned(change("a.a", runner.Replace, "x")), updated, "good other_changes"},
		"a replacement includes it": {AnyChange{}, updated, planned(change("a.a", runner.Replace, "y")), "bad shown"},
		"another attribute":         {AnyChange{}, updated, planned(change("a.a", runner.Update, "y")), "good other_changes"},
		"a change that is asked":    {AnyChange{}, updated, planned(runner.Change{Address: "a.a", Action: runner.Replace, Asked: true}), "good ended"},
		"no plan":                   {AnyChange{}, updated, two, "different error"},
		"an unreadable plan":        {AnyChange{}, updated, trial.Result{Outcome: passed.Outcome, Plan: &trial.Plan{Unreadable: "no"}}, "untestable inconclusive"},
		"script: 0 decides":         {nil, script(1, two), script(0, two), "good ended"},
		"script: 125 decides":       {nil, script(1, two), script(125, two), "untestable skipped"},
		"script: only 0 is good":    {nil, script(1, two), script(1, failed("a.b: second")), "different error"},
		"script: not found":         {nil, script(1, nothing), script(127, nothing), "untestable bad_script"},
		"script: any exit code":     {nil, script(1, nothing), script(2, nothing), "bad shown"},
		"script: a rejection":       {nil, script(1, crashed("f")), script(1, failed("a.a: Unsupported argument")), "untestable rejected"},
		"script: --match its words": {match, script(1, trial.Result{Outcome: runner.Outcome{Output: "second"}}), script(1, nothing), "different error"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.rule == nil {
				c.rule = AnyFailure{}
			}
			// A saved run has been masked and stored, which must change no verdict.
			for _, start := range []Observation{c.rule.Read(c.start), stored(t, c.rule.Read(c.start))} {
				for _, seen := range []Observation{c.rule.Read(c.run), stored(t, c.rule.Read(c.run))} {
					got := MatchersFor(start, c.rule.Pick(start)[0])[0].Judge(seen)
					if text := fmt.Sprint(got.Is, " ", got.Cause); text != c.want {
						t.Fatalf("got %s (%s), want %s", text, got.Reason, c.want)
					}
				}
			}
		})
	}
}

func stored(t *testing.T, o Observation) (back Observation) {
	t.Helper()
	data, err := json.Marshal(o.Masked(func(text string) string { return strings.Repeat("*", len(text)) }))
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestOnlyWhatACrashMayHaveCutOffIsHidden(t *testing.T) {
	start := Observe(crashed("f", "a.b: second"))
	for i, s := range MatchersFor(start, start.Failures...) {
		if got := s.Judge(Observe(crashed("g"))); got.Is != bisect.Different || got.Hidden != (i == 1) {
			t.Errorf("%s: got %+v", s.Message, got)
		}
	}
}

func TestSchemaThatDoesNotLoadIsSearchedUnlessThePluginCannotRun(t *testing.T) {
	for detail, want := range map[string]int{"identity schemas: Not Implemented": 1, "Incompatible API version with plugin": 0} {
		picked := AnyFailure{}.Pick(Observe(failed(": Failed to load plugin schemas: " + detail)))
		if len(picked) != want || want == 1 && !picked[0].Accuses() {
			t.Errorf("%s: picked %+v", detail, picked)
		}
	}
}

func TestSymptomsComeInOrderOfHarm(t *testing.T) {
	res := planned(change("output.o", runner.Update, "value"), change("z.z", runner.Update, "x", "y"), change("y.y", runner.Replace, "x"))
	all := Observe(res).All()
	want := "y.y must be replaced (x), z.z will be updated in place (x, y), output.o will change"
	if got := Summary(all).Message; got != want || len(all) != 4 {
		t.Errorf("got %d symptoms: %s", len(all), got)
	}
	if got := Summary(all[2:3]).Message; got != "z.z will be updated in place (y)" {
		t.Errorf("one attribute alone: %s", got)
	}
}

func TestCrashThatTheStartHadTooDoesNotReplaceAnError(t *testing.T) {
	start := Observe(crashed("f", "a.b: second"))
	sought := MatchersFor(start, start.Failures[1])[0]
	for want, run := range map[string]trial.Result{
		"different error: reworded":                                 crashed("f", "a.b: reworded"),
		"untestable rejected: Unsupported argument":                 crashed("f", "a.b: Unsupported argument"),
		"different crash: panic: x (in f), as on the start release": crashed("f"),
		"different crash: panic: x (in g)":                          crashed("g", "a.b: reworded"),
	} {
		if got := sought.Judge(Observe(run)); fmt.Sprintf("%s %s: %s", got.Is, got.Cause, got.Reason) != want || !got.Hidden {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
