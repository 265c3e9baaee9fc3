package bisect

import (
	"context"
	"errors"
	"math/bits"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

// history reads one letter per candidate: b, g, d or u, with S for the start.
func history(text string) ([]Verdict, int) {
	letters := map[rune]Verdict{'b': Bad, 'S': Bad, 'g': Good, 'd': Different, 'u': Untestable}
	var truth []Verdict
	for _, r := range text {
		truth = append(truth, letters[r])
	}
	return truth, strings.IndexByte(text, 'S')
}

// search runs s over truth and returns the verdicts and how often each candidate ran.
func search(t *testing.T, s Search, truth []Verdict) (known map[int]Verdict, runs map[int]int) {
	t.Helper()
	var mu sync.Mutex
	known, runs = map[int]Verdict{}, map[int]int{}
	err := s.Run(t.Context(), known, func(_ context.Context, i int) (Verdict, error) {
		mu.Lock()
		defer mu.Unlock()
		runs[i]++
		return truth[i], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return known, runs
}

// scan is the reference answer for one side.
func scan(truth []Verdict, start, dir int) Edge {
	edge := Edge{Bad: start, Good: -1, Settled: true}
	for i := start; i >= 0 && i < len(truth) && edge.Good < 0; i += dir {
		if truth[i] == Bad {
			edge.Bad = i
		}
		if truth[i] == Good {
			edge.Good = i
		}
	}
	if i := edge.Bad + dir; i >= 0 && i < len(truth) {
		edge.Beside = truth[i]
	}
	return edge
}

func TestEdges(t *testing.T) {
	for _, c := range []struct {
		name, history string
		older, newer  Edge
	}{
		{"only release", "S", Edge{0, -1, "", true}, Edge{0, -1, "", true}},
		{"one bad release", "gggSggg", Edge{3, 2, Good, true}, Edge{3, 4, Good, true}},
		{"as old as the feature", "uuubbSbb", Edge{3, -1, Untestable, true}, Edge{7, -1, "", true}},
		{"gap inside the run", "gbbuuSubg", Edge{1, 0, Good, true}, Edge{7, 8, Good, true}},
		{"good beyond a gap", "gguuuSddg", Edge{5, 1, Untestable, true}, Edge{5, 8, Different, true}},
		{"came back", "gSgggb", Edge{1, 0, Good, true}, Edge{1, 2, Good, true}},
		{"good between unlike verdicts", "Suugbbbb", Edge{0, -1, "", true}, Edge{0, 3, Untestable, true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			truth, start := history(c.history)
			s := Search{Len: len(truth), Start: start, Also: []int{len(truth) - 1}}
			known, _ := search(t, s, truth)
			if older, newer := s.Edges(known); older != c.older || newer != c.newer {
				t.Errorf("got %v and %v, want %v and %v", older, newer, c.older, c.newer)
			}
		})
	}
}

// randomHistory makes one bad run, with stretches of other verdicts laid anywhere over it.
func randomHistory(r *rand.Rand) (truth []Verdict, start int) {
	n := 1 + r.IntN(1000)
	from := r.IntN(n)
	to := from + r.IntN(n-from)
	start = from + r.IntN(to-from+1)
	truth = make([]Verdict, n)
	for i := range truth {
		truth[i] = Good
		if i >= from && i <= to {
			truth[i] = Bad
		}
	}
	for range r.IntN(6) {
		verdict := []Verdict{Untestable, Untestable, Different}[r.IntN(3)]
		at := []int{r.IntN(n), max(0, from-r.IntN(9)), to, start}[r.IntN(4)]
		for i := range 1 + r.IntN(1+n/8) {
			truth[min(at+i, n-1)] = verdict
		}
	}
	truth[start] = Bad
	return truth, start
}

// withoutIslands levels whatever lies between two equal known verdicts.
func withoutIslands(truth []Verdict, known map[int]Verdict) []Verdict {
	level := append([]Verdict(nil), truth...)
	previous := -1
	for i := range truth {
		if known[i] == "" {
			continue
		}
		for j := previous + 1; previous >= 0 && known[previous] == known[i] && j < i; j++ {
			level[j] = known[i]
		}
		previous = i
	}
	return level
}

func TestRandomHistories(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 1))
		truth, start := randomHistory(r)
		cachedEvery := 1 + r.IntN(20)
		s := Search{
			Len: len(truth), Start: start, Also: []int{len(truth) - 1}, Jobs: 1 + r.IntN(4),
			Ready: func(i int) bool { return i%cachedEvery == 0 }, Halve: seed%10 == 0, All: seed%50 == 1,
		}
		known, runs := search(t, s, truth)

		reference := withoutIslands(truth, known)
		if s.All {
			reference = truth
		}
		older, newer := s.Edges(known)
		for dir, edge := range map[int]Edge{-1: older, +1: newer} {
			if want := scan(reference, start, dir); edge != want {
				t.Fatalf("seed %d: got %v, a full scan gives %v", seed, edge, want)
			}
			for _, i := range []int{edge.Bad, edge.Good} {
				if i >= 0 && i != start && runs[i] == 0 {
					t.Fatalf("seed %d: candidate %d is named but never ran", seed, i)
				}
			}
		}
		stretches := 1
		for i := range truth {
			if runs[i] > 1 {
				t.Fatalf("seed %d: candidate %d ran %d times", seed, i, runs[i])
			}
			if i > 0 && truth[i] != truth[i-1] {
				stretches++
			}
		}
		if limit := 4 * (stretches + 1) * bits.Len(uint(len(truth))); !s.All && len(runs) > limit {
			t.Fatalf("seed %d: %d probes for %d stretches in %d candidates", seed, len(runs), stretches, len(truth))
		}
	}
}

func TestPrefersReadyCandidates(t *testing.T) {
	truth, start := history("Sbbbbbbbbbbbgggggggg")
	s := Search{Len: len(truth), Start: start, Halve: true, Ready: func(i int) bool { return i == 12 }}
	if _, runs := search(t, s, truth); runs[12] != 1 || runs[9] != 1 || runs[6] != 1 {
		t.Errorf("ran %v, want the ready candidate 12 in place of the midpoint, then 6 and 9", runs)
	}
}

func TestCancelsProbesThatNoLongerMatter(t *testing.T) {
	s := Search{Len: 30, Jobs: 2}
	speculating := make(chan struct{})
	known := map[int]Verdict{}
	err := s.Run(t.Context(), known, func(ctx context.Context, i int) (Verdict, error) {
		if i == 1 {
			<-speculating
			return Good, nil
		}
		close(speculating)
		<-ctx.Done()
		return "", ctx.Err()
	})
	if err != nil || len(known) != 2 {
		t.Errorf("got %v, %v; want only the start and its neighbour", known, err)
	}
}

func TestErrorIsNoVerdict(t *testing.T) {
	broken := errors.New("download cut")
	s := Search{Len: 5}
	known := map[int]Verdict{}
	err := s.Run(t.Context(), known, func(context.Context, int) (Verdict, error) { return "", broken })
	if _, newer := s.Edges(known); !errors.Is(err, broken) || newer.Settled {
		t.Errorf("got %v and %v, want the probe's error and an open edge", err, newer)
	}
}
