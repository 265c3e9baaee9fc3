package lab

import (
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// A markedType is a type of block that has a secret attribute.
type markedType struct {
	mode           protodata.Mode
	provider, name string // the name is empty for a provider's own block
	// names are those of all its attributes and blocks.
	names map[string]bool
	marks markTree
	// makes is set if the provider can give a secret attribute its value, and not only the configuration.
	makes bool
}

// A markTree has the names that lead to a secret. Its value is nil for the secret attribute itself.
type markTree map[string]markTree

// markedTypes is all that masking needs of the schemas, which are large.
type markedTypes map[protodata.Mode][]markedType

func markedTypesOf(schemas *tfjson.ProviderSchemas) markedTypes {
	types := markedTypes{}
	for address, provider := range schemas.Schemas {
		if provider == nil {
			continue
		}
		types.add(protodata.Provider, address, map[string]*tfjson.Schema{"": provider.ConfigSchema})
		types.add(protodata.Resource, address, provider.ResourceSchemas)
		types.add(protodata.Data, address, provider.DataSourceSchemas)
		types.add(protodata.Ephemeral, address, provider.EphemeralResourceSchemas)
	}
	return types
}

func (types markedTypes) add(mode protodata.Mode, provider string, schemas map[string]*tfjson.Schema) {
	for name, schema := range schemas {
		if schema == nil || schema.Block == nil {
			continue
		}
		block := schema.Block
		t := markedType{mode: mode, provider: provider, name: name, names: map[string]bool{}}
		t.marks = t.marksOf(block.Attributes, block.NestedBlocks)
		if len(t.marks) == 0 {
			continue
		}
		for _, field := range slices.AppendSeq(slices.Collect(maps.Keys(block.Attributes)), maps.Keys(block.NestedBlocks)) {
			t.names[field] = true
		}
		types[mode] = append(types[mode], t)
	}
}

// marksOf also counts whatever only an ephemeral resource can set, as Terraform never shows that.
func (t *markedType) marksOf(
	attributes map[string]*tfjson.SchemaAttribute, blocks map[string]*tfjson.SchemaBlockType,
) markTree {
	tree := markTree{}
	for name, a := range attributes {
		switch {
		case a == nil:
		case a.Sensitive, a.WriteOnly, t.mode == protodata.Ephemeral && !a.Required && !a.Optional:
			tree[name] = nil
			t.makes = t.makes || a.Computed
		case a.AttributeNestedType != nil:
			tree.addBranch(name, t.marksOf(a.AttributeNestedType.Attributes, nil))
		}
	}
	for name, b := range blocks {
		if b != nil && b.Block != nil {
			tree.addBranch(name, t.marksOf(b.Block.Attributes, b.Block.NestedBlocks))
		}
	}
	return tree
}

func (tree markTree) addBranch(name string, branch markTree) {
	if len(branch) > 0 {
		tree[name] = branch
	}
}

// covers reports whether a path leads to a secret. A later step that it does not know may be a map's key.
func (tree markTree) covers(path []string) bool {
	for i, name := range path {
		branch, known := tree[name]
		switch {
		case known && branch == nil:
			return true
		case known:
			tree = branch
		case i == 0:
			return false
		}
	}
	return false
}

// sensitive returns those of the values that are marked.
func (types markedTypes) sensitive(values []workspace.StateValue) (marked []string) {
	byName := map[string][]markedType{}
	for _, t := range slices.Concat(types[protodata.Provider], types[protodata.Resource], types[protodata.Data]) {
		byName[t.name] = append(byName[t.name], t)
	}
	for _, v := range values {
		if slices.ContainsFunc(byName[v.Type], func(t markedType) bool {
			return v.Data == (t.mode == protodata.Data) && (v.Provider.IsZero() || v.Provider.String() == t.provider) &&
				t.marks.covers(v.Path)
		}) {
			marked = append(marked, v.Value)
		}
	}
	return marked
}

// mayBringSecrets reports whether one of the blocks may give a secret that no input holds. Without types, any may.
func (types markedTypes) mayBringSecrets(addresses []string, applies bool) bool {
	return slices.ContainsFunc(addresses, func(address string) bool {
		mode, name := typeAt(address)
		isIt := func(t markedType) bool { return t.makes && t.name == name }
		return (applies || mode != protodata.Resource) && (types == nil || slices.ContainsFunc(types[mode], isIt))
	})
}

// hasSecret reports whether the block at an address has a secret attribute.
func (types markedTypes) hasSecret(address string) bool {
	mode, name := typeAt(address)
	return slices.ContainsFunc(types[mode], func(t markedType) bool { return t.name == name })
}

// typeAt returns the mode and type in an address. Every provider's own block has the same, with no name.
func typeAt(address string) (mode protodata.Mode, name string) {
	steps := tflang.AddressSteps(address)
	for len(steps) > 2 && steps[0] == "module" {
		steps = steps[2:]
	}
	switch {
	case len(steps) < 2 || steps[0] == "provider":
		return protodata.Provider, ""
	case len(steps) == 2:
		return protodata.Resource, steps[0]
	}
	return protodata.Mode(steps[0]), steps[1]
}

// like returns the types that an object may have. The schemas may be another release's, so two names in three will do.
func (types markedTypes) like(o protodata.Object) (like []markedType) {
	for _, t := range types[o.Mode] {
		shared := 0
		for _, name := range o.Names {
			if t.names[name] {
				shared++
			}
		}
		if 3*shared >= 2*(len(o.Names)+len(t.names)-shared) {
			like = append(like, t)
		}
	}
	return like
}
