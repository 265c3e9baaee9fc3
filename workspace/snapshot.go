package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Tools are the steps of a snapshot that need Terraform or the network.
type Tools struct {
	// GetModules runs `terraform get` in dir, under the user's CLI configuration
	// but without TF_DATA_DIR. It is not called if all modules are local.
	GetModules func(ctx context.Context, dir string) error
	// PullState returns the backend's state, empty if it has none. It is called
	// once, and only if Config.Backend is set.
	PullState func(ctx context.Context) ([]byte, error)
}

// Snapshot is a private copy of all that a run needs. Its methods are safe for
// concurrent use.
type Snapshot struct {
	Providers     []Provider // by address; without the built-in provider
	ResourceCount int        // instances in the state or in the configuration, whichever has more
	UsesCwd       bool       // path.cwd or abspath() appears, so values differ between sandboxes
	RunsPrograms  bool       // an argument or a block may run a program, as a provisioner does
	Digest        string     // changes when any input does
	Notes         []string   // sentences for the report, beyond the Config's

	dir, top   string
	layout     layout
	entries    []entry
	gitDirs    []string // the stand-ins for .git below top
	root       *call
	configured map[tfaddr.Provider]bool
	inState    map[string]tfaddr.Provider
	managed    []string
	settings   string // the inputs that are in no file, bar the versions and the state
	secrets    []string

	mu   sync.Mutex
	idle []*copyOf
	made int
}

// Snapshot copies the configuration, its modules and its state into dir, which
// also holds the sandboxes. On an error it leaves no copy behind.
func (c *Config) Snapshot(ctx context.Context, dir string, tools Tools) (*Snapshot, error) {
	dir, err := privateDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the sandboxes: %w", err)
	}
	s := &Snapshot{dir: dir, top: filepath.Join(dir, "tree")}
	if err := s.fill(ctx, c, tools); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// privateDir makes a new owner-only directory in parent and returns its real path.
func privateDir(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	if parent, err = realPath(parent); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// Close removes the snapshot and all its sandboxes, copies of the state included.
func (s *Snapshot) Close() error { return disk.RemoveAll(s.dir) }

// Resources lists the managed resource instances in the state.
func (s *Snapshot) Resources() []string { return slices.Clone(s.managed) }

func (s *Snapshot) fill(ctx context.Context, c *Config, tools Tools) error {
	t := c.newTree(s)
	if c.opts.Seal != nil && c.opts.Seal.CopyAll {
		if err := t.add(c.bounds[0]); err != nil {
			return err
		}
	}
	if c.opts.SkipUnused && len(c.opts.Scripts) == 0 && c.opts.Tests == "" && c.opts.Seal == nil {
		t.holdBack(c.root.modules())
	}
	if err := c.copyModules(ctx, t, c.root); err != nil {
		return err
	}
	root, fetched, err := c.fetchModules(ctx, t, tools)
	if err != nil {
		return err
	}
	s.root = root
	if root != c.root {
		if err := c.copyModules(ctx, t, root); err != nil {
			return err
		}
	}
	if s.layout, err = c.layoutIn(t); err != nil {
		return err
	}
	state, err := c.copyState(ctx, s.layout.under(s.top).State, tools)
	if err != nil {
		return err
	}
	if err := s.addReachable(ctx, c, t); err != nil {
		return err
	}
	if err := s.writeSettings(c, t, fetched); err != nil {
		return fmt.Errorf("cannot prepare the copy of the configuration: %w", err)
	}
	if err := s.findProviders(state, c.lock); err != nil {
		return err
	}
	s.describe(c, t, state)

	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %t %q %x\n", c.Workspace, c.envVars, c.opts.Tofu,
		digestConstraints(c.RequiredVersion), state.digest)
	for _, p := range s.Providers {
		_, _ = fmt.Fprintln(hash, p.Addr, p.Locked)
	}
	err = s.listEntries(ctx, hash, c.opts.Scratch)
	s.Digest = hex.EncodeToString(hash.Sum(nil))
	return err
}

// digestConstraints writes required_version as saved runs have it, without those that go-version calls equal
// to an earlier one.
func digestConstraints(constraints version.Constraints) string {
	var distinct version.Constraints
	for _, c := range constraints {
		if !slices.ContainsFunc(distinct, c.Equals) {
			distinct = append(distinct, c)
		}
	}
	return distinct.String()
}

func (c *Config) newTree(s *Snapshot) *tree {
	t := newTree(s.top)
	t.root = c.Dir
	t.bounds = c.bounds
	t.copyLinks = c.copyLinks
	for _, dir := range append([]string{s.dir, filepath.Dir(s.dir)}, c.opts.Exclude...) {
		if dir, err := realPath(dir); err == nil && !disk.Within(dir, c.Dir) {
			t.exclude = append(t.exclude, dir)
			t.omit[dir] = true
		}
	}
	workspaces, _ := tflang.AsString(c.declared.Settings["workspace_dir"])
	state, _ := tflang.AsString(c.declared.Settings["path"])
	for _, name := range []string{lockFileName, stateName, stateDirName, c.dataDir(), c.stateFile} {
		t.omit[realName(disk.Resolve(c.Dir, name))] = true
	}
	if c.declared.Type == "local" {
		t.omit[realName(disk.Resolve(c.Dir, workspaces))] = true
		t.omit[realName(disk.Resolve(c.Dir, state))] = true
	}
	delete(t.omit, c.Dir) // from a name that was not set
	return t
}

// copyModules copies the modules that have been read and the paths that they
// and the variables mention, then writes their files as a sandbox needs them.
func (c *Config) copyModules(ctx context.Context, t *tree, root *call) error {
	modules := root.modules()
	for _, m := range modules {
		if err := t.add(m.dir); err != nil {
			return err
		}
		dir := m.dir
		if disk.Within(t.top, dir) {
			dir = ""
		}
		for _, s := range m.Paths {
			if err := t.addMentioned(s, c.Dir, dir); err != nil {
				return err
			}
		}
	}
	if err := c.addVariablePaths(t, modules); err != nil {
		return err
	}
	for _, script := range c.opts.Scripts {
		if err := t.addMentioned(script, c.Dir, c.Dir); err != nil {
			return err
		}
	}
	if err := t.flush(ctx); err != nil {
		return err
	}
	for _, m := range modules {
		if err := rewrite(t.place(m.dir), m.files); err != nil {
			return err
		}
	}
	return rewrite(t.place(c.Dir), c.autoVars)
}

// addVariablePaths tries a value from each local module, as any may put path.module before it.
func (c *Config) addVariablePaths(t *tree, modules []*module) (err error) {
	for _, name := range sortedKeys(c.root.mod.variables) {
		eachLeaf(c.values[name], nil, func(_ []string, value string) {
			for _, m := range modules {
				if err == nil && mention.MayNameMore(value) && !disk.Within(t.top, m.dir) {
					err = t.addMentioned(value, c.Dir, m.dir)
				}
			}
		})
	}
	return err
}

// rewrite replaces those of the files in dir that differ.
func rewrite(dir string, files []textFile) error {
	for _, file := range files {
		path := filepath.Join(dir, file.name)
		info, err := os.Lstat(path)
		if err == nil && info.Mode().IsRegular() {
			if old, _ := os.ReadFile(path); bytes.Equal(old, file.text) {
				continue
			}
		}
		if err := disk.WritePrivate(path, file.text); err != nil {
			return fmt.Errorf("cannot copy the configuration: %w", err)
		}
	}
	return nil
}

// layoutIn places the root module and its state.
func (c *Config) layoutIn(t *tree) (layout, error) {
	dir, err := filepath.Rel(t.top, t.place(c.Dir))
	if c.Workspace == defaultWorkspace {
		return layout{dir: dir, state: filepath.Join(dir, stateName)}, err
	}
	return layout{dir: dir, state: filepath.Join(dir, stateDirName, c.Workspace, stateName)}, err
}

// addReachable adds what is copied only if a run may read it: bulky directories, and a stand-in for .git.
func (s *Snapshot) addReachable(ctx context.Context, c *Config, t *tree) (err error) {
	own := slices.DeleteFunc(s.root.modules(), func(m *module) bool { return disk.Within(t.top, m.dir) })
	r := c.reachOf(s.root)
	if r.Programs {
		r.AddNamedFiles(t.dataFiles(), nil)
	}
	usesGit := mayUseGit(r)
	// A link in a held directory must not bring the user's file over the state's copy.
	state, err := filepath.Rel(s.layout.dir, s.layout.state)
	if err != nil {
		return err
	}
	t.seen[filepath.Join(c.Dir, state)] = true
	if err := t.addHeld(ctx, r, own, s.layout.under(s.top).State, c.opts.Env); err != nil {
		return err
	}
	if !usesGit && !r.Programs || c.opts.Seal != nil {
		return nil
	}
	if s.gitDirs, err = t.addRepositories(own); err != nil {
		return fmt.Errorf("cannot copy the references of the Git repository: %w", err)
	}
	if usesGit && len(s.gitDirs) > 0 {
		s.Notes = append(s.Notes, gitNote)
	}
	return nil
}

// writeSettings writes what init and the command line would have supplied.
func (s *Snapshot) writeSettings(c *Config, t *tree, fetched recordsByKey) error {
	rootDir := t.place(c.Dir)
	var records []tflang.ModuleRecord
	for _, n := range s.root.all() {
		r := tflang.ModuleRecord{Key: n.key, Source: n.source}
		if !n.isLocal() && n.parent != nil {
			r = fetched[n.key]
		}
		r.Dir = n.mod.dir
		records = append(records, r)
	}
	errs := []error{
		t.writeRecords(rootDir, records),
		disk.WritePrivate(filepath.Join(rootDir, dataDirName, "environment"), []byte(c.Workspace)),
		// A link or a string may have brought these in after all.
		disk.RemoveAll(filepath.Join(rootDir, lockFileName)),
		disk.RemoveAll(filepath.Join(rootDir, dataDirName, stateName)),
	}
	for _, file := range c.varFiles {
		name := filepath.Join(".variables", file.name)
		s.layout.varFiles = append(s.layout.varFiles, name)
		errs = append(errs, disk.WritePrivate(filepath.Join(s.top, name), file.text))
	}
	return errors.Join(errs...)
}

func (s *Snapshot) describe(c *Config, t *tree, state *stateSummary) {
	for _, n := range s.root.all() {
		s.UsesCwd = s.UsesCwd || n.mod.UsesCwd
		s.RunsPrograms = s.RunsPrograms || n.mod.Programs
	}
	s.ResourceCount = s.root.size(state.instances)
	s.managed = state.managed
	s.settings = fmt.Sprintf("%q %q", c.Workspace, c.envVars)
	state.secrets.addConfiguration(s.root)
	s.secrets = sortedKeys(state.secrets.values)
	if c.Backend != nil && len(state.resources) == 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("The %s backend holds no resources for workspace %s, "+
			"so the runs started from an empty state.", c.Backend.Type, c.Workspace))
	}
	s.Notes = append(s.Notes, t.notesOnMissing()...)
}
