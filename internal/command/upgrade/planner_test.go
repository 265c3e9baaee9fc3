package upgrade

import (
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestNextMove(t *testing.T) {
	provider := between(subject.Subject{Product: trial.Product{Provider: address("a")}}, at(2), at(8))
	module := between(subject.Subject{Product: trial.Product{Module: "module.m"}}, at(0), at(1))
	both := []dependency{provider, module}
	for name, c := range map[string]struct {
		limits  string
		builds  trial.Builds
		movable []dependency
		how     direction
		want    string
	}{
		"the provider follows":             {">= 1.5", trial.Builds{provider.from, module.to}, both, upward, "1.8.0"},
		"the module follows":               {"< 1.5", trial.Builds{provider.to, module.from}, both, upward, "1.1.0"},
		"no side of the provider will do":  {">= 1.9", trial.Builds{provider.from, module.to}, both, upward, ""},
		"the module goes back":             {">= 1.5", trial.Builds{provider.from, module.to}, both[1:], eitherWay, "1.0.0"},
		"but not where all must go upward": {">= 1.5", trial.Builds{provider.from, module.to}, both[1:], upward, ""},
	} {
		limits := version.MustConstraints(version.NewConstraint(c.limits))
		found := conflict{module: module.Product, required: provider.Product, limits: limits}
		got := ""
		if move, can := nextMove(found, c.builds, c.movable, c.how); can {
			got = move.String()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
