package terragrunt

import (
	"encoding/json"
	"testing"
)

func TestRestoreNumbers(t *testing.T) {
	const rounded = `{"a":{"ids":[123456789012345680,"7"],"none":null},"b":"first"}`
	for rendered, want := range map[string]string{
		"x = {{\ninputs = {\na = { ids = [123456789012345678, \"7\"] }\nb = \"second\"\n}\n": `{"a":{"ids":[123456789012345678,"7"],"none":null},"b":"first"}`,
		"inputs = { a = { ids = [] } }\n": "the input a differs from one evaluation to the next",
		"locals {}\n":                     "it has no inputs",
	} {
		var inputs map[string]json.RawMessage
		if err := json.Unmarshal([]byte(rounded), &inputs); err != nil || !hasNumbers(inputs) {
			t.Fatal(inputs, err)
		}
		err := restoreNumbers(inputs, []byte(rendered))
		got, _ := json.Marshal(inputs)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%q: got %s", rendered, got)
		}
	}
	if hasNumbers(map[string]json.RawMessage{"a": json.RawMessage(`{"1":["2",null,true]}`)}) {
		t.Error("a string was taken for a number")
	}
}
