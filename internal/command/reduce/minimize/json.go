package minimize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

func indented(src []byte) []byte {
	var out bytes.Buffer
	if json.Indent(&out, src, "", "  ") != nil {
		return src
	}
	return append(out.Bytes(), '\n')
}

// valueJSON encodes a known value.
func valueJSON(v cty.Value) json.RawMessage {
	src, _ := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	return src
}

// eachJSONBlock calls found with the body of every block of one kind.
func eachJSONBlock(kind string, labels []string, src []byte, found func(labels []string, body orderedjson.Object)) {
	for _, o := range orderedjson.Objects(src) {
		if len(labels) == tflang.BlockLabels[kind] {
			found(labels, o)
			continue
		}
		for _, m := range o {
			eachJSONBlock(kind, append(slices.Clip(labels), m.Key), m.Value, found)
		}
	}
}

func parseJSONBlock(file, kind string, labels []string, src []byte, serial int) (*block, error) {
	f, diags := hcljson.Parse(src, file)
	if diags.HasErrors() {
		return nil, diags
	}
	b := &block{file: file, kind: kind, labels: labels, src: src, refs: map[string][]hcl.Traversal{}}
	// The only complaint can be a repeated key, which is a repeated nested block.
	b.attrs, _ = f.Body.JustAttributes()
	for _, m := range orderedjson.Members(src) {
		b.refs[m.Key] = append(b.refs[m.Key], jsonReferences(m.Value)...)
	}
	b.identify(serial)
	return b, nil
}

// jsonReferences reads every string both as a template and as a bare reference, as only a schema
// could tell which it is.
func jsonReferences(src []byte) (refs []hcl.Traversal) {
	dec := json.NewDecoder(bytes.NewReader(src))
	dec.UseNumber()
	for {
		token, err := dec.Token()
		if err != nil {
			return refs
		}
		s, ok := token.(string)
		if !ok {
			continue
		}
		if e, diags := hclsyntax.ParseTemplate([]byte(s), "", hcl.InitialPos); !diags.HasErrors() {
			refs = append(refs, e.Variables()...)
		}
		if e, diags := hclsyntax.ParseExpression([]byte(s), "", hcl.InitialPos); !diags.HasErrors() {
			refs = append(refs, e.Variables()...)
		}
	}
}

func (b *block) setJSON(name string, value json.RawMessage) *block {
	return cmp.Or(b.reparse(orderedjson.Members(b.src).With(name, value).Bytes()), b)
}

// joinJSON nests blocks under their kinds and labels, of which depth are already written.
func joinJSON(blocks []*block, depth int) []byte {
	if depth > len(blocks[0].labels) {
		var bodies [][]byte
		for _, b := range blocks {
			bodies = append(bodies, b.src)
		}
		switch {
		case blocks[0].kind == "locals":
			return orderedjson.Members(orderedjson.Array(bodies)).Bytes()
		case len(bodies) == 1:
			return bodies[0]
		}
		return orderedjson.Array(bodies)
	}
	var o orderedjson.Object
	groups := map[string][]*block{}
	for _, b := range blocks {
		key := append([]string{b.kind}, b.labels...)[depth]
		if groups[key] == nil {
			o = append(o, orderedjson.Member{Key: key})
		}
		groups[key] = append(groups[key], b)
	}
	for i, m := range o {
		o[i].Value = joinJSON(groups[m.Key], depth+1)
	}
	return o.Bytes()
}
