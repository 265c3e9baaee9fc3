package investigate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// randomBugs makes up to five bugs that mask each other. The first is in the pinned release.
func randomBugs(random *rand.Rand, releases, pinned int) (bugs []bug) {
	for i := range 1 + random.IntN(5) {
		b := bug{provider: []string{"a", "a", "b"}[random.IntN(3)], name: "bug" + string(rune('a'+i))}
		b.kind = []bugKind{anError, anError, anError, aCrash, aCrash, aRejection, aReplacement}[random.IntN(7)]
		within := random.IntN(releases)
		if i == 0 || random.IntN(2) == 0 {
			within = pinned
		}
		b.from, b.until = random.IntN(within+1), within+1+random.IntN(releases-within)
		if i > 0 && b.kind == anError && random.IntN(3) == 0 {
			dependent := bugs[random.IntN(i)]
			b.hides = append([]string{dependent.name}, dependent.hides...)
		}
		bugs = append(bugs, b)
	}
	return bugs
}

// changed returns the bugs after something other than a release has changed, which it does for all releases alike.
func changed(random *rand.Rand, bugs []bug) []bug {
	after, i := slices.Clone(bugs), random.IntN(len(bugs))
	switch random.IntN(4) {
	case 0: // the object behind a bug is deleted, or an outage ends
		return slices.Delete(after, i, i+1)
	case 1: // every release now meets it
		after[i].from, after[i].until = 0, forever
		return after
	case 2: // something else begins to fail
		return append(after, bug{"a", "other", anError, 0, forever, nil})
	}
	outage := bug{"a", "outage", anError, 0, forever, nil}
	for _, b := range bugs {
		outage.hides = append(outage.hides, b.name)
	}
	return append(after, outage)
}

// dependingOnOthers has some bugs need a resource outside the targets: in all their releases, or in some.
func dependingOnOthers(random *rand.Rand, bugs []bug, releases int) func(bug, int) bool {
	needs := map[string]bug{}
	for _, b := range bugs {
		at := random.IntN(releases)
		needs[b.name] = []bug{{}, {}, {until: forever}, {until: at}, {from: at, until: forever}}[random.IntN(5)]
	}
	return func(b bug, minor int) bool { return !needs[b.name].has(minor) }
}

// untruth returns a claim of a finding that does not hold of the bugs, or "".
func untruth(tb *table, f *report.Report, bugs []bug) string {
	i := slices.IndexFunc(bugs, func(b bug) bool { return slices.Contains(f.Failure.Addresses, b.address()) })
	if i < 0 {
		return "there is no such bug"
	}
	b := bugs[i]
	minor := func(name *string) int { return minorOf(version.Must(version.NewVersion(*name))) }
	if !strings.HasSuffix(f.Subject, "/"+b.provider) {
		if f.Outcome == report.Everywhere { // --provider named it, and it is not blamed
			return ""
		}
		return "it blames the wrong provider"
	}
	if f.Outcome == report.Everywhere {
		if f.Cleared && (!b.has(0) || !b.has(tb.releases-1)) {
			return "it clears a provider that is at fault"
		}
		return ""
	}
	first, last := minor(f.Introduced), minor(f.LastBad)
	for claim, broken := range map[string]bool{
		"the range":  !b.has(first) || !b.has(last),
		"introduced": *f.Before == "good" && b.from != first || *f.Before == "none" && first != 0,
		"fixed":      *f.After == "good" && b.until != last+1 || *f.After == "none" && last != tb.releases-1,
		"last_good":  f.LastGood != nil && b.has(minor(f.LastGood)),
		"fixed too":  f.Fixed != nil && b.has(minor(f.Fixed)),
	} {
		if broken {
			return claim + " is wrong"
		}
	}
	for m := range tb.releases {
		if f.Pin != nil && b.has(m) && version.MustConstraints(version.NewConstraint(*f.Pin)).Check(tb.version(m)) {
			return "the pin admits a release with the bug"
		}
	}
	return ""
}

// The report names the true boundary, in the world before or after it changed, or says that it cannot tell.
func TestNeverWrong(t *testing.T) {
	histories := 1000
	if testing.Short() {
		histories = 100
	}
	exact, stopped := 0, 0
	for seed := range uint64(histories) {
		random := rand.New(rand.NewPCG(seed, 11))
		tb := &table{releases: 2 + random.IntN(40), resources: []int{1, 1, 50}[random.IntN(3)]}
		pinned := random.IntN(tb.releases)
		before := randomBugs(random, tb.releases, pinned)
		after, changes := before, random.IntN(2) == 0
		if changes {
			after = changed(random, before)
		}
		tb.bugs = changingAt(random.IntN(25), before, after)
		request := spec.Request{Jobs: 1 + random.IntN(3)}
		if tb.atHand = random.IntN(2) == 0; tb.atHand { // a subject that is known from the first gets a head start
			request.Subject.Provider, tb.stockTakes = before[0].provider, time.Duration(random.IntN(2))*time.Second
		}
		tb.fallsBack = seed%4 == 0
		if seed%3 == 0 {
			tb.resources = []int{50, 1000}[seed%2]
			tb.shows = dependingOnOthers(random, before, tb.releases)
		}
		if before[0].kind == aReplacement {
			request.Rule = symptom.Replacement{}
		}

		var r *report.Report
		var err error
		synctest.Test(t, func(*testing.T) { r, err = tb.investigate(pinned, request) })
		scene := fmt.Sprintf("seed %d, pinned %d of %d\nbefore: %v\nafter:  %v", seed, pinned, tb.releases, before, after)
		if r == nil {
			t.Fatalf("%s\nno report: %v", scene, err)
		}
		for _, f := range r.Findings() {
			switch f.Outcome {
			case report.Found, report.Everywhere:
				if a, b := untruth(tb, f, before), untruth(tb, f, after); a != "" && b != "" {
					t.Fatalf("%s\n%s\n%s: before, %s, and after, %s", scene, summary(r), f.Failure.Message, a, b)
				}
				if f.Outcome == report.Found && *f.Before == "good" {
					exact++
				}
			case report.Stopped:
				if stopped++; !changes || f.Pin != nil || f.Introduced != nil {
					t.Fatalf("%s\n%s\nstopped in a steady world, or with a range: %v", scene, summary(r), err)
				}
			}
		}
	}
	// Saying "cannot tell" every time would never be wrong either.
	if exact < histories/4 || stopped < histories/20 {
		t.Errorf("only %d exact boundaries and %d changes noticed in %d histories", exact, stopped, histories)
	}
}

// With nothing in its way, the answer is exact.
func TestLoneBugIsFoundExactly(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 12))
		tb := &table{releases: 3 + random.IntN(200)}
		pinned := 1 + random.IntN(tb.releases-2)
		b := bug{"a", "it", []bugKind{anError, aCrash}[random.IntN(2)], 1 + random.IntN(pinned), 0, nil}
		b.until = pinned + 1 + random.IntN(tb.releases-pinned-1)
		tb.bugs = steadily(b, bug{"b", "constant", anError, 0, forever, nil})
		if seed%2 == 0 {
			tb.resources = 50
			tb.shows = dependingOnOthers(random, []bug{b}, tb.releases)
		}
		r, err := tb.investigate(pinned, spec.Request{Subject: spec.Subject{Provider: "a"}})
		if err != nil || *r.Introduced != tb.version(b.from).String() || *r.Fixed != tb.version(b.until).String() {
			t.Fatalf("seed %d, %v: got %s and %v", seed, b, summary(r), err)
		}
	}
}
