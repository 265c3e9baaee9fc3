package tflang

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// A Declaration is a named block, such as a module call, with the override files applied.
type Declaration struct {
	Name       string
	Attributes hcl.Attributes
	// Blocks are those that make it up, the overrides last.
	Blocks []*Block
}

// Text is the text of a literal argument, and empty for any other.
func (d Declaration) Text(name string) string { return attributeText(d.Attributes[name]) }

// FileOf returns the file that has the last word on an argument, or nil if none sets it.
func (d Declaration) FileOf(name string) *File {
	for _, b := range slices.Backward(d.Blocks) {
		if b.Attributes()[name] != nil {
			return b.File
		}
	}
	return nil
}

// declarations merges the blocks of a type that has one label. They come in the order in which they are written.
func (m *Module) declarations(blockType string) (list []Declaration) {
	places := map[string]int{}
	for _, b := range m.Blocks(blockType) {
		name := b.Labels[0]
		if _, seen := places[name]; !seen {
			places[name] = len(list)
			list = append(list, Declaration{Name: name, Attributes: hcl.Attributes{}})
		}
		d := &list[places[name]]
		maps.Copy(d.Attributes, b.Attributes())
		d.Blocks = append(d.Blocks, b)
	}
	return list
}

// Calls lists the module calls.
func (m *Module) Calls() []Declaration { return m.declarations("module") }

// Providers lists the provider blocks by local name. Those with aliases are among the Blocks of one Declaration.
func (m *Module) Providers() []Declaration { return m.declarations("provider") }

// Locals returns the local values by name.
func (m *Module) Locals() hcl.Attributes {
	locals := hcl.Attributes{}
	for _, b := range m.Blocks("locals") {
		maps.Copy(locals, b.Attributes())
	}
	return locals
}

var settingLabels = map[string]int{"required_providers": 0, "backend": 1, "cloud": 0, "state_store": 1, "encryption": 0}

// Settings lists the blocks of these types in the terraform blocks, overridden or not.
func (m *Module) Settings(types ...string) (blocks []*Block) {
	for _, b := range m.Blocks("terraform") {
		blocks = append(blocks, b.Nested(settingLabels)...)
	}
	return slices.DeleteFunc(blocks, func(b *Block) bool { return !slices.Contains(types, b.Type) })
}

// CheckSettings reports a terraform block that Terraform would refuse, and of which Settings leaves something out.
func (m *Module) CheckSettings() (first error) {
	for _, b := range m.Blocks("terraform") {
		_, err := b.File.blocksIn(b.Body, settingLabels)
		first = cmp.Or(first, err)
	}
	for _, b := range m.Settings("required_providers") {
		_, diags := b.Body.JustAttributes()
		first = cmp.Or(first, FirstError(diags))
	}
	return first
}

// Backend returns the backend, cloud or state_store block that counts. It is nil if there is none.
func (m *Module) Backend() (backend *Block, err error) {
	for _, b := range m.Settings("backend", "cloud", "state_store") {
		if backend != nil && !b.File.Override {
			return nil, ErrorAt(b.DefRange, "a second backend or cloud block (the first is at %s); remove one",
				backend.DefRange)
		}
		backend = b
	}
	return backend, nil
}

// BackendType is the label of a backend block, "local" for nil, and the type of any other block.
func BackendType(b *Block) string {
	switch {
	case b == nil:
		return "local"
	case b.Type == "backend":
		return b.Labels[0]
	}
	return b.Type
}

// Arguments returns the arguments of this name in the blocks, less those that an override file replaces.
func Arguments(blocks []*Block, name string) (arguments []*hcl.Attribute) {
	for _, b := range blocks {
		argument := b.Attributes()[name]
		if argument == nil {
			continue
		}
		if b.File.Override {
			arguments = nil
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// A RequiredProvider is an entry of required_providers, and where it is written.
type RequiredProvider struct {
	ProviderEntry
	Name  string
	File  *File
	Range hcl.Range
}

// RequiredProviders returns the entries by local name. One in an override file replaces the whole of another.
func (m *Module) RequiredProviders() map[string]RequiredProvider {
	required := map[string]RequiredProvider{}
	for _, b := range m.Settings("required_providers") {
		for name, attribute := range b.Attributes() {
			required[name] = RequiredProvider{ReadProviderEntry(attribute.Expr), name, b.File, attribute.Range}
		}
	}
	return required
}

// Address returns the provider that the entry means.
func (r RequiredProvider) Address(tofu bool) (tfaddr.Provider, error) {
	if r.Source == nil {
		return ProviderSource(r.Name, tofu)
	}
	return ProviderSource(LiteralText(r.Source), tofu)
}
