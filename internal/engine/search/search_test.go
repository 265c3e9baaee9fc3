package search

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// scripted is a search in which each candidate gives its letters' verdicts in turn, and
// then the last for good. The start is the second, and has been seen to fail once.
func scripted(jobs int, candidates ...string) Search[trial.Verdict] {
	var mu sync.Mutex
	s := Search[trial.Verdict]{
		Ledger: NewLedger(runsOf("1:B"), nil), Walk: bisect.Search{Len: len(candidates), Start: 1, Jobs: jobs},
		Judge: func(v trial.Verdict) trial.Verdict { return v },
		Try: func(_ context.Context, i int, c Conditions) (Run[trial.Verdict], error) {
			mu.Lock()
			defer mu.Unlock()
			run := runsOf(fmt.Sprint(i, ":", candidates[i][:1]))[0]
			if run.Conditions = c; len(candidates[i]) > 1 {
				candidates[i] = candidates[i][1:]
			}
			return run, nil
		},
	}
	for i := range candidates {
		s.Keys = append(s.Keys, fmt.Sprint(i))
	}
	return s
}

func TestSearchAndControl(t *testing.T) {
	for name, c := range map[string]struct{ candidates, want string }{
		"steady":                        {"G B G", "good/1 bad/3 good/1"},
		"the start misses when rerun":   {"G BGB G", "good/10 bad/4 good/10"},
		"it misses in the control":      {"G BBGB G", "good/10 bad/5 good/10"},
		"it is gone when rerun":         {"G G G", "1 was bad"},
		"it is gone in the control":     {"G BBG G", "1 was bad"},
		"it cannot be run any more":     {"G BBU G", "1 was bad"},
		"one run of it proves nothing":  {"G BBUB G", "good/1 bad/3 good/1"},
		"the good end has turned bad":   {"GB B G", "0 was good"},
		"the good end fails otherwise":  {"GD B G", "0 was good"},
		"the good end only seemed good": {"GBG B G", "bad/3 bad/3 good/10"},
	} {
		for _, jobs := range []int{1, 2} {
			s := scripted(jobs, strings.Fields(c.candidates)...)
			var err error
			for before := -1; err == nil && before != s.Ledger.Len(); {
				if err = s.Run(t.Context()); err == nil {
					older, _ := s.Walk.Edges(s.Known())
					before = s.Ledger.Len()
					_, _, err = s.Control(t.Context(), &Controls[trial.Verdict]{}, older.Good)
				}
			}
			var words []string
			for _, key := range s.Keys {
				tally := s.Evidence().Tallies[key]
				words = append(words, fmt.Sprint(tally.Is, "/", tally.Runs))
			}
			got := strings.Join(words, " ")
			if changed, is := errors.AsType[*EnvironmentChanged](err); is {
				got = fmt.Sprint(changed.Candidate, " was ", changed.Was)
			}
			if got != c.want {
				t.Errorf("%s, with %d jobs: got %s (%v), want %s", name, jobs, got, err, c.want)
			}
		}
	}
}
