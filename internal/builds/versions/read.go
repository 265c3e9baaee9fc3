// Package versions reads which versions of its dependencies a configuration names, in the work tree or in a commit.
package versions

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Declared is what a configuration's files say of its dependencies.
type Declared struct {
	// Locks is nil if there is no lock file.
	Locks tflang.Locks
	// Required holds the constraints of the user's own modules.
	Required map[tfaddr.Provider]version.Constraints
	Modules  []module.Call
	// CLI is nil if no version file names a release of Terraform.
	CLI *File
	// Empty is set if there is no configuration there at all.
	Empty bool
}

// Equal reports whether two sets of files say the same of every version.
func (n Declared) Equal(other Declared) bool { return slices.Equal(n.lines(), other.lines()) }

func (n Declared) lines() (all []string) {
	for provider := range n.Locks {
		all = append(all, fmt.Sprintln("locked", provider, n.Locks.Version(provider)))
	}
	for provider, constraints := range n.Required {
		all = append(all, fmt.Sprintln("required", provider, constraints))
	}
	for _, call := range n.Modules {
		all = append(all, fmt.Sprintln(call.Address, call.Source, call.Constraint))
	}
	if n.CLI != nil {
		all = append(all, n.CLI.Version.String())
	}
	return slices.Sorted(slices.Values(all))
}

// A File is a place that names Terraform's version.
type File struct {
	Version *version.Version
	Path    string // relative to the root module, with slashes
	Line    int
}

// A Tree holds a configuration's files.
type Tree interface {
	// Dir returns a real directory with the files of one that is given relative to the root module.
	Dir(ctx context.Context, relative string) (string, error)
	// Depth is how many directories above the root module belong to the tree.
	Depth() int
}

// Read reads the root module and the local modules that it calls.
func Read(ctx context.Context, tree Tree, tofu bool) (Declared, error) {
	r := reader{tree: tree, tofu: tofu, seen: map[string]bool{}}
	r.Required = map[tfaddr.Provider]version.Constraints{}
	root, err := tree.Dir(ctx, ".")
	if err != nil {
		return Declared{}, err
	}
	if r.Locks, err = tflang.ReadLocks(filepath.Join(root, tflang.LockFileName)); err != nil {
		return Declared{}, err
	}
	if r.CLI, err = readCLI(ctx, tree); err != nil {
		return Declared{}, err
	}
	err = r.readModule(ctx, ".", "")
	return r.Declared, err
}

type reader struct {
	Declared
	tree Tree
	tofu bool
	// seen holds the directories read. A module that is called twice has its calls counted once,
	// as one edit changes both.
	seen map[string]bool
}

var (
	fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"}, {Type: "module", LabelNames: []string{"name"}},
	}}
	terraformSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "required_providers"}}}
	callSchema      = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "source"}, {Name: "version"}}}
)

func (r *reader) readModule(ctx context.Context, relative, address string) error {
	if r.seen[relative] {
		return nil
	}
	r.seen[relative] = true
	calls, err := r.readFiles(ctx, relative, address)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if local, isLocal := tflang.LocalSource(call.Source); isLocal {
			err = errors.Join(err, r.readModule(ctx, path.Join(relative, local), call.Address))
		} else if call.Source != "" {
			r.Modules = append(r.Modules, *call)
		}
	}
	return err
}

// readFiles notes a module's provider constraints, and returns its calls with their overrides applied.
func (r *reader) readFiles(ctx context.Context, relative, address string) (calls []*module.Call, err error) {
	dir, err := r.tree.Dir(ctx, relative)
	if err != nil {
		return nil, err
	}
	names, err := tflang.ConfigFiles(dir, r.tofu)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.Empty = r.Empty || address == "" && len(names) == 0
	byName := map[string]*module.Call{}
	for _, name := range names {
		file, err := tflang.ParseFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		content, _, _ := file.Body.PartialContent(fileSchema)
		for _, block := range content.Blocks {
			if block.Type == "terraform" {
				r.readRequirements(block)
				continue
			}
			label := block.Labels[0]
			if byName[label] == nil {
				byName[label] = &module.Call{Name: label, Address: tflang.InModule(address, "module."+label)}
				calls = append(calls, byName[label])
			}
			readCall(byName[label], block, path.Join(relative, name), file.Bytes)
		}
	}
	return calls, nil
}

func readCall(call *module.Call, block *hcl.Block, file string, text []byte) {
	namedBy := func(a *hcl.Attribute) {
		call.File = file
		call.Line = a.Range.Start.Line
		call.Text = text
		call.Span = a.Expr.Range()
	}
	content, _, _ := block.Body.PartialContent(callSchema)
	if source := content.Attributes["source"]; source != nil {
		call.Source = tflang.LiteralText(source.Expr)
		if call.Constraint == "" {
			namedBy(source)
		}
	}
	if constraint := content.Attributes["version"]; constraint != nil {
		call.Constraint = tflang.LiteralText(constraint.Expr)
		namedBy(constraint)
	}
}

func (r *reader) readRequirements(terraform *hcl.Block) {
	content, _, _ := terraform.Body.PartialContent(terraformSchema)
	for _, block := range content.Blocks {
		attributes, _ := block.Body.JustAttributes()
		for source, attribute := range attributes {
			entry := tflang.ReadProviderEntry(attribute.Expr)
			if entry.Source != nil {
				source = tflang.LiteralText(entry.Source)
			}
			provider, err := tflang.ProviderSource(source, r.tofu)
			if err != nil || entry.Version == nil {
				continue
			}
			if written, err := version.NewConstraint(tflang.LiteralText(entry.Version)); err == nil {
				constraints := tflang.ProviderConstraints(written)
				r.Required[provider] = tflang.MergeConstraints(r.Required[provider], constraints)
			}
		}
	}
}

// The files by which version managers choose a Terraform.
const (
	terraformVersionFile = ".terraform-version"
	toolVersionsFile     = ".tool-versions"
)

// readCLI finds the nearest version file that speaks of Terraform. It returns nil
// if there is none, or if that names no one release, as "latest" does not.
func readCLI(ctx context.Context, tree Tree) (*File, error) {
	for up := range tree.Depth() + 1 {
		relative := path.Clean(strings.Repeat("../", up))
		dir, err := tree.Dir(ctx, relative)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{terraformVersionFile, toolVersionsFile} {
			text, _ := tflang.ReadText(filepath.Join(dir, name)) // most directories have neither
			word, line := versionIn(name, string(text))
			if line == 0 {
				continue
			}
			if v, err := version.NewSemver(word); err == nil {
				return &File{Version: v, Path: path.Join(relative, name), Line: line}, nil
			}
			return nil, nil
		}
	}
	return nil, nil
}

// versionIn returns what a version file gives for Terraform, and on which line. That is 0 if it gives nothing.
func versionIn(name, text string) (word string, line int) {
	for i, content := range strings.Split(text, "\n") {
		content, _, _ = strings.Cut(content, "#")
		switch fields := strings.Fields(content); {
		case name == terraformVersionFile && len(fields) > 0:
			return fields[0], i + 1
		case name == toolVersionsFile && len(fields) > 1 && fields[0] == "terraform":
			return fields[1], i + 1
		}
	}
	return "", 0
}
