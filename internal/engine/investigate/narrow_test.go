package investigate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// wholeRuns lists the releases that were run without targets, sorted.
func (tb *table) wholeRuns() (labels []string) {
	for _, t := range tb.trials {
		if len(t.Command.Targets) == 0 {
			labels = append(labels, t.Label)
		}
	}
	slices.Sort(labels)
	return labels
}

func TestOnlyTheStartTheGoodEndsAndThePinRunOnTheWhole(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 13))
		tb := &table{releases: 3 + random.IntN(250), resources: 200, atHand: seed%2 == 0}
		pinned := 1 + random.IntN(tb.releases-1)
		b := bug{"a", "it", []bugKind{anError, aCrash, aReplacement}[random.IntN(3)], 1 + random.IntN(pinned), 0, nil}
		b.until = []int{tb.releases, pinned + 1 + random.IntN(tb.releases-pinned)}[random.IntN(2)]
		tb.bugs = steadily(b)
		request := spec.Request{Jobs: 1 + random.IntN(3), Subject: spec.Subject{Provider: "a"}}
		if b.kind == aReplacement {
			request.Rule = symptom.Replacement{}
		}
		r, err := tb.investigate(pinned, request)
		if err != nil || *r.Introduced != tb.version(b.from).String() || *r.LastBad != tb.version(b.until-1).String() {
			t.Fatalf("seed %d, %v: got %s and %v", seed, b, summary(r), err)
		}
		want := []string{r.Start, *r.LastGood, r.PinRelease}
		if r.Fixed != nil {
			want = append(want, *r.Fixed)
		}
		if got := tb.wholeRuns(); !slices.Equal(got, sortedSet(want)) {
			t.Fatalf("seed %d, %v: %v ran on the whole, want %v", seed, b, got, sortedSet(want))
		}
	}
}

func TestOneInstanceStandsForMany(t *testing.T) {
	replaced := func(n, oddFrom, oddUntil int) (bugs []bug) {
		for i := range n {
			bugs = append(bugs, bug{"a", fmt.Sprintf("r%03d", i), aReplacement, 3, 8, nil})
		}
		bugs[n-1].from = oddFrom
		bugs[n-1].until = oddUntil
		return bugs
	}
	for name, c := range map[string]struct {
		bugs   []bug
		ranges string
		whole  int // 0 for any number
	}{
		"some of the resources":   {replaced(20, 3, 8), "1.3.0-1.7.0", 4},
		"all of them":             {replaced(200, 3, 8), "1.3.0-1.7.0", 6},
		"one has a shorter range": {replaced(20, 4, 7), "1.3.0-1.7.0 1.4.0-1.6.0", 0},
		"one has a longer range":  {replaced(20, 1, 10), "1.3.0-1.7.0 1.1.0-1.9.0", 0},
	} {
		tb := &table{releases: 12, resources: 200, bugs: steadily(c.bugs...)}
		r, err := tb.investigate(5, spec.Request{Rule: symptom.Replacement{}})
		if err != nil {
			t.Fatal(err)
		}
		var ranges []string
		for _, f := range r.Findings() {
			ranges = append(ranges, *f.Introduced+"-"+*f.LastBad)
		}
		wider := slices.DeleteFunc(slices.Clone(tb.trials), func(t trial.Trial) bool { return len(t.Command.Targets) < 2 })
		whole := tb.wholeRuns()
		if got := strings.Join(ranges, " "); got != c.ranges || len(wider) > 2 || c.whole > 0 && len(whole) != c.whole {
			t.Errorf("%s: got %s, with %d runs of many targets and %v on the whole", name, got, len(wider), whole)
		}
	}
}

func TestPinIsDescribedByItsWholePlan(t *testing.T) {
	tb := &table{releases: 12, resources: 50, bugs: steadily(
		bug{"a", "boom", aCrash, 3, 8, nil}, bug{"a", "other", aReplacement, 10, forever, nil},
	)}
	r, err := tb.investigate(5, spec.Request{})
	if notes := strings.Join(r.Notes, " "); err != nil || !strings.Contains(notes, "a_thing.other_1 must be replaced") {
		t.Errorf("got %q and %v", notes, err)
	}
}

func TestFailureThatOnlyTargetsBringIsNoVerdict(t *testing.T) {
	tb := &table{releases: 12, resources: 50}
	tb.bugs = func(_ int, t trial.Trial) []bug {
		bugs := []bug{{"a", "it", aCrash, 3, 8, nil}}
		if len(t.Command.Targets) > 0 {
			bugs = append(bugs, bug{"a", "dependency", anError, 0, 3, []string{"it"}})
		}
		return bugs
	}
	r, err := tb.investigate(5, spec.Request{})
	if err != nil || r.LastGood == nil || *r.LastGood != "1.2.0" || *r.Fixed != "1.8.0" {
		t.Errorf("got %s and %v", summary(r), err)
	}
}

func TestCulprits(t *testing.T) {
	named := strings.Split("abcdefghij", "")
	for _, c := range []struct{ needed, want string }{{"a", "ab"}, {"j", "ij"}, {"e", "de"}, {"aj", "abcdefghij"}} {
		got, err := culprits(named, 2, func(some []string) (bool, error) {
			return strings.Trim(c.needed, strings.Join(some, "")) == "", nil
		})
		if err != nil || strings.Join(got, "") != c.want {
			t.Errorf("a crash that needs %s: got %v and %v, want %s", c.needed, got, err, c.want)
		}
	}
}

func TestTargetOf(t *testing.T) {
	targeter := targeterOf([]string{
		`module.a.module.many["x.]"].t.r`, `module.a.module.many["x.]"].t.s`, `module.a.module.many["y"].t.r`,
		"module.big[0].t.r[0]", "module.big[0].t.r[1]",
	})
	for address, want := range map[string]string{
		"t.r[1]":                               "t.r[1]",
		"module.a.t.r[1]":                      "module.a.t.r[1]",
		`module.a.module.many["x.]"].data.t.d`: `module.a.module.many["x.]"]`,
		"module.big[0].t.r[1]":                 "module.big[0].t.r[1]",
		"module.new[3].module.b[1].t.r":        "module.new[3]",
	} {
		if got := targeter.targetOf(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestErrorThatMayComeOfTargeting(t *testing.T) {
	failing := func(d failure.Diagnostic) symptom.Observation {
		return symptom.Observation{Failures: []symptom.Symptom{symptom.Of(*failure.FromErrors([]failure.Diagnostic{d}))}}
	}
	moved := failing(failure.Diagnostic{Summary: "Moved resource instances excluded by targeting"})
	own := failing(failure.Diagnostic{Summary: "no", Address: "a_thing.r"})
	if !mayComeOfTargeting(own, moved) || mayComeOfTargeting(moved, own) || mayComeOfTargeting(moved, moved) {
		t.Error("only a new error without a resource may come of targeting")
	}
	fitsInItsError := failing(failure.Diagnostic{Summary: "bad configuration", Address: "a_thing.r"})
	fitsInItsError.Matches = true
	fitsInItsError.Failures[0].MatchesRule = true
	own.Matches = true
	if !mayComeOfTargeting(fitsInItsError, own) || mayComeOfTargeting(own, own) {
		t.Error("a match outside the errors may come of targeting, unless the start has it there too")
	}
}

func TestInstancesOf(t *testing.T) {
	stored := []string{"t.r[0]", `t.r["x"]`, "t.rr", "t.s", "module.m[0].t.r", "module.m[1].t.r"}
	if got := instancesOf([]string{"t.r", "t.s", "module.m[1].t.r", "t.new"}, stored); got != 4 {
		t.Errorf("got %d", got)
	}
}
