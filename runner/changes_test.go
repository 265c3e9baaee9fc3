package runner

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const token = `resource "sample_token" "t" {
  name     = "t"
  password = "old"
}
`

func TestChangesOfARealPlan(t *testing.T) {
	b := newBed(t)
	state := b.stateAfter("2.0.0", token+`output "o" { value = "a" }`)
	b.configure(files{"main.tf": strings.Replace(token, "old", "new", 1) + `output "o" { value = "b" }`, "terraform.tfstate": state})
	b.job.Outputs = true
	run := b.prepare("2.1.0")
	b.completes(run.Plan(t.Context(), true))
	got, err := run.Changes(t.Context())
	want := []Change{
		{"sample_token.t", Replace, false, map[string]string{"format": "v2"}, []Detail{
			{"format", "null", `"v2"`, true}, {"id", `"sample"`, unknownText, false}, {"password", sensitiveText, sensitiveText, false},
		}},
		{"output.o", Update, false, map[string]string{"value": "b"}, []Detail{{"value", `"a"`, `"b"`, false}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}

	must(t, copyChangesOnly(run.path(planFile), run.path(planFile)))
	if got, err := run.Changes(t.Context()); !reflect.DeepEqual(got, want) {
		t.Errorf("from the copy: got %v, %v", got, err)
	}
	must(t, os.WriteFile(run.path(planFile), []byte("no plan"), 0o600))
	if got, err := run.Changes(t.Context()); got != nil || !errors.Is(err, ErrPlanUnreadable) || strings.Contains(err.Error(), "\n") {
		t.Errorf("from a broken file: got %v, %v", got, err)
	}
}

func TestChangesWhereShowFails(t *testing.T) {
	b := newBed(t)
	config := token + `resource "sample_cluster" "c" { name = "c" }` + "\n"
	state := b.stateAfter("2.0.0", config)
	check := func(name, config string, want ...string) {
		b.configure(files{"main.tf": config, "terraform.tfstate": state})
		run := b.prepare("2.2.0")
		b.completes(run.Plan(t.Context(), true))
		changes, err := run.Changes(t.Context())
		var got []string
		for _, c := range changes {
			got = append(got, string(c.Action)+" "+c.Address)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if b.since("1.10", "1.11") {
		check("an ephemeral resource with a condition", token+`ephemeral "sample_lease" "l" {
  lifecycle {
    precondition {
      condition     = path.module != ""
      error_message = "Never."
    }
  }
}`, "delete sample_cluster.c", "replace sample_token.t")
	}
	b.job.Targets = []string{"sample_token.t"}
	check("an older schema version outside the targets", config, "replace sample_token.t")
}
