package lab

import (
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/workspace"
)

// A markedType is one provider's type of block that has a secret attribute.
type markedType struct {
	provider string
	marks    markTree
}

// A markTree has the names that lead to a secret. Its value is nil for the secret attribute itself.
type markTree map[string]markTree

// markedTypes is all that masking needs of the schemas, which are large.
type markedTypes map[protodata.Block][]markedType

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
		if marks := marksOf(mode, schema.Block.Attributes, schema.Block.NestedBlocks); len(marks) > 0 {
			block := protodata.Block{Mode: mode, Type: name}
			types[block] = append(types[block], markedType{provider, marks})
		}
	}
}

// marksOf also counts whatever only an ephemeral resource can set, as Terraform never shows that.
func marksOf(
	mode protodata.Mode, attributes map[string]*tfjson.SchemaAttribute, blocks map[string]*tfjson.SchemaBlockType,
) markTree {
	tree := markTree{}
	for name, a := range attributes {
		switch {
		case a == nil:
		case a.Sensitive, a.WriteOnly, mode == protodata.Ephemeral && !a.Required && !a.Optional:
			tree[name] = nil
		case a.AttributeNestedType != nil:
			tree.addBranch(name, marksOf(mode, a.AttributeNestedType.Attributes, nil))
		}
	}
	for name, b := range blocks {
		if b != nil && b.Block != nil {
			tree.addBranch(name, marksOf(mode, b.Block.Attributes, b.Block.NestedBlocks))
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

// marks reports whether a path in a block leads to a secret, by any provider's schema.
func (types markedTypes) marks(block protodata.Block, path []string) bool {
	return slices.ContainsFunc(types[block], func(t markedType) bool { return t.marks.covers(path) })
}

// sensitive returns those of the values that are marked.
func (types markedTypes) sensitive(values []workspace.StateValue) (marked []string) {
	for _, v := range values {
		block := protodata.Block{Mode: protodata.Resource, Type: v.Type}
		if v.Data {
			block.Mode = protodata.Data
		} else if v.Type == "" {
			block.Mode = protodata.Provider
		}
		if slices.ContainsFunc(types[block], func(t markedType) bool {
			return (v.Provider.IsZero() || v.Provider.String() == t.provider) && t.marks.covers(v.Path)
		}) {
			marked = append(marked, v.Value)
		}
	}
	return marked
}
