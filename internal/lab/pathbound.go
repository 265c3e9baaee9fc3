package lab

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
)

// pathBound knows which planned values depend on where the configuration lies. Such
// a value differs from the state's in any sandbox, whatever the release.
type pathBound struct {
	mu         sync.Mutex
	attributes map[string][]string // by address; nil until known
}

// learn returns those attributes. The first time, it finds them by making the same plan in another sandbox.
func (p *pathBound) learn(ctx context.Context, l *Lab, s stage, changes []runner.Change) (map[string][]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.attributes != nil || !s.Config.UsesCwd {
		return p.attributes, nil
	}
	elsewhere, err := changesElsewhere(ctx, l, s)
	if err != nil || elsewhere == nil {
		return nil, err
	}
	p.attributes = differing(changes, elsewhere)
	if len(p.attributes) > 0 {
		l.options.Journal.Note("Some values of %s depend on the configuration's path, which differs in a sandbox. "+
			"Changes to those values were not counted.", words.List(slices.Sorted(maps.Keys(p.attributes))))
	}
	return p.attributes, nil
}

// changesElsewhere returns nil if that plan fails.
func changesElsewhere(ctx context.Context, l *Lab, s stage) (_ []runner.Change, err error) {
	other, done, err := l.prepare(s.Trial, s.tools)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, done()) }()
	if outcome, err := other.run.Plan(ctx, true); err != nil || !outcome.Complete {
		return nil, err
	}
	return other.run.Changes(ctx)
}

// differing lists, by address, the attributes for which two plans have other values.
func differing(first, second []runner.Change) map[string][]string {
	values := map[string]map[string]string{}
	attributes := map[string][]string{}
	for _, c := range second {
		values[c.Address] = c.Values
	}
	for _, c := range first {
		for name, value := range c.Values {
			if other, planned := values[c.Address][name]; planned && other != value && c.Action != runner.Create {
				attributes[c.Address] = append(attributes[c.Address], name)
			}
		}
	}
	return attributes
}
