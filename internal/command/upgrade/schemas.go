package upgrade

import (
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A schemaReader says which version each resource type's schema has, in some builds. It is the lab.
type schemaReader interface {
	SchemaVersions(context.Context, trial.Trial) (map[tfaddr.Provider]map[string]uint64, error)
	StoredTypes() []string
}

// noteSchemas says which new or recommended releases raise the schema version of a type that is in the state.
func (c *comparison) noteSchemas(ctx context.Context, l schemaReader) error {
	providers := slices.DeleteFunc(slices.Clone(c.raised), func(d dependency) bool { return !d.Product.IsProvider() })
	stored := l.StoredTypes()
	if len(providers) == 0 || len(stored) == 0 {
		return nil
	}
	read := func(builds trial.Builds) (map[tfaddr.Provider]map[string]uint64, error) {
		return l.SchemaVersions(ctx, trial.Trial{Builds: builds, Timeout: probe.FirstTimeout})
	}
	old, err := read(c.old)
	sets := []trial.Builds{raising(c.old, c.raised...)}
	if c.recommended != nil && len(movedIn(sets[0], c.recommended, providers)) > 0 {
		sets = append(sets, c.recommended)
	}
	for _, builds := range sets {
		moved := movedIn(c.old, builds, providers)
		var now map[tfaddr.Provider]map[string]uint64
		if err == nil && len(moved) > 0 {
			now, err = read(builds)
		}
		for _, d := range moved {
			if types := raisedSchemas(old[d.Product.Provider], now[d.Product.Provider], stored); len(types) > 0 {
				c.outcomes[d.Product].addNote(fmt.Sprintf("%s raises the schema version of %s. After an apply with it, "+
					"there is no way back to %s.", builds.Of(d.Product), words.List(types), d.fromName))
			}
		}
	}
	if err != nil && ctx.Err() == nil {
		c.Journal.Note("It is not known whether a release raises a schema version, as the schemas could not be read.")
	}
	return ctx.Err()
}

// raisedSchemas returns those of the types whose schema has a higher version than it had.
func raisedSchemas(old, now map[string]uint64, types []string) []string {
	return slices.DeleteFunc(slices.Clone(types), func(name string) bool {
		before, existed := old[name]
		return !existed || now[name] <= before
	})
}
