package tflang

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// An Outline is what the files of one module declare, as far as that shows without evaluating anything.
type Outline struct {
	// Files are the base names of its configuration files, without the override files.
	Files []string
	// Sources holds what required_providers gives for each local name, or "" where it gives no source.
	Sources map[string]string
	// Providers are the local names that it declares, or that its blocks and function calls use, sorted.
	Providers []string
	// WithFunctions are those whose functions it calls, which Terraform allows only if they are declared.
	WithFunctions []string
	// Calls are the sources of the modules that it calls.
	Calls []string
	// Clashes is set if two files declare the same thing, which Terraform refuses.
	Clashes bool
	// RunsCommands is set if it has a provisioner or an action, which only an apply runs.
	RunsCommands bool
}

var (
	oneLabel, twoLabels = []string{"name"}, []string{"type", "name"}

	outlineSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"}, {Type: "removed"},
		{Type: "provider", LabelNames: oneLabel}, {Type: "module", LabelNames: oneLabel},
		{Type: "variable", LabelNames: oneLabel}, {Type: "output", LabelNames: oneLabel},
		{Type: "resource", LabelNames: twoLabels}, {Type: "data", LabelNames: twoLabels},
		{Type: "ephemeral", LabelNames: twoLabels}, {Type: "action", LabelNames: twoLabels},
	}}
	outlineInnerSchema = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "source"}, {Name: "alias"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "required_providers"}, {Type: "provisioner", LabelNames: oneLabel}},
	}
	providerFunction = lazyregexp.New(`\bprovider::([\w-]+)::\w+\s*\(`)
)

// ReadOutline reads the module in dir, or if any are named, only those of its files.
func ReadOutline(dir string, only ...string) (Outline, error) {
	names, err := fileNames(dir)
	if err != nil {
		return Outline{}, err
	}
	o := Outline{Sources: map[string]string{}}
	declaredIn := map[string]string{}
	for _, name := range names {
		if !IsConfigFile(name) || len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		file, err := ParseFile(filepath.Join(dir, name))
		if err != nil {
			return Outline{}, err
		}
		content, _, diags := file.Body.PartialContent(outlineSchema)
		if err := FirstError(diags); err != nil {
			return Outline{}, err
		}
		var declared []string
		for _, block := range content.Blocks {
			declared = append(declared, o.add(block)...)
		}
		for _, call := range providerFunction.FindAllSubmatch(file.Bytes, -1) {
			o.Providers = append(o.Providers, string(call[1]))
			o.WithFunctions = append(o.WithFunctions, string(call[1]))
		}
		// An override file, and the .tofu twin of a .tf file, are there to declare things again.
		if IsOverride(name) || IsTofuFile(name) && slices.Contains(names, strings.Replace(name, ".tofu", ".tf", 1)) {
			continue
		}
		o.Files = append(o.Files, name)
		for _, key := range declared {
			o.Clashes = o.Clashes || declaredIn[key] != "" && declaredIn[key] != name
			declaredIn[key] = name
		}
	}
	slices.Sort(o.Providers)
	o.Providers = slices.Compact(o.Providers)
	return o, nil
}

// add takes in a block, and returns a key for each thing in it that a module may declare only once.
func (o *Outline) add(block *hcl.Block) (declared []string) {
	content, _, _ := block.Body.PartialContent(outlineInnerSchema) // Terraform reports what is wrong in there
	text := func(attribute string) string {
		if found := content.Attributes[attribute]; found != nil {
			return LiteralText(found.Expr)
		}
		return ""
	}
	key := block.Type + "." + strings.Join(block.Labels, ".")
	o.RunsCommands = o.RunsCommands || block.Type == "action" || len(content.Blocks.OfType("provisioner")) > 0
	switch block.Type {
	case "terraform":
		for _, required := range content.Blocks.OfType("required_providers") {
			o.addRequirements(required)
			declared = append(declared, required.Type)
		}
		return declared
	case "removed":
		return nil
	case "provider":
		o.Providers = append(o.Providers, block.Labels[0])
		key = key + "." + text("alias")
	case "module":
		o.Calls = append(o.Calls, text("source"))
	case "resource", "data", "ephemeral", "action":
		o.Providers = append(o.Providers, ImpliedProvider(block.Labels[0]))
	}
	return []string{key}
}

func (o *Outline) addRequirements(block *hcl.Block) {
	attributes, _ := block.Body.JustAttributes()
	for name, attribute := range attributes {
		o.Providers = append(o.Providers, name)
		o.Sources[name] = ""
		if source := ReadProviderEntry(attribute.Expr).Source; source != nil {
			o.Sources[name] = LiteralText(source)
		}
	}
}

// MayRunCommands reports whether applying the module in dir may run a provisioner or an action. It says yes
// if it cannot tell, as for a module that has to be downloaded.
func MayRunCommands(dir string) bool {
	seen := map[string]bool{}
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		dir, err := filepath.EvalSymlinks(pending[0])
		if err != nil {
			return true
		}
		if seen[dir] {
			continue
		}
		seen[dir] = true
		o, err := ReadOutline(dir)
		if err != nil || o.RunsCommands || len(o.Files) == 0 {
			return true
		}
		for _, source := range o.Calls {
			path, local := LocalSource(source)
			if !local {
				return true
			}
			pending = append(pending, filepath.Join(dir, filepath.FromSlash(path)))
		}
	}
	return false
}
