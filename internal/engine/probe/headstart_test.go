package probe

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// A slowLab takes a simulated second for each trial, and counts those that begin.
type slowLab struct {
	Lab
	first    runner.Outcome // of a release's first run; later ones succeed
	firstErr error

	mu   sync.Mutex
	runs map[string]int
}

func (l *slowLab) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	l.mu.Lock()
	l.runs[t.Label]++
	again := l.runs[t.Label] > 1
	l.mu.Unlock()
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return trial.Result{}, ctx.Err()
	}
	if again {
		return trial.Result{Outcome: runner.Outcome{Complete: true}}, nil
	}
	return trial.Result{Outcome: l.first}, l.firstErr
}

func tuned(release string) Request {
	builds := trial.Builds{{Product: trial.CLI, Version: version.Must(version.NewVersion(release))}}
	return Request{Label: release, Builds: builds, Conditions: search.Conditions{Tuned: true}, Older: true}
}

func TestAnEarlyRunStandsOnlyForTheSameTrial(t *testing.T) {
	ended, stopped := runner.Outcome{Complete: true}, runner.Outcome{Fence: &runner.Fenced{Stopped: true}}
	applied := func(took time.Duration) Run {
		return Run{Seen: symptom.Observation{Phase: trial.Applying, Fence: &symptom.Fence{}, Took: took}, Took: took}
	}
	undecodable := applied(0)
	undecodable.Seen.UnreadableIdentities = []string{"a_b"}
	for name, c := range map[string]struct {
		first runner.Outcome
		err   error
		start Run
		stock bool
		runs  int
	}{
		"it ended":                          {first: ended, start: applied(time.Hour), runs: 1},
		"stopped at the search's own limit": {first: stopped, start: applied(time.Second), runs: 1},
		"the search has more patience":      {first: stopped, start: applied(10 * time.Second), runs: 2},
		"the search has a longer timeout":   {first: runner.Outcome{Cut: "timed out"}, start: applied(time.Hour), runs: 2},
		"the search only plans":             {first: ended, start: Run{}, runs: 2},
		"the search is not tuned":           {first: ended, start: applied(0), stock: true, runs: 2},
		"the search keeps identities":       {first: ended, start: undecodable, runs: 2},
		"it met a fault":                    {err: errors.New("full"), start: applied(0), runs: 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			lab := &slowLab{first: c.first, firstErr: c.err, runs: map[string]int{}}
			p := Prober{Lab: lab, Rule: symptom.AnyFailure{}, HeadStart: &HeadStart{}}
			p.Command.Kind = trial.FencedApply
			defer p.HeadStart.Stop()
			request := tuned("1.0.0")
			p.RunAhead(t.Context(), 1, []Request{request})
			synctest.Wait()

			request.Tuned = !c.stock
			for range 2 { // a repeat or a control is always a new run
				if _, err := p.After(c.start).Try(t.Context(), request); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			if got := lab.runs["1.0.0"] - 1; got != c.runs {
				t.Errorf("%s: the first probe took %d runs, want %d", name, got, c.runs)
			}
		})
	}
}

func TestNoEarlyRunBeginsOnceTheSearchHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := &slowLab{first: runner.Outcome{Complete: true}, runs: map[string]int{}}
		p := Prober{Lab: lab, Rule: symptom.AnyFailure{}, HeadStart: &HeadStart{}}
		p.RunAhead(t.Context(), 1, []Request{tuned("1.0.0"), tuned("2.0.0"), tuned("3.0.0")})
		time.Sleep(1500 * time.Millisecond)
		_, err := p.After(Run{}).Try(t.Context(), tuned("4.0.0"))
		p.HeadStart.Stop()
		if err != nil || lab.runs["2.0.0"] != 1 || lab.runs["3.0.0"] != 0 {
			t.Errorf("got %v and %v", lab.runs, err)
		}
	})
}
