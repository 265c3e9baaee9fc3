package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const defaultWorkspace = "default"

// Backend says where remote state is kept. Its settings may hold secrets.
type Backend struct {
	Type string // the backend block's label, or "cloud" or "state_store"
	Dir  string // the root module, against which relative paths resolve

	// Settings are the block's. A nested block is a list of objects, and what
	// cannot be worked out without running Terraform is unknown.
	Settings map[string]cty.Value
	// Saved are the settings that init recorded in Dir, -backend-config included.
	// It is nil if Dir was never initialised for this type of backend.
	Saved map[string]cty.Value
	// Selected is the workspace that is selected in Dir.
	Selected string
}

func isHosted(backendType string) bool { return backendType == "cloud" || backendType == "remote" }

// locateState settles the workspace, and either the backend or the local state file.
func (c *Config) locateState() error {
	block := c.root.mod.backend
	selected, _ := tflang.ReadText(filepath.Join(c.dataDir(), "environment")) // absent until one is selected
	b := &Backend{Type: tflang.BackendType(block), Dir: c.Dir}
	b.Selected = cmp.Or(strings.TrimSpace(string(selected)), defaultWorkspace)
	asked := cmp.Or(c.opts.Workspace, c.getenv("TF_WORKSPACE"))
	c.Workspace = cmp.Or(asked, b.Selected)
	c.declared = b
	if block != nil {
		b.Settings = bodyValues(block.Body, c.evalSetting)
	}
	if name := cloudWorkspace(b); name != "" {
		if asked != "" && asked != name {
			return fmt.Errorf("workspace %q was asked for, but the cloud block names %q; "+
				"leave out --workspace and TF_WORKSPACE", asked, name)
		}
		c.Workspace = name
	}
	if url.PathEscape(c.Workspace) != c.Workspace || mention.OnlyDots(c.Workspace) {
		return fmt.Errorf("%q is not a valid workspace name; `terraform workspace list` shows the names", c.Workspace)
	}
	if c.opts.StateFile != "" {
		c.stateFile = c.find(c.opts.StateFile)
		if !disk.Exists(c.stateFile) {
			return fmt.Errorf("there is no state file %s; check --state, or make one with `terraform state pull`",
				c.stateFile)
		}
		return nil
	}
	if c.opts.Seal != nil || c.opts.Stateless {
		return nil
	}
	if err := c.readSaved(b); err != nil {
		return err
	}
	if b.Type != "local" {
		c.Backend = b
		return nil
	}
	return c.locateLocalState(b)
}

// evalSetting follows the CLI: only OpenTofu allows references in a backend block.
func (c *Config) evalSetting(expr hcl.Expression) cty.Value {
	if c.opts.Tofu {
		return c.root.scope.eval(expr)
	}
	return tflang.Literal(expr)
}

// cloudWorkspace returns the one workspace that a cloud block names, if it does.
func cloudWorkspace(b *Backend) (name string) {
	if workspaces, ok := b.Settings["workspaces"]; ok && b.Type == "cloud" {
		eachLeaf(workspaces, nil, func(path []string, value string) {
			if len(path) == 1 && path[0] == "name" {
				name = value
			}
		})
	}
	return name
}

func (c *Config) readSaved(b *Backend) error {
	path := filepath.Join(c.dataDir(), stateName)
	text, err := tflang.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	}
	var file struct {
		Backend struct {
			Type   string
			Config map[string]ctyjson.SimpleJSONValue
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		return fmt.Errorf("cannot read the backend settings in %s (%w); run `terraform init -reconfigure`, "+
			"or pass --state", path, err)
	}
	if saved := file.Backend.Type; saved != b.Type {
		if saved != "" {
			c.notef("The directory was initialised for the %s backend, but the configuration now uses %s, "+
				"and the state was read from there.", saved, b.Type)
		}
		return nil
	}
	b.Saved = map[string]cty.Value{}
	for name, v := range file.Backend.Config {
		if !v.IsNull() {
			b.Saved[name] = v.Value
		}
	}
	return nil
}

func (c *Config) locateLocalState(b *Backend) error {
	paths := map[string]string{"path": stateName, "workspace_dir": stateDirName}
	given, err := c.localBackendConfig()
	if err != nil {
		return err
	}
	for name := range paths {
		value, ok := given[name]
		if !ok {
			value, ok = b.Saved[name]
		}
		if !ok {
			value = b.Settings[name]
		}
		if s, _ := tflang.AsString(value); s != "" {
			paths[name] = s
		} else if !value.IsKnown() {
			return tflang.ErrorAt(c.root.mod.backend.DefRange, "cannot work out the local backend's %s; "+
				"give the state file with --state", name)
		}
	}
	if c.Workspace == defaultWorkspace {
		c.stateFile = disk.Resolve(c.Dir, paths["path"])
		return nil
	}
	dir := filepath.Join(disk.Resolve(c.Dir, paths["workspace_dir"]), c.Workspace)
	if !disk.Exists(dir) {
		return missing{fmt.Errorf("workspace %q does not exist (there is no %s); "+
			"choose one from `terraform workspace list` with --workspace", c.Workspace, dir)}
	}
	c.stateFile = filepath.Join(dir, stateName)
	return nil
}

// A missing error is fs.ErrNotExist in other words.
type missing struct{ error }

func (missing) Is(target error) bool { return target == fs.ErrNotExist }

// localBackendConfig reads Options.BackendConfig, which Terraform ignores if there is no backend block.
func (c *Config) localBackendConfig() (map[string]cty.Value, error) {
	values := map[string]cty.Value{}
	if c.root.mod.backend == nil {
		return values, nil
	}
	for _, item := range c.opts.BackendConfig {
		if name, value, ok := strings.Cut(item, "="); ok {
			values[strings.TrimSpace(name)] = cty.StringVal(value)
			continue
		}
		file, err := tflang.ReadVarFile(c.find(item))
		if err != nil {
			return nil, fmt.Errorf("-backend-config: %w", err)
		}
		maps.Copy(values, file.Values)
	}
	return values, nil
}
