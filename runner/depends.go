package runner

import (
	"archive/zip"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/jsonstream"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// dependencies gives, for a resource, those that it depends on. No address in it has instance keys.
// Terraform lists them in a plan's refreshed state, having followed locals, modules and data sources.
type dependencies map[string][]string

// readShown reads those of a module's resources from what `show -json` prints.
func (d dependencies) readShown(shown jsonstream.Decoder) error {
	return shown.Array(func() error {
		var resource struct {
			Address   string   `json:"address"`
			DependsOn []string `json:"depends_on"`
		}
		err := shown.Decode(&resource)
		d.add(resource.Address, resource.DependsOn)
		return err
	})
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
	found := dependencies{}
	var last []string // as in a shown plan, the last instance that has any speaks for its resource
	reader := tfstate.Reader{
		Instance: func(in *tfstate.Instance) {
			if len(in.Dependencies) > 0 {
				last = in.Dependencies
			}
		},
		Resource: func(r tfstate.Resource) {
			if r.Mode == string(tfjson.ManagedResourceMode) {
				found.add(r.Address(), last)
			}
			last = nil
		},
	}
	return found, reader.Read(entry)
}
