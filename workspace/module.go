package workspace

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// module is what one folder declares, with its override files applied.
type module struct {
	dir   string
	tofu  bool
	files []textFile // as a sandbox has them
	tests []textFile // the root module's test files, if they were asked for

	requiredVersion []versionLimit
	backend         *hcl.Block // backend, cloud or state_store
	required        map[string]requirement
	configured      map[string][]versionLimit // provider blocks by local name
	resources       map[string]string         // [mode.]type.name to local provider name
	variables       map[string]*variable
	locals          map[string]hcl.Expression
	calls           map[string]hcl.Attributes
	mentions
}

// schema lists the parts of a body that matter here; the rest is left to Terraform.
func schema(attributes []string, labelsByBlock map[string]int) *hcl.BodySchema {
	s := &hcl.BodySchema{}
	for _, name := range attributes {
		s.Attributes = append(s.Attributes, hcl.AttributeSchema{Name: name})
	}
	for name, n := range labelsByBlock {
		s.Blocks = append(s.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: []string{"type", "name"}[2-n:]})
	}
	return s
}

var (
	fileSchema = schema(nil, map[string]int{"terraform": 0, "locals": 0, "provider": 1, "variable": 1, "module": 1,
		"check": 1, "import": 0, "resource": 2, "data": 2, "ephemeral": 2, "action": 2})
	terraformSchema = schema([]string{"required_version"},
		map[string]int{"required_providers": 0, "backend": 1, "cloud": 0, "state_store": 1, "encryption": 0})
	checkSchema    = schema(nil, map[string]int{"data": 2})
	resourceSchema = schema([]string{"provider"}, nil)
	importSchema   = schema([]string{"to"}, nil)
	providerSchema = schema([]string{"version"}, nil)
)

func (o Options) parseFile(path string) (*hcl.File, error) {
	if text, edited := o.Edited[path]; edited {
		file, diags := tflang.Parse(text, path)
		return file, tflang.FirstError(diags)
	}
	return tflang.ParseFile(path)
}

func readModule(dir string, opts Options) (*module, error) {
	names, err := tflang.ConfigFiles(dir, opts.Tofu)
	if err != nil {
		return nil, fmt.Errorf("cannot read a module's directory: %w", err)
	}
	m := &module{
		dir: dir, tofu: opts.Tofu, required: map[string]requirement{}, configured: map[string][]versionLimit{},
		resources: map[string]string{}, variables: map[string]*variable{}, locals: map[string]hcl.Expression{},
		calls: map[string]hcl.Attributes{},
	}
	for _, name := range names {
		file, err := opts.parseFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		content, _, diags := file.Body.PartialContent(fileSchema)
		if err := tflang.FirstError(diags); err != nil {
			return nil, err
		}
		text := bytes.Clone(file.Bytes)
		for _, block := range content.Blocks {
			if err := m.addBlock(block, tflang.IsOverride(name), text); err != nil {
				return nil, err
			}
		}
		m.scanFile(file)
		m.files = append(m.files, textFile{name, text})
	}
	return m, nil
}

func (m *module) addBlock(b *hcl.Block, override bool, text []byte) error {
	switch b.Type {
	case "terraform":
		return m.addSettings(b, override, text)
	case "variable":
		return m.addVariable(b)
	case "provider":
		return m.addProviderBlock(b, override)
	case "locals":
		attrs, _ := b.Body.JustAttributes()
		for name, attr := range attrs {
			m.locals[name] = attr.Expr
		}
	case "module":
		attrs, _ := b.Body.JustAttributes()
		for name, attr := range m.calls[b.Labels[0]] {
			if attrs[name] == nil {
				attrs[name] = attr
			}
		}
		if attrs["source"] == nil {
			return errorAt(b.DefRange, "module %q has no source; add one", b.Labels[0])
		}
		m.calls[b.Labels[0]] = attrs
	case "import":
		m.addImport(b)
	case "check":
		content, _, _ := b.Body.PartialContent(checkSchema)
		for _, data := range content.Blocks {
			m.addResource(data)
		}
	default:
		m.addResource(b)
	}
	return nil
}

func (m *module) addResource(b *hcl.Block) {
	key := strings.TrimPrefix(b.Type+"."+strings.Join(b.Labels, "."), "resource.")
	content, _, _ := b.Body.PartialContent(resourceSchema)
	if attr := content.Attributes["provider"]; attr != nil {
		m.resources[key] = referencedName(attr.Expr)
	}
	if m.resources[key] == "" {
		m.resources[key] = tflang.ImpliedProvider(b.Labels[0])
	}
}

// addImport counts an import's target as a resource, since -generate-config-out needs no block for it.
func (m *module) addImport(b *hcl.Block) {
	content, _, _ := b.Body.PartialContent(importSchema)
	if to := content.Attributes["to"]; to != nil {
		steps, _ := hcl.AbsTraversalForExpr(to.Expr)
		if len(steps) == 2 && steps.RootName() != "module" {
			name, _ := steps[1].(hcl.TraverseAttr)
			m.addResource(&hcl.Block{Type: "resource", Labels: []string{steps.RootName(), name.Name}, Body: b.Body})
		}
	}
}

// addSettings reads a terraform block, and blanks out in text whatever would tie
// a sandbox to the user's state or to one Terraform release.
func (m *module) addSettings(b *hcl.Block, override bool, text []byte) error {
	content, _, diags := b.Body.PartialContent(terraformSchema)
	if err := tflang.FirstError(diags); err != nil {
		return err
	}
	if attr := content.Attributes["required_version"]; attr != nil {
		constraints, err := readConstraints(attr.Expr)
		if err != nil {
			return err
		}
		if override {
			m.requiredVersion = nil
		}
		m.requiredVersion = append(m.requiredVersion, versionLimit{attr.Range, constraints})
		blank(text, attr.NameRange, attr.Range)
	}
	for _, inner := range content.Blocks {
		switch inner.Type {
		case "required_providers":
			if err := m.addRequirements(inner); err != nil {
				return err
			}
			continue
		case "backend", "cloud", "state_store":
			if m.backend != nil && !override {
				return errorAt(inner.DefRange, "a second backend or cloud block (the first is at %s); remove one",
					m.backend.DefRange)
			}
			m.backend = inner
		}
		blank(text, inner.TypeRange, blockRange(b.Body, inner))
	}
	return nil
}

// blank removes a setting and keeps every line number. In JSON it is enough to
// turn the key into "//", which marks a comment.
func blank(text []byte, name, whole hcl.Range) {
	isJSON := tflang.IsJSON(name.Filename)
	if isJSON {
		whole = name
	}
	part := whole.SliceBytes(text)
	for i, c := range part {
		if c != '\n' && c != '\r' {
			part[i] = ' '
		}
	}
	if isJSON {
		copy(part, `"//"`)
	}
}

func readConstraints(expr hcl.Expression) (version.Constraints, error) {
	value, _ := expr.Value(nil)
	text, ok := tflang.AsString(value)
	if ok && strings.TrimSpace(text) == "" {
		return nil, nil
	}
	constraints, err := version.NewConstraint(text)
	if err != nil {
		return nil, errorAt(expr.Range(), `this is not a version constraint; write one like ">= 1.2, < 2.0"`)
	}
	return constraints, nil
}
