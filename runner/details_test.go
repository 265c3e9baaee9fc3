package runner

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestDetails(t *testing.T) {
	for name, c := range map[string]struct {
		change string
		want   []Detail
	}{
		"leaves in order": {
			`{"before": {"same": 1, "tags": {"team": "a", "a b": "x"}, "rule": [{"port": 80}], "on": true},
			  "after": {"same": 1, "tags": {"team": "b"}, "rule": [{"port": 1000000}, {"port": 1.5}], "on": false}}`,
			[]Detail{
				{"on", "true", "false", false},
				{"rule[0].port", "80", "1000000", false},
				{"rule[1].port", "null", "1.5", false},
				{`tags["a b"]`, `"x"`, "null", false},
				{"tags.team", `"a"`, `"b"`, false},
			},
		},
		"what forces a replacement comes first": {
			`{"before": {"id": "1", "z": [{"a": 1, "b": 1}]}, "after": {"z": [{"a": 2, "b": 2}]},
			  "after_unknown": {"id": true, "z": [false]}, "replace_paths": [["z", 0, "b"]]}`,
			[]Detail{{"z[0].b", "1", "2", true}, {"id", `"1"`, unknownText, false}, {"z[0].a", "1", "2", false}},
		},
		"a mark on one side hides both, and the keys": {
			`{"before": {"a": "old", "m": {"key": 1}}, "after": {"a": "new", "m": {"key": 2}, "n": "x"},
			  "before_sensitive": {"a": true}, "after_sensitive": {"m": true, "n": true}}`,
			[]Detail{
				{"a", sensitiveText, sensitiveText, false},
				{"m", sensitiveText, sensitiveText, false},
				{"n", "null", sensitiveText, false},
			},
		},
		"collections that differ only in nulls": {
			`{"before": {"k": null, "l": [], "m": {"a": null}}, "after": {"k": {"a": null}, "l": [null], "m": null},
			  "replace_paths": [["k"]]}`,
			[]Detail{{"k", "null", "{...}", true}, {"l", "[]", "[...]", false}, {"m", "{...}", "null", false}},
		},
		"an attribute that is null or absent": {`{"before": {}, "after": {"a": null}}`, nil},
		"collections without leaves to compare": {
			`{"before": {"a": null, "b": ["secret"], "c": {"k": 1}}, "after": {"a": [], "c": "text"},
			  "before_sensitive": {"b": [true]}, "after_unknown": {"b": true}}`,
			[]Detail{{"a", "null", "[]", false}, {"b", "[...]", unknownText, false}, {"c", "{...}", `"text"`, false}},
		},
	} {
		if got := details("", decode[tfjson.Change](t, c.change)); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, c.want)
		}
	}
}

func TestDetailsAreFewButWhole(t *testing.T) {
	long := strings.Repeat("x", 5000)
	after := map[string]any{"z": long}
	for i := range 2 * maxDetails {
		after[fmt.Sprint("a", i)] = "new"
	}
	got := details("", &tfjson.Change{After: after, ReplacePaths: []any{[]any{"z"}}})
	if len(got) != maxDetails || got[0] != (Detail{"z", "null", `"` + long + `"`, true}) {
		t.Errorf("%d details, the first for %s", len(got), got[0].Path)
	}
}

func TestOutputChanges(t *testing.T) {
	plan := readShown(t, `{"format_version": "1.2", "output_changes": {
		"changed": {"actions": ["update"], "before": {"k": "a"}, "after": {"k": "b"}, "after_unknown": false},
		"secret":  {"actions": ["update"], "before": "a", "after": "b", "after_sensitive": true},
		"marked":  {"actions": ["update"], "before": "a", "after": "a", "after_sensitive": true},
		"unknown": {"actions": ["update"], "before": {"k": "a"}, "after": {}, "after_unknown": {"k": true}},
		"new":     {"actions": ["create"], "after": "b"},
		"gone":    {"actions": ["delete"], "before": "a"}}}`)
	want := []Change{
		{
			Address: "output.changed", Action: Update, Values: map[string]string{"value": "map[k:b]"},
			Planned: map[string]string{"value": `{"k":"b"}`}, Details: []Detail{{"value.k", `"a"`, `"b"`, false}},
		},
		{
			Address: "output.secret", Action: Update, Values: map[string]string{"value": "b"},
			Planned: map[string]string{"value": `"b"`}, Details: []Detail{{"value", sensitiveText, sensitiveText, false}},
		},
	}
	if got := outputChanges(plan.outputs); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
