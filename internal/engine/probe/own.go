package probe

import (
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// ownErrors are those that one search has seen in runs with no other beside them. They need no collision
// to come about, so a stretch of releases that share one is not run twice over. A nil one keeps nothing.
type ownErrors struct {
	mu   sync.Mutex
	seen []symptom.Symptom
}

func (o *ownErrors) note(run Run) {
	if o == nil || run.Crowded {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range run.Seen.Failures {
		if s.Kind == failure.Error && !slices.ContainsFunc(o.seen, s.Is) {
			o.seen = append(o.seen, s)
		}
	}
}

func (o *ownErrors) list() []symptom.Symptom {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.seen)
}
