package record

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/ownroots"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/runner"
)

// An unknownProviderError stops the command, as an apply that lacks the calls which were asked for may be the only one.
type unknownProviderError struct {
	name string
	used []string
}

func (e unknownProviderError) Error() string {
	return fmt.Sprintf("the command was not run: the configuration has no provider %q; its providers are: %s",
		e.name, cmp.Or(strings.Join(e.used, ", "), "none"))
}

// chooseProviders decides whose calls to record, and notes whose will be missing.
func (t *session) chooseProviders() error {
	var used []string
	for _, provider := range t.manifest.Providers {
		used = append(used, path.Base(provider.Address))
	}
	used = sortedSet(used)
	root, _ := tflang.ReadOutline(filepath.Join(t.tree.Top, t.manifest.Dir)) // without it, no local name is known
	for _, name := range t.Providers {
		provider := strings.ToLower(path.Base(cmp.Or(root.Sources[name], name)))
		if !slices.Contains(used, provider) {
			return unknownProviderError{name, used}
		}
		t.manifest.Named = sortedSet(append(t.manifest.Named, provider))
	}
	t.choice, t.missing = choose(providerFacts{
		used:     used,
		named:    t.manifest.Named,
		ownRoots: ownroots.Providers(t.tree.Top, runner.UserEnv()),
		ownProxy: ownroots.WithProxy(t.tree.Top),
	})
	t.missing = append(t.missing, unrecordableResources(t.tree.Top)...)
	t.warnings = t.endpointWarnings()
	return nil
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
