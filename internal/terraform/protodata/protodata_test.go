package protodata

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

func TestRead(t *testing.T) {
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
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"1_ReadDataSource_Response_State.msgpack":     data,
		"2_ReadDataSource_Response_State.msgpack":     data[:len(data)-1],
		"3_ReadDataSource_Response_State.empty":       nil,
		"4_ReadResource_Request_CurrentState.msgpack": data,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want := []Object{{
		Message: Message{Data, true},
		Names:   []string{"any", "empty", "later", "none", "rule"},
		Leaves:  []Leaf{{[]string{"any"}, "dynamic"}, {[]string{"rule", "port"}, "70000"}, {[]string{"rule", "tags", "k"}, "v"}},
	}}
	if diff := cmp.Diff(want, slices.Collect(Read(dir))); diff != "" {
		t.Error(diff)
	}
}
