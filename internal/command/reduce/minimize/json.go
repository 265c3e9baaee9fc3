package minimize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// An object is a JSON object that keeps its order and its repeated keys, which both have meaning in a configuration.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// objects reads a valid JSON object, or an array of them, less their comments.
func objects(src []byte) (all []object) {
	var list []json.RawMessage
	if json.Unmarshal(src, &list) == nil {
		for _, item := range list {
			all = append(all, objects(item)...)
		}
		return all
	}
	dec := json.NewDecoder(bytes.NewReader(src))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	var o object
	for dec.More() {
		key, _ := dec.Token()
		m := member{key: fmt.Sprint(key)}
		if dec.Decode(&m.value) != nil {
			break
		}
		if m.key != "//" {
			o = append(o, m)
		}
	}
	return []object{o}
}

func members(src []byte) object { return slices.Concat(objects(src)...) }

func (o object) get(key string) json.RawMessage {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// with replaces or adds a member. A nil value deletes it.
func (o object) with(key string, value json.RawMessage) object {
	has := func(m member) bool { return m.key == key }
	at := slices.IndexFunc(o, has)
	o = slices.DeleteFunc(slices.Clone(o), has)
	if value == nil {
		return o
	}
	if at < 0 {
		at = len(o)
	}
	return slices.Insert(o, at, member{key, value})
}

func (o object) bytes() []byte {
	parts := make([][]byte, len(o))
	for i, m := range o {
		parts[i] = fmt.Appendf(nil, "%s:%s", valueJSON(cty.StringVal(m.key)), m.value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
}

func array(items [][]byte) []byte { return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))) }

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
func eachJSONBlock(kind string, labels []string, src []byte, found func(labels []string, body object)) {
	for _, o := range objects(src) {
		if len(labels) == tflang.BlockLabels[kind] {
			found(labels, o)
			continue
		}
		for _, m := range o {
			eachJSONBlock(kind, append(slices.Clip(labels), m.key), m.value, found)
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
	for _, m := range members(src) {
		b.refs[m.key] = append(b.refs[m.key], jsonReferences(m.value)...)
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
	return cmp.Or(b.reparse(members(b.src).with(name, value).bytes()), b)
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
			return members(array(bodies)).bytes()
		case len(bodies) == 1:
			return bodies[0]
		}
		return array(bodies)
	}
	var o object
	groups := map[string][]*block{}
	for _, b := range blocks {
		key := append([]string{b.kind}, b.labels...)[depth]
		if groups[key] == nil {
			o = append(o, member{key: key})
		}
		groups[key] = append(groups[key], b)
	}
	for i, m := range o {
		o[i].value = joinJSON(groups[m.key], depth+1)
	}
	return o.bytes()
}
