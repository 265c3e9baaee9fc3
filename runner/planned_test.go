package runner

import (
	"maps"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

func TestPlannedValues(t *testing.T) {
	for change, want := range map[string]map[string]string{
		`{"actions": ["update"], "before": {"a": 1, "b": 1}, "after": {"a": 1, "b": "x"}}`: {"b": `"x"`},
		`{"actions": ["create"], "after": {"a": "", "b": [], "c": false}}`:                 {"a": "null", "b": "null", "c": "false"},
		`{"actions": ["create"], "after": {"a": [{"set": "x", "added": false, "t": {}}]}}`: {"a": `[{"set":"x"}]`},
		`{"actions": ["delete"], "before": {"a": 1}}`:                                      {},
	} {
		if got := plannedValues(decode[tfjson.Change](t, change)); !maps.Equal(got, want) {
			t.Errorf("%s: got %v", change, got)
		}
	}
}
