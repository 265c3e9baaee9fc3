package cliconfig

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Kind is the name of a block inside provider_installation.
type Kind string

// The installation methods that Terraform and OpenTofu know.
const (
	Direct           Kind = "direct"
	FilesystemMirror Kind = "filesystem_mirror"
	NetworkMirror    Kind = "network_mirror"
	OCIMirror        Kind = "oci_mirror"
)

// Method is one way to install providers.
type Method struct {
	Kind     Kind
	Location string // a mirror's path or URL

	include, exclude []pattern
}

// Matches reports whether the method's include and exclude lists admit p.
func (m Method) Matches(p tfaddr.Provider) bool {
	matches := func(pat pattern) bool { return pat.matches(p) }
	return (len(m.include) == 0 || slices.ContainsFunc(m.include, matches)) && !slices.ContainsFunc(m.exclude, matches)
}

// pattern is a host, a namespace and a type, each of which may be "*".
type pattern [3]string

func (pat pattern) matches(p tfaddr.Provider) bool {
	for i, part := range []string{p.Hostname.String(), p.Namespace, p.Type} {
		if pat[i] != "*" && !strings.EqualFold(pat[i], part) {
			return false
		}
	}
	return true
}

func (c *Config) patterns(texts []string) ([]pattern, error) {
	var patterns []pattern
	for _, text := range texts {
		parts := strings.Split(text, "/")
		if len(parts) == 2 {
			parts = slices.Insert(parts, 0, c.defaultHost().String())
		}
		if len(parts) != 3 {
			return nil, fmt.Errorf("the pattern %q is not of the form [HOST/]NAMESPACE/TYPE", text)
		}
		if host, err := svchost.ForComparison(parts[0]); err == nil {
			parts[0] = host.String()
		}
		patterns = append(patterns, pattern(parts))
	}
	return patterns, nil
}

func (c *Config) readInstallation(root *ast.ObjectList) error {
	for _, block := range root.Filter("provider_installation").Items {
		// In JSON, the parser folds each method's name into the keys of the block around it.
		items := []*ast.ObjectItem{block}
		if len(block.Keys) == 0 {
			body, ok := block.Val.(*ast.ObjectType)
			if !ok {
				return fmt.Errorf("provider_installation at line %d is not a block", block.Val.Pos().Line)
			}
			items = body.List.Items
		}
		for _, item := range items {
			name, _ := item.Keys[0].Token.Value().(string)
			if err := c.readMethod(Kind(name), item.Val); err != nil {
				return fmt.Errorf("%q in provider_installation: %w", name, err)
			}
		}
	}
	return nil
}

func (c *Config) readMethod(kind Kind, node ast.Node) error {
	if kind == "dev_overrides" {
		return c.readDevOverrides(node)
	}
	if !slices.Contains([]Kind{Direct, FilesystemMirror, NetworkMirror, OCIMirror}, kind) {
		return errors.New("unknown installation method")
	}
	var body struct {
		Path    string   `hcl:"path"`
		URL     string   `hcl:"url"`
		Include []string `hcl:"include"`
		Exclude []string `hcl:"exclude"`
	}
	err := hcl.DecodeObject(&body, node)
	if err != nil {
		return err
	}
	m := Method{Kind: kind, Location: cmp.Or(body.Path, body.URL)}
	if m.Location == "" && (kind == FilesystemMirror || kind == NetworkMirror) {
		return errors.New("its path or url is missing")
	}
	if m.include, err = c.patterns(body.Include); err != nil {
		return err
	}
	if m.exclude, err = c.patterns(body.Exclude); err != nil {
		return err
	}
	c.Methods = append(c.Methods, m)
	return nil
}

func (c *Config) readDevOverrides(node ast.Node) error {
	var dirs map[string]string
	if err := hcl.DecodeObject(&dirs, node); err != nil {
		return err
	}
	for source, dir := range dirs {
		p, err := tflang.ProviderSource(source, c.Tofu)
		if err != nil {
			return err
		}
		c.DevOverrides[p] = filepath.Clean(dir)
	}
	return nil
}
