package bisect

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func nothingReady(int) bool { return false }

// distances runs a search one probe at a time, and returns how far from the start each probe was.
func distances(t *testing.T, s Search, truth []Verdict) (order []int) {
	t.Helper()
	err := s.Run(t.Context(), map[int]Verdict{}, func(_ context.Context, i int) (Verdict, error) {
		order = append(order, max(i-s.Start, s.Start-i))
		return truth[i], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return order
}

func TestOrderOfProbes(t *testing.T) {
	aged := func(age int) string { return strings.Repeat("g", 250-age) + strings.Repeat("b", age-1) + "S" }
	for _, c := range []struct {
		name, history string
		hint          int // its distance, or 0 for none
		ready         func(int) bool
		want          []int
	}{
		{"new bug", aged(1), 0, nothingReady, []int{1}},
		{"old bug", aged(100), 0, nothingReady, []int{1, 3, 9, 27, 81, 165, 123, 102, 91, 96, 99, 100}},
		{"old bug, nothing to fetch", aged(100), 0, nil, []int{1, 3, 9, 27, 81, 249, 165, 123, 102, 91, 96, 99, 100}},
		{"no good release", aged(250), 0, nothingReady, []int{1, 3, 9, 27, 81, 165, 249}},
		{"far hint", aged(100), 119, nothingReady, []int{1, 3, 9, 27, 81, 119, 100, 90, 95, 97, 98, 99}},
		{"far hint, new bug", aged(1), 119, nothingReady, []int{1}},
		{"near hint", aged(10), 11, nothingReady, []int{1, 3, 9, 11, 10}},
		{"hint that is bad", aged(48), 40, nothingReady, []int{1, 3, 9, 27, 40, 81, 54, 47, 50, 48}},
		{"near hint beyond an earlier run", "gbbbbbbggbS", 10, nothingReady, []int{1, 3, 2}},
		{"far hint beyond an earlier run", "g" + strings.Repeat("b", 60) + "ggbS", 64, nothingReady, []int{1, 3, 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			truth, start := history(c.history)
			s := Search{Len: len(truth), Start: start, Ready: c.ready}
			if c.hint > 0 {
				s.Hints = []int{start - c.hint}
			}
			if got := distances(t, s, truth); !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestHintBeyondAGoodCandidateIsNotRun(t *testing.T) {
	truth, start := history("gggggbbbS")
	s := Search{Len: len(truth), Start: start, Hints: []int{0}}
	known := map[int]Verdict{3: Good}
	err := s.Run(t.Context(), known, func(_ context.Context, i int) (Verdict, error) { return truth[i], nil })
	if older, _ := s.Edges(known); err != nil || older.Good != 4 || known[0] != "" {
		t.Errorf("got %v and %v from %v", err, older, known)
	}
}

// Whatever a hint turns out to be, the ends of a lone bad run are those that a full scan finds.
func TestHintsDoNotMoveTheEdges(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 2))
		count := func(letter string) string { return strings.Repeat(letter, r.IntN(120)) }
		truth, start := history(count("u") + count("g") + count("b") + "S" + count("b") + count("g") + count("d"))
		s := Search{
			Len: len(truth), Start: start, Jobs: 1 + r.IntN(3), Ready: func(i int) bool { return i%7 == 0 },
			Hints: []int{r.IntN(len(truth)), r.IntN(len(truth))},
		}
		known, _ := search(t, s, truth)
		if older, newer := s.Edges(known); older != scan(truth, start, -1) || newer != scan(truth, start, +1) {
			t.Fatalf("seed %d: got %v and %v with the hints %v", seed, older, newer, s.Hints)
		}
	}
}

// A search without hints meets the nearest good candidate among the steps 1, 3, 9 and 27. So must one
// with a hint, be that good or bad, at hand or not, run at once or late, and the end of the history or not.
func TestHintsLeadPastNoGoodStep(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 3))
		const length = 100
		truth := slices.Repeat([]Verdict{Bad}, length)
		step := []int{1, 3, 9, 27}[r.IntN(4)]
		hint := 1 + r.IntN(min(4*step, length-1))
		if r.IntN(4) == 0 {
			hint = 1 + r.IntN(length-1)
		}
		for i := max(1, step-r.IntN(2)); i <= step+r.IntN(2); i++ {
			truth[i] = Good
		}
		for i := max(1, hint-r.IntN(3)); seed%3 > 0 && i < length; i++ {
			truth[i] = Good
		}
		plain := Search{Len: length, Ready: nothingReady}
		hinted := plain
		hinted.Hints = []int{hint}
		if r.IntN(2) == 0 {
			hinted.Ready = func(i int) bool { return i == hint }
		}
		known := map[int]Verdict{}
		if r.IntN(2) == 0 {
			known[hint] = truth[hint]
		}
		if r.IntN(2) == 0 && hint >= step {
			hinted.Len = hint + 1
		}

		without, _ := search(t, plain, truth)
		err := hinted.Run(t.Context(), known, func(_ context.Context, i int) (Verdict, error) { return truth[i], nil })
		if err != nil {
			t.Fatal(err)
		}
		_, want := plain.Edges(without)
		_, got := hinted.Edges(known)
		if want.Good < 0 || want.Good > step || !got.Settled || got.Good < 0 || got.Good > step {
			t.Fatalf("seed %d: step %d is good: got %v with a hint at %d, and %v without", seed, step, got, hint, want)
		}
	}
}

func TestARunningCandidateIsPreferredToTheIdealOne(t *testing.T) {
	known := map[int]Verdict{0: Bad, 1: Bad, 3: Bad, 9: Bad, 27: Good}
	for running, want := range map[int]int{-1: 18, 15: 15, 22: 22, 10: 18, 26: 18} {
		s := Search{Len: 40, running: func(i int) bool { return i == running }}
		if got := s.next(known, +1); got != want {
			t.Errorf("with %d running, got %d, want %d", running, got, want)
		}
	}
}
