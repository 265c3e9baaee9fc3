package protodata

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

func TestParse(t *testing.T) {
	value := cty.ObjectVal(map[string]cty.Value{
		"any":   cty.StringVal("dynamic"),
		"empty": cty.StringVal(""),
		"later": cty.UnknownVal(cty.String).RefineNotNull(),
		"none":  cty.NullVal(cty.String),
		"rule": cty.ListVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{
			"on": cty.True, "port": cty.NumberIntVal(70000), "tags": cty.MapVal(map[string]cty.Value{"k": cty.StringVal("v")}),
		})}),
	})
	types := value.Type().AttributeTypes()
	data, err := msgpack.Marshal(value, cty.Object(map[string]cty.Type{
		"any": cty.DynamicPseudoType, "empty": cty.String, "later": cty.String, "none": cty.String, "rule": types["rule"],
	}))
	if err != nil {
		t.Fatal(err)
	}
	block := Block{Data, "acme_zone"}
	want := Object{Block: block, Returned: true, Leaves: []Leaf{
		{[]string{"any"}, "dynamic"}, {[]string{"rule", "port"}, "70000"}, {[]string{"rule", "tags", "k"}, "v"},
	}}
	if diff := cmp.Diff(want, Parse(Record(block, true, data))); diff != "" {
		t.Error(diff)
	}
	cutShort := Parse(Record(Block{Mode: Provider}, false, data[:len(data)-1]))
	if diff := cmp.Diff(Object{Block: Block{Mode: Provider}, Leaves: want.Leaves[:2]}, cutShort); diff != "" {
		t.Error(diff)
	}
}
