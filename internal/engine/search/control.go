package search

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// An EnvironmentChanged error means that a candidate no longer does what it did earlier in the
// search, so that no verdict can be put down to a release.
type EnvironmentChanged struct {
	Candidate int
	Was       bisect.Verdict
	Now       trial.Verdict
	Runs      int // how often it was tried again
}

func (w *EnvironmentChanged) Error() string {
	if w.Was == w.Now.Is {
		return "now has an error that it lacked at first, and that other releases met too (" + w.Now.Reason + ")"
	}
	runs := words.Count(w.Runs, "more run")
	if w.Was == bisect.Bad {
		return fmt.Sprintf("showed the failure at first, and then not in %s (%s)", runs, w.Now.Reason)
	}
	return fmt.Sprintf("worked at first, and then not in %s (%s)", runs, w.Now.Reason)
}

// maxUntestable is how many reruns may prove nothing before a verdict counts as not confirmed.
const maxUntestable = 2

// rerun tries a candidate until it gives its earlier verdict again, as often as it takes to tell a
// symptom that is intermittent from one that is gone. Only the first try may be tuned or narrow.
func (s Search[O]) rerun(
	i int, was bisect.Verdict, try func(number int, c Conditions) (Run[O], error),
) ([]Run[O], error) {
	e := s.Evidence()
	untestable := 0
	limit := max(e.Repeats, repeatsFor(e.Hits, e.Misses+1))
	runs, err := Repeat(limit, func(made []Run[O]) (Run[O], error) {
		first := len(made) == 0
		return try(len(made), Conditions{Tuned: e.Tuned && first, Narrow: e.Narrow && first, Alone: s.Policy.MayBeHidden})
	}, func(run Run[O]) bool {
		verdict := s.Verdict(run).Is
		if verdict == bisect.Untestable {
			untestable++
		}
		return verdict == was || untestable == maxUntestable
	})
	if err != nil {
		return nil, err
	}
	if now := s.Verdict(runs[len(runs)-1]); now.Is != was {
		return nil, &EnvironmentChanged{Candidate: i, Was: was, Now: now, Runs: len(runs)}
	}
	return runs, nil
}

// confirmSteady reruns the start release until the symptom has been seen often enough.
// As those runs are tuned, they also show that tuning does not hide it.
func (s Search[O]) confirmSteady(ctx context.Context) error {
	if s.Policy.Repeat > 0 {
		return nil
	}
	group, ctx := s.group(ctx)
	e := s.Evidence()
	missing := SteadyAfter - e.Hits
	if e.PassesAlone && !e.Intermittent {
		// It was missed, though only beside other runs. It takes many runs alone to tell that from chance.
		missing = minRepeats - len(s.runsAlone(s.Walk.Start, bisect.Bad))
	}
	if s.Policy.Controlled {
		missing--
	}
	for range missing {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			runs, err := s.rerun(s.Walk.Start, bisect.Bad, func(_ int, c Conditions) (Run[O], error) {
				return s.TryUnder(ctx, s.Walk.Start, c)
			})
			if err != nil {
				return err
			}
			return s.Ledger.Add(runs...)
		})
	}
	return group.Wait()
}

// Controls holds the runs that are made after the last verdict, so that all symptoms can
// share them. Its zero value is empty. It is good for one round, until the ledger grows.
type Controls[O any] struct {
	mu   sync.Mutex
	runs map[controlID]Run[O]
}

type controlID struct {
	key    string
	number int
	Conditions
}

func (c *Controls[O]) once(id controlID, try func() (Run[O], error)) (Run[O], error) {
	c.mu.Lock()
	run, made := c.runs[id]
	c.mu.Unlock()
	if made {
		return run, nil
	}
	run, err := try()
	if err != nil {
		return run, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runs == nil {
		c.runs = map[controlID]Run[O]{}
	}
	c.runs[id] = run
	return run, nil
}

// Control runs the start release once more, and the candidate good unless that is -1, and returns
// what they showed: for a narrow control of good, what its run on the whole did. If either has changed for good,
// the error is a *EnvironmentChanged. If either wavers, its runs join the ledger, and the search must be run again.
func (s Search[O]) Control(ctx context.Context, controls *Controls[O], good int) (onStart, onGood O, err error) {
	control := func(ctx context.Context, i int, was bisect.Verdict) ([]Run[O], error) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return s.rerun(i, was, func(number int, c Conditions) (Run[O], error) {
			return s.tryControl(ctx, controls, i, number, c)
		})
	}
	if s.passIsInDoubt(good) {
		// Its first run alone is a verdict like any other. If it passes, it serves as the control too.
		e := s.Evidence()
		first, err := s.tryControl(ctx, controls, good, 0, Conditions{Tuned: e.Tuned, Narrow: e.Narrow, Alone: true})
		if err != nil {
			return onStart, onGood, err
		}
		if s.waver([]Run[O]{first}, bisect.Good) {
			return onStart, onGood, s.Ledger.Add(first)
		}
	}
	var startRuns, goodRuns []Run[O]
	group, groupCtx := s.group(ctx)
	group.Go(func() (err error) {
		startRuns, err = control(groupCtx, s.Walk.Start, bisect.Bad)
		return err
	})
	if good >= 0 {
		group.Go(func() (err error) {
			goodRuns, err = control(groupCtx, good, bisect.Good)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return onStart, onGood, err
	}

	var news []Run[O]
	if s.waver(startRuns, bisect.Bad) && !s.Evidence().Intermittent {
		news = startRuns
	}
	if s.waver(goodRuns, bisect.Good) {
		news = append(news, goodRuns...)
	}
	if good >= 0 {
		last := goodRuns[len(goodRuns)-1]
		if whole, confirmed := s.confirmation(good); confirmed && last.Narrow {
			last = whole
		}
		onGood = last.Seen
	}
	return startRuns[len(startRuns)-1].Seen, onGood, s.Ledger.Add(news...)
}

// tryControl makes a candidate's control run with a number, unless another symptom's search has made it.
func (s Search[O]) tryControl(
	ctx context.Context, controls *Controls[O], i, number int, c Conditions,
) (Run[O], error) {
	c.Control = true
	return controls.once(controlID{s.Keys[i], number, c}, func() (Run[O], error) { return s.TryUnder(ctx, i, c) })
}

// waver reports whether any of the runs speaks against a verdict.
func (s Search[O]) waver(runs []Run[O], was bisect.Verdict) bool {
	return slices.ContainsFunc(runs, func(run Run[O]) bool {
		now := s.Verdict(run)
		return now.Is != was && now.Is != bisect.Untestable && (was == bisect.Good || !now.Hidden)
	})
}
