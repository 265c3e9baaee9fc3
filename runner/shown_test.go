package runner

import (
	"io"
	"reflect"
	"strings"
	"testing"
)

func readShown(t *testing.T, text string) shownPlan {
	t.Helper()
	plan, err := readShownPlan(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestShownPlanGivesTheDependenciesInEveryModule(t *testing.T) {
	plan := readShown(t, `{"format_version": "1.2",
		"planned_values": {"root_module": {"resources": [{"address": "a.no", "depends_on": ["a.no"]}]}},
		"prior_state": {"format_version": "1.0", "values": {"outputs": {"resources": {}}, "root_module": {
			"resources": [{"address": "a.b[0]", "depends_on": ["a.c"]}, {"address": "a.c"}],
			"child_modules": [{"child_modules": [
				{"resources": [{"address": "module.m[0].module.n.a.b", "depends_on": ["a.b", "a.c"]}]}]}]}}}}`)
	want := dependencies{"a.b": {"a.c"}, "module.m.module.n.a.b": {"a.b", "a.c"}}
	if !reflect.DeepEqual(plan.dependsOn, want) {
		t.Errorf("got %v", plan.dependsOn)
	}
}

func TestShownPlanIsReadWholeOrNotAtAll(t *testing.T) {
	for _, text := range []string{
		``, `null`, `{}`, `{"format_version": "2.0"}`, `{"format_version": "1.2", "resource_changes": [`,
		`{"format_version": "1.2", "resource_changes": []`,
	} {
		if _, err := readShownPlan(strings.NewReader(text)); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

// A measuredReader notes the largest buffer that it is asked to fill.
type measuredReader struct {
	io.Reader
	largest int
}

func (r *measuredReader) Read(p []byte) (int, error) {
	r.largest = max(r.largest, len(p))
	return r.Reader.Read(p)
}

func TestShownPlanIsNeverHeldWhole(t *testing.T) {
	const count = 2000
	resource := `{"address": "a.b", "mode": "managed", "change": {"actions": ["update"]}}`
	list := "[" + strings.Repeat(resource+",", count-1) + resource + "]"
	values := `{"root_module": {"resources": ` + list + `, "child_modules": [{"resources": ` + list + `}]}}`
	printed := &measuredReader{Reader: strings.NewReader(`{"format_version": "1.2", "planned_values": ` + values +
		`, "resource_drift": ` + list + `, "resource_changes": ` + list + `, "prior_state": {"values": ` + values + `}}`)}
	plan, err := readShownPlan(printed)
	if err != nil || len(plan.changes) != count || printed.largest > len(list)/10 {
		t.Errorf("got %d changes and %v, with a buffer of %d bytes", len(plan.changes), err, printed.largest)
	}
}
