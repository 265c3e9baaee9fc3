// Package workspace reads a Terraform configuration and its state once, and
// stamps out disposable sandboxes in which Terraform can run without init.
//
// [Load] reads and checks the user's directory, [Config.Snapshot] copies what a run
// needs, and [Snapshot.Sandbox] hands out private copies of that. Nothing here
// writes to the user's files, and no link in a sandbox leads to them.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Var is one --var (Assignment, as NAME=VALUE) or one --var-file (File).
type Var struct{ Assignment, File string }

// Options say which configuration to read. A relative file name is looked for
// in the current directory first, then in Dir.
type Options struct {
	Dir       string
	Tofu      bool     // follow OpenTofu's rules: .tofu files and its registry host
	Vars      []Var    // in command-line order
	StateFile string   // stands in for the backend's state
	Workspace string   // default: TF_WORKSPACE, else the one selected in Dir
	Exclude   []string // absolute directories that are never copied

	// Env is laid over this process's environment, unless there is a Seal.
	Env map[string]string

	// BackendConfig holds init's -backend-config values, which Load uses only to find a local backend's state.
	BackendConfig []string
	// Stored reads the variables of the workspace that a cloud block or a remote backend names.
	// Without it, only local values are used.
	Stored func(backend *Backend, workspace string) (Stored, error)

	// Scripts are the shell commands that will run in the sandboxes. The ../ paths that they name are copied too,
	// and a required variable may be left to them.
	Scripts []string
	// SkipUnused lets a snapshot leave out large directories that the configuration has no way to read.
	// It has no effect if there are Scripts, which can read anything, or Tests.
	SkipUnused bool
	// Stateless is for validate and test, which read no state and demand no variable of their caller.
	Stateless bool
	// Tests, if set, is the directory of the test files, relative to Dir. What they call and mention is copied too.
	Tests string

	// Edited holds texts that stand in for configuration files, by path. A path's directory has its links resolved.
	Edited map[string][]byte

	// Scratch is set if Dir is below a directory that has another name in each run. The digest leaves that name out.
	Scratch string

	// Seal is set for a configuration that is not trusted. It has no state but StateFile.
	Seal *Seal
}

// Config is a root module that has been read and checked.
type Config struct {
	Dir             string // absolute, with symbolic links resolved
	Workspace       string
	RequiredVersion version.Constraints // of the root and local modules
	Backend         *Backend            // nil if the state is a local file
	Notes           []string            // sentences for the report

	opts Options
	// copyLinks is set on Windows, where making a link takes rights that few users have.
	copyLinks bool
	bounds    bounds
	modules   map[string]*module // by directory
	root      *call
	declared  *Backend // the backend or cloud block, even if it is not used
	stateFile string   // local state; it need not exist
	lock      tflang.Locks

	values   map[string]cty.Value // what each root variable ends up as
	given    []namedValue         // every value from every source, overridden or not
	inputs   tflang.Inputs        // the local sources
	autoVars []textFile           // variable files that Terraform finds by itself
	varFiles []textFile           // one for each of Options.Vars, and then one for stored values
	envVars  []string             // TF_VAR_ entries of declared variables
}

// Load reads the configuration in opts.Dir and reports bad input. It writes
// nothing and uses no network, except through opts.Stored.
func Load(opts Options) (*Config, error) {
	dir, err := rootDir(opts.Dir)
	if err != nil {
		return nil, err
	}
	c := &Config{Dir: dir, opts: opts, copyLinks: runtime.GOOS == "windows", modules: map[string]*module{}}
	if c.bounds, err = opts.bounds(dir); err != nil {
		return nil, err
	}
	root, err := readModule(dir, opts)
	if err != nil {
		return nil, err
	}
	if len(root.files) == 0 {
		return nil, noConfiguration(dir)
	}
	c.modules[dir] = root
	if isTerragrunt(dir) {
		c.notef("terragrunt.hcl was not read, so its inputs and remote_state were not used. " +
			"Pass them with --var and --state, or use `tfbisect run` in the unit, with terragrunt on PATH.")
	}
	if c.lock, err = tflang.ReadLocks(filepath.Join(dir, lockFileName)); err != nil {
		return nil, err
	}
	if err := c.readVariables(root); err != nil {
		return nil, err
	}
	usesStored := opts.Stored != nil && isHosted(tflang.BackendType(root.backend)) && !opts.Stateless
	if !usesStored {
		if err := c.checkVariables(root); err != nil {
			return nil, err
		}
	}
	if err := c.readTests(root); err != nil {
		return nil, err
	}
	c.root = c.rootCall()
	if err := c.locateState(); err != nil {
		return nil, err
	}
	if usesStored { // only now is it known which workspace to ask
		if err := c.readStored(root); err != nil {
			return nil, err
		}
		if err := c.checkVariables(root); err != nil {
			return nil, err
		}
		c.root = c.rootCall()
	}
	if err := c.root.expand(c.modules, nil); err != nil {
		return nil, err
	}
	for _, m := range c.root.modules() {
		c.RequiredVersion = mergeLimits(c.RequiredVersion, m.requiredVersion...)
	}
	return c, nil
}

// UsesTofu reports whether dir has .tofu files or a lock file that names OpenTofu's registry.
// If it locks nothing, the nearest version file in its repository decides.
func UsesTofu(dir string) bool {
	names, _ := tflang.ConfigFiles(dir, true)
	for _, name := range names {
		if tflang.IsTofuFile(name) {
			return true
		}
	}
	lock, _ := tflang.ReadLocks(filepath.Join(dir, lockFileName)) // Load reports a broken one
	for addr := range lock {
		if addr.Hostname == tflang.TofuHost {
			return true
		}
	}
	return len(lock) == 0 && namesTofuVersion(dir)
}

func namesTofuVersion(dir string) bool {
	dir, _ = filepath.Abs(dir) // if that fails, so does reading the configuration
	var upwards []string
	for at := dir; !slices.Contains(upwards, at); at = filepath.Dir(at) {
		upwards = append(upwards, at)
	}
	top := slices.IndexFunc(upwards, func(at string) bool { return disk.Exists(filepath.Join(at, ".git")) })
	for _, at := range upwards[:max(top, 0)+1] {
		switch {
		case disk.Exists(filepath.Join(at, tflang.TerraformVersionFile)):
			return false
		case disk.Exists(filepath.Join(at, tflang.TofuVersionFile)):
			return true
		}
	}
	return false
}

// StateFile is the path of the local state, which need not exist. It is empty if Backend is set.
func (c *Config) StateFile() string { return c.stateFile }

func (c *Config) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// find resolves a file name from the command line.
func (c *Config) find(name string) string {
	if inDir := disk.Resolve(c.Dir, name); !disk.Exists(name) && disk.Exists(inDir) {
		return inDir
	}
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

// dataDir is where the user's own init keeps its files.
func (c *Config) dataDir() string {
	if dir := c.getenv("TF_DATA_DIR"); dir != "" {
		return disk.Resolve(c.Dir, dir)
	}
	return filepath.Join(c.Dir, dataDirName)
}

func rootDir(name string) (string, error) {
	dir, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no directory %q; give the directory in which you run terraform plan", name)
	case err != nil:
		return "", fmt.Errorf("cannot open the configuration's directory: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("%q is a file; give the directory in which you run terraform plan", name)
	}
	return realPath(dir)
}

func isTerragrunt(dir string) bool {
	names := []string{"terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"}
	return slices.ContainsFunc(names, func(name string) bool { return disk.Exists(filepath.Join(dir, name)) })
}

func noConfiguration(dir string) error {
	switch {
	case isTerragrunt(dir):
		return fmt.Errorf("%s is a Terragrunt directory with no .tf files, "+
			"which only `tfbisect run` and `reduce` can read; "+
			"for this command, have Terragrunt start it in the unit's .terragrunt-cache, which runs init and hooks: "+
			"`terragrunt exec --in-download-dir -- tfbisect ...`", dir)
	case UsesTofu(dir):
		return fmt.Errorf("%s has no .tf files, and only OpenTofu reads .tofu files; install tofu, "+
			"or give its path with --terraform", dir)
	}
	return fmt.Errorf("%s has no .tf files; give the directory in which you run terraform plan", dir)
}
