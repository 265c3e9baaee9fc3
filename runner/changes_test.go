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
		{
			Address: "sample_token.t", Action: Replace, Values: map[string]string{"format": "v2"},
			Planned: map[string]string{"format": `"v2"`, "name": `"t"`, "note": "null", "password": `"new"`, "phrase": "null"},
			Details: []Detail{
				{"format", "null", `"v2"`, true}, {"id", `"sample"`, unknownText, false}, {"password", sensitiveText, sensitiveText, false},
			},
		},
		{
			Address: "output.o", Action: Update, Values: map[string]string{"value": "b"},
			Planned: map[string]string{"value": `"b"`}, Details: []Detail{{"value", `"a"`, `"b"`, false}},
		},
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
			got = append(got, strings.Join(append([]string{string(c.Action), c.Address}, c.DependsOn...), " "))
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
	check("the same, with a dependency",
		strings.Replace(config, `"old"`, `data.sample_fault.d.id`, 1)+`data "sample_fault" "d" { mode = "none" }`,
		"replace sample_token.t data.sample_fault.d")
}

func TestDependenciesLeadThroughLocalsModulesAndDataSources(t *testing.T) {
	b := newBed(t)
	config := files{"main.tf": token + `
locals { id = sample_token.t.id }
data "sample_fault" "d" {
  mode    = "none"
  message = local.id
}
module "m" {
  source   = "./m"
  for_each = toset(["a\"]b"])
  id       = data.sample_fault.d.id
}`, "m/main.tf": `variable "id" {}
resource "terraform_data" "follower" { triggers_replace = var.id }`}
	config["terraform.tfstate"] = `{"version": 4, "serial": 1, "lineage": "l", "resources": [
		{"mode": "managed", "type": "sample_token", "name": "t",
		 "provider": "provider[\"` + b.sample.String() + `\"]",
		 "instances": [{"attributes": {"id": "sample", "name": "t", "password": "old"}}]},
		{"module": "module.m[\"a\\\"]b\"]", "mode": "managed", "type": "terraform_data", "name": "follower",
		 "provider": "provider[\"terraform.io/builtin/terraform\"]",
		 "instances": [{"attributes": {"id": "x", "triggers_replace": {"value": "sample", "type": "string"}}}]}]}`
	b.configure(config)
	run := b.prepare("2.1.0")
	b.completes(run.Plan(t.Context(), true))
	changes, err := run.Changes(t.Context())
	got := map[string][]string{}
	for _, c := range changes {
		got[c.Address] = c.DependsOn
	}
	want := map[string][]string{
		"sample_token.t": nil,
		`module.m["a\"]b"].terraform_data.follower`: {"data.sample_fault.d", "sample_token.t"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLargeIntegersThatDifferAreAChange(t *testing.T) {
	b := newBed(t)
	config := func(n string) string {
		return token + `resource "terraform_data" "d" { input = ` + n + " }\n" + `output "o" { value = ` + n + " }\n"
	}
	const before, after = "9007199254740992", "9007199254740993"
	state := b.stateAfter("2.0.0", config(before))
	b.configure(files{"main.tf": config(after), "terraform.tfstate": state})
	b.job.Outputs = true
	run := b.prepare("2.0.0")
	b.completes(run.Plan(t.Context(), true))
	got, err := run.Changes(t.Context())
	if len(got) != 2 || got[0].Values["input"] != after || got[0].Details[0] != (Detail{"input", before, after, false}) ||
		got[1].Values["value"] != after {
		t.Errorf("got %v, %v", got, err)
	}
}

// No CLI that the tests run has `destroy = false` on a resource, so these are the texts in their sources.
func TestAReplacementThatDestroysNothingIsOne(t *testing.T) {
	for actions, heading := range map[string]string{
		`["create", "forget"]`: " # a.b must be replaced, but the existing object will not be destroyed",
		`["forget", "create"]`: "  # a.b must be replaced - older instance will not be destroyed (lifecycle.destroy = false)",
		`["forget"]`:           " # a.b will no longer be managed by Terraform, but will not be destroyed",
	} {
		replaces := strings.Contains(actions, "create")
		changes := readShown(t, `{"format_version": "1.2", "resource_changes": [
			{"address": "a.b", "mode": "managed", "change": {"actions": `+actions+`}}]}`).changes
		if got := len(changes) == 1 && changes[0].Action == Replace && !changes[0].Asked; got != replaces {
			t.Errorf("%s: got %v", actions, changes)
		}
		seen := newEvents()
		for _, line := range []string{heading, `      + note = "# c.d must be replaced"`, "Plan: 1 to add, 0 to change, 0 to destroy."} {
			seen.read([]byte(line))
		}
		var o Outcome
		seen.fill(&o, false)
		if o.Destroys != replaces {
			t.Errorf("%s: Destroys is %v", heading, o.Destroys)
		}
	}
}
