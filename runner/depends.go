package runner

import (
	"archive/zip"
	"encoding/json"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// dependencies gives, for a resource, those that it depends on. No address in it has instance keys.
// Terraform lists them in a plan's refreshed state, having followed locals, modules and data sources.
type dependencies map[string][]string

// shownDependencies reads them from what `show -json` printed.
func shownDependencies(plan *tfjson.Plan) dependencies {
	found := dependencies{}
	if plan.PriorState != nil && plan.PriorState.Values != nil && plan.PriorState.Values.RootModule != nil {
		found.addModule(plan.PriorState.Values.RootModule)
	}
	return found
}

func (d dependencies) addModule(module *tfjson.StateModule) {
	for _, resource := range module.Resources {
		d.add(resource.Address, resource.DependsOn)
	}
	for _, child := range module.ChildModules {
		d.addModule(child)
	}
}

func (d dependencies) add(address string, dependsOn []string) {
	if len(dependsOn) > 0 {
		d[failure.WithoutKeys(address)] = dependsOn
	}
}

// savedDependencies reads them from a saved plan whose state cannot be shown.
func savedDependencies(path string) (dependencies, error) {
	plan, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = plan.Close() }()
	entry, err := plan.Open("tfstate")
	if err != nil {
		return nil, err
	}
	defer func() { _ = entry.Close() }()
	var state struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct{ Dependencies []string }
		}
	}
	if err := json.NewDecoder(entry).Decode(&state); err != nil {
		return nil, err
	}
	found := dependencies{}
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			if r.Mode == string(tfjson.ManagedResourceMode) {
				found.add(strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, "."), instance.Dependencies)
			}
		}
	}
	return found, nil
}
