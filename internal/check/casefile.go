package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclparse"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/workspace"
)

// A caseFile is a case's tfbisect.hcl. Paths are relative to the case's folder.
type caseFile struct {
	Provider  string            `hcl:"provider,optional"`
	Apply     bool              `hcl:"apply,optional"`
	Destroy   bool              `hcl:"destroy,optional"`
	Refresh   *bool             `hcl:"refresh,optional"`
	Targets   []string          `hcl:"targets,optional"`
	VarFiles  []string          `hcl:"var_files,optional"`
	Vars      map[string]string `hcl:"vars,optional"`
	State     string            `hcl:"state,optional"`
	Workspace string            `hcl:"workspace,optional"`
	Repeat    int               `hcl:"repeat,optional"`
	Timeout   string            `hcl:"timeout,optional"`
}

// caseFlags adds a case's own options to those that all cases share.
func caseFlags(o spec.Flags, name string) (spec.Flags, error) {
	o.Dir = filepath.Join(o.Dir, name)
	path := filepath.Join(o.Dir, "tfbisect.hcl")
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) || recording.Is(o.Dir) {
		return o, nil
	}
	var c caseFile
	file, diags := hclparse.NewParser().ParseHCLFile(path)
	if !diags.HasErrors() {
		diags = gohcl.DecodeBody(file.Body, nil, &c)
	}
	if diags.HasErrors() {
		return o, diags
	}
	inCase := func(file string) string {
		if file == "" || filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(o.Dir, file)
	}
	o.Provider, o.Repeat = cmp.Or(c.Provider, o.Provider), cmp.Or(c.Repeat, o.Repeat)
	o.Apply, o.Destroy, o.NoRefresh = c.Apply, c.Destroy, c.Refresh != nil && !*c.Refresh
	o.Targets, o.State, o.Workspace = c.Targets, inCase(c.State), c.Workspace
	for _, file := range c.VarFiles {
		o.Vars = append(o.Vars, workspace.Var{File: inCase(file)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		o.Vars = append(o.Vars, workspace.Var{Assignment: name + "=" + c.Vars[name]})
	}
	if c.Timeout != "" {
		var err error
		if o.Timeout, err = time.ParseDuration(c.Timeout); err != nil {
			return o, fmt.Errorf("%s: timeout %q is not a duration such as \"5m\"", path, c.Timeout)
		}
	}
	return o, nil
}
