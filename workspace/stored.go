package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Stored holds the variables of an HCP Terraform or Terraform Enterprise workspace.
type Stored struct {
	Vars []StoredVar // the strongest first
	// Remote is set if the command would run there. Otherwise every local value outranks Vars.
	Remote bool
}

// A StoredVar is a variable of a workspace or of one of its variable sets.
type StoredVar struct {
	// Name is empty if it stands for any number of variables that cannot be listed.
	Name, Value string
	// HCL is set for an expression, Env for a TF_VAR_ environment variable, and Priority for one of a priority set.
	HCL, Env, Priority bool
	// Sensitive is set if Value is withheld, and Unlisted says why Name is.
	Sensitive bool
	Unlisted  string
}

// localValues says which local sources set a variable.
type localValues struct{ flag, env, file bool }

func localValuesOf(inputs tflang.Inputs, name string) localValues {
	sets := func(file tflang.VarFile) bool { _, ok := file.Values[name]; return ok }
	_, inEnv := inputs.Env[name]
	return localValues{
		flag: slices.ContainsFunc(inputs.Flags, sets), env: inEnv, file: slices.ContainsFunc(inputs.Auto, sets),
	}
}

// A winner is the source whose value a variable gets.
type winner int

const (
	usualValue  winner = iota // by Terraform's local order
	envValue                  // the local TF_VAR_, even over the automatic files
	storedValue               // the workspace's
	noValue                   // the workspace's, which cannot be read
)

// rank decides between local values and the strongest stored one, which may be nil. sendsEnv is set if the CLI
// sends local TF_VAR_ values to a remote run, as it does with a cloud block but not with the remote backend:
// https://developer.hashicorp.com/terraform/cloud-docs/workspaces/variables#precedence
func rank(local localValues, stored *StoredVar, remote, sendsEnv bool) winner {
	unreadable := stored != nil && (stored.Sensitive || stored.Name == "")
	overFiles := stored != nil && remote && !stored.Env
	switch {
	case overFiles && stored.Priority && !unreadable:
		return storedValue
	case local.flag:
		return usualValue
	case local.env && local.file && (remote && sendsEnv || overFiles && unreadable):
		return envValue
	case stored == nil, local.file && !overFiles, local.env && (!remote || sendsEnv || unreadable):
		return usualValue
	case unreadable:
		return noValue
	}
	return storedValue
}

// readStored lays a hosted workspace's variables among the local ones, as one more variable file.
func (c *Config) readStored(root *module) error {
	if c.Backend == nil { // locateState had no need of the saved settings
		if err := c.readSaved(c.declared); err != nil {
			return err
		}
	}
	stored, err := c.opts.Stored(c.declared, c.Workspace)
	if err != nil {
		return err
	}
	values := map[string]cty.Value{}
	var asked []string
	var unlisted string
	for _, name := range sortedKeys(root.variables) {
		s := stored.strongest(name)
		v := root.variables[name]
		v.Secret = v.Secret || s != nil && s.Sensitive
		local := localValuesOf(c.inputs, name)
		switch rank(local, s, stored.Remote, c.declared.Type == "cloud") {
		case usualValue:
		case envValue:
			values[name] = c.inputs.Env[name]
		case storedValue:
			values[name], err = s.parse(v)
			if local.flag {
				c.notef("A priority variable set gives %s its value, and overrides the command line.", name)
			}
		case noValue:
			asked = append(asked, name)
			if s.Unlisted != "" {
				unlisted = s.Unlisted
			}
		}
		if err != nil {
			return err
		}
	}
	if len(asked) > 0 {
		return askFor(asked, unlisted)
	}
	return c.addStored(values)
}

func (s Stored) strongest(name string) *StoredVar {
	if i := slices.IndexFunc(s.Vars, func(v StoredVar) bool { return v.Name == name || v.Name == "" }); i >= 0 {
		return &s.Vars[i]
	}
	return nil
}

func (s *StoredVar) parse(declared *tflang.Variable) (cty.Value, error) {
	source := "the workspace's variable " + s.Name
	switch {
	case s.Env:
		return declared.Parse(s.Value, source)
	case s.HCL:
		return tflang.ParseValue(s.Value+"\n", source) // a heredoc must end with a line
	}
	return cty.StringVal(s.Value), nil
}

func askFor(names []string, unlisted string) error {
	how := fmt.Sprintf("Give each with --var %s=VALUE, --var-file or TF_VAR_%[1]s", names[0])
	if unlisted == "" {
		return fmt.Errorf("these variables are sensitive in the HCP Terraform or Terraform Enterprise workspace, "+
			"so their values cannot be read: %s. %s", strings.Join(names, ", "), how)
	}
	return fmt.Errorf("the HCP Terraform or Terraform Enterprise workspace may set these variables: %s. "+
		"Its values cannot be read: %s. %s. If your runs use no value from there, set TF_FORCE_LOCAL_BACKEND=1",
		strings.Join(names, ", "), unlisted, how)
}

func (c *Config) addStored(values map[string]cty.Value) error {
	if len(values) == 0 {
		return nil
	}
	file, err := tflang.NewVarFile("workspace", values)
	if err != nil {
		return fmt.Errorf("the workspace's variables: %w", err)
	}
	maps.Copy(c.values, values)
	c.addVarFile(file)
	return nil
}
