package investigate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

const throttled = "status 429"

func unreachable(labels ...string) func(trial.Trial) error {
	return func(t trial.Trial) error {
		if slices.Contains(labels, t.Label) {
			return release.ErrOutOfReach
		}
		return nil
	}
}

func TestOutages(t *testing.T) {
	boom := bug{"a", "boom", aCrash, 3, 8, nil}
	always := bug{"a", "always", anError, 0, forever, nil}
	down := bug{"a", throttled, anError, 0, forever, []string{"boom"}}
	const exact = "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0"
	fetches := 0
	for name, c := range map[string]struct {
		table   *table
		request spec.Request
		want    string
		fault   string
	}{
		"the fix cannot be fetched": {
			table: &table{bugs: steadily(boom), fetch: unreachable("1.8.0")},
			want:  "a panic: boom: stopped", fault: "acme/a 1.8.0 could not be tested now",
		},
		"the release that the pin would select cannot be fetched": {
			table: &table{bugs: steadily(boom), fetch: unreachable("1.11.0")},
			want:  "a panic: boom: stopped", fault: "1.11.0",
		},
		"a release inside the range cannot be fetched": {
			table: &table{bugs: steadily(boom), fetch: unreachable("1.4.0")},
			want:  exact,
		},
		"with --all it counts": {
			table:   &table{bugs: steadily(boom), fetch: unreachable("1.4.0")},
			request: spec.Request{All: true},
			want:    "a panic: boom: stopped", fault: "1.4.0",
		},
		"a release that cannot be fetched clears nobody": {
			table: &table{bugs: steadily(always), fetch: unreachable("1.0.0")},
			want:  "a always: stopped", fault: "1.0.0",
		},
		"a fetch fails once": {
			table: &table{bugs: steadily(boom), fetch: func(t trial.Trial) error {
				if t.Label != "1.8.0" {
					return nil
				}
				fetches++
				return map[int]error{1: release.ErrOutOfReach}[fetches]
			}},
			want: exact,
		},
		"a second subject cannot be fetched": {
			table: &table{bugs: steadily(boom, bug{"b", "two", anError, 2, 9, nil}), fetch: func(t trial.Trial) error {
				return map[string]error{"acme/b 1.4.0": errors.New("the download failed")}[t.Label]
			}},
			want: exact + "\nb two: stopped", fault: "the download failed",
		},
		"the start's error reads like an outage": {
			table: &table{bugs: steadily(bug{"a", throttled, anError, 4, 7, nil})},
			want:  "a status 429: found good [1.4.0 1.6.0] good, pin >= 1.7.0",
		},
		"another release's error reads like an outage": {
			table: &table{bugs: steadily(boom, bug{"a", throttled, anError, 8, 9, nil})},
			want:  "a panic: boom: found good [1.3.0 1.7.0] different, pin >= 1.9.0",
		},
		"an outage outlasts the tries of one release": {
			table: &table{bugs: func(run int, _ trial.Trial) []bug {
				return map[bool][]bug{true: {boom, down}, false: {boom}}[run >= 2 && run < 8]
			}},
			want: exact,
		},
		"an outage begins and lasts": {
			table: &table{bugs: changingAt(2, []bug{boom}, []bug{boom, down})},
			want:  "a panic: boom: stopped", fault: "--resume",
		},
		"the API is down throughout": {
			table: &table{bugs: steadily(boom, down)},
			want:  "a status 429: stopped", fault: "reads like an outage",
		},
		"and that is what the user asks about": {
			table:   &table{bugs: steadily(down)},
			request: spec.Request{Rule: like("Error: " + throttled + "\n")},
			want:    "a status 429: every_release, cleared",
		},
		"the start meets an outage before its plan": {
			table:   &table{bugs: steadily(down)},
			request: spec.Request{Rule: symptom.Replacement{}, Subject: spec.Subject{Provider: "a"}},
			want:    "a status 429: untestable",
		},
		"the start has no plan to judge": {
			table:   &table{bugs: steadily(always)},
			request: spec.Request{Rule: symptom.Replacement{}, Subject: spec.Subject{Provider: "a"}},
			want:    "a always: untestable",
		},
		"the start rejects the configuration": {
			table:   &table{bugs: steadily(bug{"a", "old", aRejection, 0, forever, nil})},
			request: spec.Request{Rule: matching("boom"), Subject: spec.Subject{Provider: "a"}},
			want:    "a Unsupported argument: old: untestable",
		},
		"the newest release meets an outage": {
			table:   &table{bugs: changingAt(1, nil, []bug{down})},
			request: spec.Request{Subject: spec.Subject{Provider: "a"}},
			want:    "a: stopped",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.table.releases = 12
			r, err := c.table.investigate(5, c.request)
			if r == nil || (err != nil) != (c.fault != "") || !strings.Contains(fmt.Sprint(err), c.fault) {
				t.Fatalf("got %+v and %v", r, err)
			}
			if got := summary(r); got != c.want || r.Outcome == report.Stopped && r.Pin != nil {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

// loneBug makes a history with one bug, which has a good release on either side.
func loneBug(random *rand.Rand, name string, kind bugKind) (tb *table, b bug, pinned int) {
	tb = &table{releases: 3 + random.IntN(40), resources: []int{1, 1, 50}[random.IntN(3)], atHand: random.IntN(2) == 0}
	pinned = 1 + random.IntN(tb.releases-2)
	b = bug{"a", name, kind, 1 + random.IntN(pinned), pinned + 1 + random.IntN(tb.releases-pinned-1), nil}
	return tb, b, pinned
}

func isExact(tb *table, r *report.Report, b bug) bool {
	return r.Outcome == report.Found && len(r.Also) == 0 && r.Intermittent == nil &&
		slices.Contains(r.Failure.Addresses, b.address()) && *r.Before == "good" && *r.After == "good" &&
		*r.Introduced == tb.version(b.from).String() && *r.Fixed == tb.version(b.until).String()
}

// An outage may begin and end at any time, and even give the very error that is being searched for.
func TestOutageNeverMovesAnEnd(t *testing.T) {
	exact, stopped := 0, 0
	const histories = 400
	for seed := range uint64(histories) {
		random := rand.New(rand.NewPCG(seed, 13))
		tb, b, pinned := loneBug(random, "it", []bugKind{anError, anError, aCrash}[random.IntN(3)])
		if b.kind == anError && random.IntN(2) == 0 {
			b.name = throttled
		}
		outage := bug{"a", throttled, anError, 0, forever, []string{"it"}}
		begins := random.IntN(30)
		ends := begins + []int{0, random.IntN(20), forever}[random.IntN(3)]
		tb.bugs = func(run int, _ trial.Trial) []bug {
			return map[bool][]bug{true: {outage}, false: {b}}[begins <= run && run < ends]
		}
		var r *report.Report
		var err error
		request := spec.Request{Jobs: 1 + random.IntN(3), Subject: spec.Subject{Provider: "a"}}
		synctest.Test(t, func(*testing.T) { r, err = tb.investigate(pinned, request) })
		switch {
		case err == nil && r.Outcome == report.Found && isExact(tb, r, b):
			exact++
		case err != nil && r.Outcome == report.Stopped && r.Pin == nil && r.Introduced == nil && ends > begins:
			stopped++
		default:
			t.Fatalf("seed %d, %v pinned at %d, outage from %d to %d: got %s and %v", seed, b, pinned, begins, ends, summary(r), err)
		}
	}
	if exact < histories/2 || stopped < histories/20 {
		t.Errorf("only %d exact answers and %d outages noticed in %d histories", exact, stopped, histories)
	}
}

// Runs that collide give the answer that one job does, even if the collision looks like the bug.
func TestCollisionsChangeNoAnswer(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 14))
		tb, b, pinned := loneBug(random, "it", []bugKind{anError, aCrash}[random.IntN(2)])
		tb.bugs = steadily(b)
		tb.collision = &bug{provider: "b", name: "locked"}
		if b.kind == anError && random.IntN(2) == 0 {
			tb.collision = &b
		}
		var r *report.Report
		var err error
		request := spec.Request{Jobs: 2 + random.IntN(3), Subject: spec.Subject{Provider: "a"}}
		synctest.Test(t, func(*testing.T) { r, err = tb.investigate(pinned, request) })
		if err != nil || !isExact(tb, r, b) {
			t.Fatalf("seed %d, %v pinned at %d, colliding as %v: got %s and %v", seed, b, pinned, tb.collision, summary(r), err)
		}
	}
}

// A collision that makes a bad release pass moves no end, and makes no steady failure an intermittent one.
func TestCollisionsHideNoBug(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 15))
		tb, b, pinned := loneBug(random, "it", []bugKind{anError, aCrash, aReplacement}[random.IntN(3)])
		tb.bugs = steadily(b)
		tb.fallsBack = true
		request := spec.Request{Jobs: 2 + random.IntN(3), Subject: spec.Subject{Provider: "a"}, Repeat: random.IntN(3)}
		if b.kind == aReplacement {
			request.Rule = symptom.Replacement{}
		}
		var r *report.Report
		var err error
		synctest.Test(t, func(*testing.T) { r, err = tb.investigate(pinned, request) })
		if err != nil || !isExact(tb, r, b) || untruth(tb, r, []bug{b}) != "" {
			t.Fatalf("seed %d, %v pinned at %d: got %s and %v", seed, b, pinned, summary(r), err)
		}
	}
}

// A pass beside other runs may be chance after all, which three sightings would not show.
func TestRunningAloneHidesNoIntermittence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startRuns := 0
		tb := &table{releases: 12, fallsBack: true, bugs: func(_ int, made trial.Trial) []bug {
			if made.Label == "1.5.0" {
				startRuns++
				if startRuns%6 == 0 {
					return nil
				}
			}
			return []bug{{"a", "it", aCrash, 3, 8, nil}}
		}}
		r, err := tb.investigate(5, spec.Request{Jobs: 3})
		if err != nil || r.Intermittent == nil || *r.Introduced != "1.3.0" || *r.Fixed != "1.8.0" {
			t.Errorf("got %s and %v", summary(r), err)
		}
	})
}

func TestWhatIsRunAgainAlone(t *testing.T) {
	old := bug{"a", "old", aRejection, 0, 2, nil}
	for kind, want := range map[bugKind][]string{
		aCrash:       nil,
		aReplacement: nil,
		anError:      {"1.3.0", "1.5.0", "1.7.0"},
	} {
		synctest.Test(t, func(t *testing.T) {
			tb := &table{releases: 12, bugs: steadily(old, bug{"a", "it", kind, 3, 8, nil}), atHand: true, takes: time.Second}
			request := spec.Request{Jobs: 3, Rule: symptom.Named(map[bugKind]string{aReplacement: "replace"}[kind]), Subject: spec.Subject{Provider: "a"}}
			if _, err := tb.investigate(5, request); err != nil {
				t.Fatal(err)
			}
			for _, made := range tb.trials {
				if made.Alone && !slices.Contains(want, made.Label) {
					t.Errorf("kind %d: %s was run alone", kind, made.Label)
				}
			}
		})
	}
}
