package subject

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestNothingPassesForTheCLI(t *testing.T) {
	set := Set{CLI: CLI(nil, false, nil), Modules: []Subject{Module(module.Call{Address: "module.a"}, nil, nil)}}
	for address, want := range map[string]trial.ProductKind{
		"": trial.CLIProduct, "module.a": trial.ModuleProduct, "module.b": trial.NoProduct,
	} {
		if got, found := set.Named(address); got.Product.Kind() != want || found != (want != trial.NoProduct) {
			t.Errorf("%q: got %+v and %t", address, got, found)
		}
	}
	if set.Of(trial.Product{}).IsCLI() || !set.Of(trial.CLI).IsCLI() {
		t.Error("only the CLI's product gives the CLI")
	}
}
