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

// A secrecy says which attributes of a kind of block count as secret.
type secrecy func(protodata.Mode, *tfjson.SchemaAttribute) bool

func isMarked(_ protodata.Mode, a *tfjson.SchemaAttribute) bool { return a.Sensitive || a.WriteOnly }

// isNeverShown also counts whatever only an ephemeral resource can set, though some of that is no secret.
func isNeverShown(mode protodata.Mode, a *tfjson.SchemaAttribute) bool {
	return isMarked(mode, a) || mode == protodata.Ephemeral && !a.Required && !a.Optional
}

func markedTypesOf(schemas *tfjson.ProviderSchemas, isSecret secrecy) markedTypes {
	types := markedTypes{}
	for address, provider := range schemas.Schemas {
		if provider == nil {
			continue
		}
		types.add(protodata.Provider, address, map[string]*tfjson.Schema{"": provider.ConfigSchema}, isSecret)
		types.add(protodata.Resource, address, provider.ResourceSchemas, isSecret)
		types.add(protodata.Data, address, provider.DataSourceSchemas, isSecret)
		types.add(protodata.Ephemeral, address, provider.EphemeralResourceSchemas, isSecret)
	}
	return types
}

func (types markedTypes) add(mode protodata.Mode, provider string, all map[string]*tfjson.Schema, isSecret secrecy) {
	for name, schema := range all {
		if schema == nil || schema.Block == nil {
			continue
		}
		if marks := isSecret.marksOf(mode, schema.Block.Attributes, schema.Block.NestedBlocks); len(marks) > 0 {
			block := protodata.Block{Mode: mode, Type: name}
			types[block] = append(types[block], markedType{provider, marks})
		}
	}
}

func (isSecret secrecy) marksOf(
	mode protodata.Mode, attributes map[string]*tfjson.SchemaAttribute, blocks map[string]*tfjson.SchemaBlockType,
) markTree {
	tree := markTree{}
	for name, a := range attributes {
		switch {
		case a == nil:
		case isSecret(mode, a):
			tree[name] = nil
		case a.AttributeNestedType != nil:
			tree.addBranch(name, isSecret.marksOf(mode, a.AttributeNestedType.Attributes, nil))
		}
	}
	for name, b := range blocks {
		if b != nil && b.Block != nil {
			tree.addBranch(name, isSecret.marksOf(mode, b.Block.Attributes, b.Block.NestedBlocks))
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

// fetchedIn returns the marked values that came from a provider, and not from an argument before that.
func (types markedTypes) fetchedIn(objects []protodata.Object) (marked []string) {
	given := map[string]bool{}
	for _, o := range objects {
		for _, leaf := range o.Leaves {
			given[leaf.Value] = given[leaf.Value] || !o.Returned
			if !given[leaf.Value] && types.marks(o.Block, leaf.Path) {
				marked = append(marked, leaf.Value)
			}
		}
	}
	return marked
}
