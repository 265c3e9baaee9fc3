// Package recording reads and writes the file that holds one recorded Terraform
// command: a zip of a manifest, the configuration, the state and the providers' calls.
//
// A recording may be a stranger's, so reading one trusts nothing in it.
package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

// Format is the version of the layout. It rises only with a change that an older reader would get wrong.
const Format = 1

// Extension ends the name of a recording, by convention.
const Extension = ".tfrec"

// Names in the zip.
const (
	manifestName = "manifest.json"
	callsName    = "calls.har"
	stateName    = "terraform.tfstate"
	filesDir     = "files"
)

// A Manifest says what was recorded.
type Manifest struct {
	Format int    `json:"format_version"`
	Tool   string `json:"tfbisect_version"`

	Command string   `json:"command"` // plan or apply
	Options []string `json:"options"`
	// Failed is set if the command ended in an error, or was cancelled.
	Failed bool `json:"failed"`
	// SavedPlan is the SHA-256 of the file that a plan wrote, by which its apply finds this recording.
	SavedPlan string `json:"saved_plan,omitempty"`

	CLI       CLI        `json:"cli"`
	Providers []Provider `json:"providers"`

	// Dir is the root module, and VarFiles are the command's variables in their order. All lie in files/.
	Dir       string   `json:"directory"`
	VarFiles  []string `json:"variable_files,omitempty"`
	Workspace string   `json:"workspace"`
	// Variables are the values that TF_VAR_ gave, by the variable's name.
	Variables map[string]string `json:"variables,omitempty"`

	// Settings are the providers' environment variables that are no secret, and Credentials the names of the rest.
	Settings    map[string]string `json:"settings,omitempty"`
	Credentials []string          `json:"credentials,omitempty"`
	// AWSProfiles gives the region, if any, of each profile that the configuration names.
	AWSProfiles map[string]string `json:"aws_profiles,omitempty"`
	// AzureLogin is set if Azure's providers got their token from az or a managed identity.
	AzureLogin *har.AzureLogin `json:"azure_login,omitempty"`

	// Named are the types that `record --provider` gave, which a saved plan's apply takes over.
	Named []string `json:"named_providers,omitempty"`
	// Gaps say which calls could not be recorded.
	Gaps    []string `json:"gaps,omitempty"`
	Reduced bool     `json:"reduced,omitempty"`
}

// CLI is the Terraform or OpenTofu that ran.
type CLI struct {
	Tofu    bool   `json:"opentofu"`
	Version string `json:"version"`
}

// A Provider is one that the command used.
type Provider struct {
	Address string `json:"address"`
	Version string `json:"version,omitempty"` // empty if the lock file had none
}

// Terraform returns the recorded command.
func (m Manifest) Terraform() (tfcmd.Command, error) {
	c, err := tfcmd.Parse(append([]string{m.Command}, m.Options...))
	if err == nil {
		err = c.CheckRepeatable()
	}
	if err == nil && (c.State != "" || len(c.Vars) > 0) {
		err = errors.New("its options name a file or a variable")
	}
	return c, err
}

// Check refuses a manifest that could lead outside the recording.
func (m Manifest) Check() error {
	if _, err := m.Terraform(); err != nil {
		return fmt.Errorf("its command cannot be run: %w", err)
	}
	for _, path := range append([]string{m.Dir}, m.VarFiles...) {
		if !isInside(path) {
			return fmt.Errorf("its manifest names %.100q, which leads outside it", path)
		}
	}
	if _, err := version.NewVersion(m.CLI.Version); err != nil {
		return fmt.Errorf("its CLI has the version %.100q", m.CLI.Version)
	}
	for _, p := range m.Providers {
		if address, err := tfaddr.ParseProviderSource(p.Address); err != nil || !address.HasKnownNamespace() {
			return fmt.Errorf("a provider has the address %.100q", p.Address)
		}
		if _, err := version.NewVersion(p.Version); err != nil && p.Version != "" {
			return fmt.Errorf("a provider has the version %.100q", p.Version)
		}
	}
	return nil
}

// isInside reports whether a name with forward slashes stays below the directory that it is joined to.
func isInside(name string) bool {
	return fs.ValidPath(name) && filepath.IsLocal(filepath.FromSlash(name)) && !strings.ContainsRune(name, 0)
}

// providerTypes lists the last parts of the providers' addresses.
func (m Manifest) providerTypes() []string {
	var types []string
	for _, p := range m.Providers {
		types = append(types, p.Address[strings.LastIndexByte(p.Address, '/')+1:])
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// LockFile pins the providers as they were. The manifest has been checked, so nothing needs escaping.
func (m Manifest) LockFile() string {
	var text strings.Builder
	for _, p := range m.Providers {
		if p.Version != "" {
			fmt.Fprintf(&text, "provider %q {\n  version = %q\n}\n", p.Address, p.Version)
		}
	}
	return text.String()
}

// SetProviders lists a snapshot's providers.
func (m *Manifest) SetProviders(providers []workspace.Provider) {
	m.Providers = []Provider{}
	for _, p := range providers {
		listed := Provider{Address: p.Addr.String()}
		if p.Locked != nil {
			listed.Version = p.Locked.String()
		}
		m.Providers = append(m.Providers, listed)
	}
}

// SetPaths says where things are in a sandbox that is to become the recording's files.
func (m *Manifest) SetPaths(sandbox *workspace.Sandbox) error {
	var paths []string
	for _, path := range append([]string{sandbox.Dir}, sandbox.VarFiles...) {
		relative, err := filepath.Rel(sandbox.Root, path)
		if err != nil {
			return err
		}
		paths = append(paths, filepath.ToSlash(relative))
	}
	m.Dir = paths[0]
	m.VarFiles = paths[1:]
	return nil
}
