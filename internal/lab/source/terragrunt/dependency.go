package terragrunt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// outputs are those of a state, by name.
type outputs map[string]tfstate.Output

// outputsOf reads the outputs of the unit that a file configures, from its state.
func (s *session) outputsOf(ctx context.Context, file string, asker question) (outputs, error) {
	if found, known := s.outputs[file]; known {
		return found, nil
	}
	dependents := append(slices.Clone(asker.dependents), asker.file)
	switch {
	case slices.Contains(dependents, file):
		return nil, fmt.Errorf("the dependencies form a cycle: %s", strings.Join(append(dependents, file), " -> "))
	case disk.IsDir(file) || !disk.Exists(file):
		return nil, fmt.Errorf("%s depends on %s, which is not a Terragrunt unit: check its config_path",
			asker.file, file)
	}
	state, err := s.stateOf(ctx, question{file: file, command: "output", dependents: dependents})
	found := outputs{}
	if err == nil && len(bytes.TrimSpace(state)) > 0 {
		reader := tfstate.Reader{Output: func(name string, o tfstate.Output) { found[name] = o }}
		err = reader.Read(bytes.NewReader(state))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the outputs of the dependency %s: %w", filepath.Dir(file), err)
	}
	s.Mask(found.secrets()...)
	s.outputs[file] = found
	return found, nil
}

// stateOf needs neither the source nor the dependencies of a unit whose remote_state can do without them.
func (s *session) stateOf(ctx context.Context, q question) ([]byte, error) {
	q.backendOnly = true
	e, err := s.evaluate(ctx, q)
	if err != nil || e.RemoteState == nil || e.RemoteState.Backend == localBackend {
		q.backendOnly = false
		if e, err = s.evaluate(ctx, q); err != nil {
			return nil, err
		}
	}
	u, err := s.layOut(ctx, e, filepath.Join(e.dir, "unit"))
	if err != nil {
		return nil, err
	}
	if u.Dir, err = isolateBackend(u.Dir, filepath.Join(e.dir, "backend")); err != nil {
		return nil, err
	}
	u.Terraform = executableFor(ctx, u.Home, u.Terraform)
	return s.ReadState(ctx, u.Module)
}

// secrets returns the strings in the sensitive outputs.
func (o outputs) secrets() (found []string) {
	for _, out := range o {
		if out.Sensitive {
			found = appendStrings(found, out.Value)
		}
	}
	return found
}

func appendStrings(found []string, value any) []string {
	switch value := value.(type) {
	case string:
		found = append(found, value)
	case []any:
		for _, item := range value {
			found = appendStrings(found, item)
		}
	case map[string]any:
		for _, item := range value {
			found = appendStrings(found, item)
		}
	}
	return found
}

// standInConfig keeps the user's environment from pointing `terraform output` anywhere else.
const standInConfig = `terraform {
  extra_arguments "alone" {
    commands = ["output"]
    env_vars = {
      TF_WORKSPACE = "default", TF_DATA_DIR = ".terraform", TF_ENCRYPTION = ""
      TF_CLI_ARGS = "", TF_CLI_ARGS_output = "", TF_LOG = "", TF_LOG_PATH = ""
    }
  }
}
`

const standInState = `{"version":4,"terraform_version":"0.14.0","serial":1,"lineage":"stand-in","outputs":%s}`

// standIn makes a unit that has nothing but these outputs, and returns its directory.
func (e *evaluation) standIn(found outputs) (string, error) {
	dir, err := os.MkdirTemp(e.dir, "dependency")
	if err != nil {
		return "", err
	}
	e.empty[dir] = len(found) == 0
	encoded, err := json.Marshal(found)
	state := fmt.Sprintf(standInState, encoded)
	return dir, errors.Join(err,
		os.WriteFile(filepath.Join(dir, unitFile), []byte(standInConfig), 0o600),
		os.WriteFile(filepath.Join(dir, "main.tf"), nil, 0o600),
		os.WriteFile(filepath.Join(dir, stateFile), []byte(state), 0o600),
	)
}
