package example

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

var (
	anyList = cty.List(cty.DynamicPseudoType)
	anyMap  = cty.Map(cty.DynamicPseudoType)

	// metaArguments are the types of Terraform's own arguments.
	metaArguments = map[string]cty.Type{"count": cty.Number, "for_each": anyMap, "condition": cty.Bool}

	// parameters are the types that common functions take, where those are not strings. The last is repeated.
	parameters = map[string][]cty.Type{
		"compact": {anyList}, "concat": {anyList}, "distinct": {anyList}, "flatten": {anyList}, "length": {anyList},
		"one": {anyList}, "sort": {anyList}, "tolist": {anyList}, "toset": {anyList},
		"contains": {anyList, cty.String}, "element": {anyList, cty.Number}, "join": {cty.String, anyList},
		"keys": {anyMap}, "merge": {anyMap}, "tomap": {anyMap}, "values": {anyMap}, "lookup": {anyMap, cty.String},
		"max": {cty.Number}, "min": {cty.Number}, "range": {cty.Number}, "tonumber": {cty.Number},
		"cidrhost": {cty.String, cty.Number}, "cidrsubnet": {cty.String, cty.Number},
	}
)

// typeOf returns the type of an argument, which is dynamic if it is not known.
func (r *rewrite) typeOf(argument tflang.Argument) cty.Type {
	block := r.schemaOf(argument.Within[0])
	for _, inner := range argument.Within[1:] {
		name := inner.Type
		if name == "dynamic" && len(inner.Labels) == 1 {
			name = inner.Labels[0]
		}
		if block != nil && block.NestedBlocks[name] != nil {
			block = block.NestedBlocks[name].Block
		} else if name != "content" {
			block = nil
		}
	}
	if block != nil && block.Attributes[argument.Name] != nil {
		return attributeType(block.Attributes[argument.Name])
	}
	if meta, isMeta := metaArguments[argument.Name]; isMeta {
		return meta
	}
	return cty.DynamicPseudoType
}

// schemaOf returns that of a top-level block, or nil.
func (r *rewrite) schemaOf(block *hclsyntax.Block) *tfjson.SchemaBlock {
	if r.Schema == nil {
		return nil
	}
	var schema *tfjson.Schema
	switch block.Type {
	case "provider":
		schema = r.Schema.ConfigSchema
	case "resource":
		schema = r.Schema.ResourceSchemas[block.Labels[0]]
	case "data":
		schema = r.Schema.DataSourceSchemas[block.Labels[0]]
	case "ephemeral":
		schema = r.Schema.EphemeralResourceSchemas[block.Labels[0]]
	}
	if schema == nil {
		return nil
	}
	return schema.Block
}

func attributeType(attribute *tfjson.SchemaAttribute) cty.Type {
	nested := attribute.AttributeNestedType
	if nested == nil {
		return attribute.AttributeType
	}
	types := map[string]cty.Type{}
	var optional []string
	for name, inner := range nested.Attributes {
		types[name] = attributeType(inner)
		if !inner.Required {
			optional = append(optional, name)
		}
	}
	object := cty.ObjectWithOptionalAttrs(types, optional)
	switch nested.NestingMode {
	case tfjson.SchemaNestingModeList, tfjson.SchemaNestingModeSet:
		return cty.List(object)
	case tfjson.SchemaNestingModeMap:
		return cty.Map(object)
	}
	return object
}

// typeWithin returns the type that a part of an expression needs, for the whole to have the one that is wanted.
func typeWithin(whole, part hclsyntax.Expression, wanted cty.Type) cty.Type {
	switch whole := whole.(type) {
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr:
		return wanted
	case *hclsyntax.TemplateExpr, *hclsyntax.ObjectConsKeyExpr:
		return cty.String
	case *hclsyntax.IndexExpr:
		return cty.Number
	case *hclsyntax.UnaryOpExpr:
		return whole.Op.Impl.Params()[0].Type
	case *hclsyntax.BinaryOpExpr:
		return whole.Op.Impl.Params()[0].Type
	case *hclsyntax.ConditionalExpr:
		if part == whole.Condition {
			return cty.Bool
		}
		return wanted
	case *hclsyntax.ForExpr:
		switch part {
		case whole.CollExpr:
			return anyList
		case whole.CondExpr:
			return cty.Bool
		}
	case *hclsyntax.FunctionCallExpr:
		if types := parameters[whole.Name]; types != nil {
			return types[min(max(0, slices.Index(whole.Args, part)), len(types)-1)]
		}
	case *hclsyntax.TupleConsExpr:
		return memberType(wanted, "")
	case *hclsyntax.ObjectConsExpr:
		for _, item := range whole.Items {
			if item.ValueExpr == part {
				return memberType(wanted, tflang.LiteralText(item.KeyExpr))
			}
		}
	}
	return cty.DynamicPseudoType
}

// memberType is that of a collection's elements, or of an object's attribute.
func memberType(of cty.Type, name string) cty.Type {
	switch {
	case of.IsCollectionType():
		return of.ElementType()
	case of.IsObjectType() && of.HasAttribute(name):
		return of.AttributeType(name)
	}
	return cty.DynamicPseudoType
}
