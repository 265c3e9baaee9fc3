// Package search finds the ends of one symptom's range, and makes sure that they can be trusted.
//
// Every run goes into a Ledger, with the conditions it ran under. Verdicts are never stored: Weigh
// derives them, so dropping a speed-up is a filter, and one set of runs serves every symptom.
// The type parameter O is whatever a run shows; this package only hands it to a judge.
package search

import (
	"slices"
	"sync"
	"time"
)

// Conditions say how a run differs from the user's own, builds aside.
type Conditions struct {
	// Tuned is set if speed-ups altered its timing.
	Tuned bool `json:"tuned,omitempty"`
	// Narrow is set if it targeted some of the resources, and Scope says which.
	Narrow bool  `json:"narrow,omitempty"`
	Scope  Scope `json:"scope,omitempty"`
	// Confirming is set for a run that checks the verdict of a narrower one.
	Confirming bool `json:"confirming,omitempty"`
	// Control is set for a run made after the last verdict.
	Control bool `json:"control,omitempty"`
	// Alone is set if other runs were made to wait, and Crowded if another did run meanwhile.
	Alone   bool `json:"alone,omitempty"`
	Crowded bool `json:"crowded,omitempty"`
}

// A Run is one entry of the ledger.
type Run[O any] struct {
	// Key names the builds that ran.
	Key string `json:"key"`
	Conditions
	Seen O             `json:"seen"`
	Took time.Duration `json:"took"`
}

// A Ledger keeps runs. It is safe for concurrent use, and its zero value is empty.
type Ledger[O any] struct {
	mu    sync.Mutex
	runs  []Run[O]
	store func(number int, run Run[O]) error
}

// NewLedger returns a ledger that starts with earlier runs, and hands each new one to store.
func NewLedger[O any](earlier []Run[O], store func(number int, run Run[O]) error) *Ledger[O] {
	return &Ledger[O]{runs: slices.Clone(earlier), store: store}
}

// Add records runs.
func (l *Ledger[O]) Add(runs ...Run[O]) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range runs {
		if l.store != nil {
			if err := l.store(len(l.runs), run); err != nil {
				return err
			}
		}
		l.runs = append(l.runs, run)
	}
	return nil
}

// Runs returns the runs so far, oldest first. They must not be changed.
func (l *Ledger[O]) Runs() []Run[O] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.runs)
}

// Len is the number of runs so far.
func (l *Ledger[O]) Len() int { return len(l.Runs()) }
