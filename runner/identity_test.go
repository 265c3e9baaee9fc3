package runner

import (
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

func TestOnlyUnreadableIdentitiesAreRemoved(t *testing.T) {
	schemas := decode[tfjson.ProviderSchemas](t, `{"format_version": "1.0", "provider_schemas": {"a.io/b/c": {
		"resource_identity_schemas": {"c_known": {"version": 1, "attributes": {"name": {"type": "string"}}}}}}}`)
	const rest = `"n":12345678901234567890}`
	for _, c := range []struct {
		resourceType, identity string
		removed                bool
	}{
		{"c_known", `"identity":{"name":"x"},"identity_schema_version":1,`, false},
		{"c_known", `"identity":{"old":"x"},"identity_schema_version":0,`, false},
		{"c_known", `"identity":{"name":"x"},"identity_schema_version":2,`, true},
		{"c_known", `"identity":{"name":"x","new":null},"identity_schema_version":1,`, true},
		{"c_other", `"identity":{"name":"x"},"identity_schema_version":0,`, true},
		{"c_other", `"identity_schema_version":0,`, false},
	} {
		state := `{"resources":[{"instances":[{` + c.identity + rest + `],` +
			`"provider":"module.m.provider[\"a.io/b/c\"].alias","type":"` + c.resourceType + `"}],"version":4}`
		want, wantTypes := state, []string(nil)
		if c.removed {
			want, wantTypes = strings.Replace(state, c.identity, "", 1), []string{c.resourceType}
		}
		got, types, err := withoutUnreadableIdentities([]byte(state), schemas)
		if string(got) != want || !slices.Equal(types, wantTypes) {
			t.Errorf("%s %s: got %s, %q, %v", c.resourceType, c.identity, got, types, err)
		}
	}
}

// A CLI from before identities stores none, and then every release plans.
func TestIdentityHidesNoOlderRelease(t *testing.T) {
	const config = `resource "sample_bucket" "b" { name = "b" }`
	for _, c := range []struct{ wrote, reads string }{{"2.3.0", "2.1.0"}, {"3.0.0", "2.4.0"}} {
		b := newBed(t)
		state := b.stateAfter(c.wrote, config)
		b.configure(files{"main.tf": config, "terraform.tfstate": state})
		var want []string
		if b.since("1.12", "1.12") {
			want = []string{"sample_bucket"}
		}
		run := b.prepare(c.reads)
		o, err := run.Plan(t.Context(), false)
		must(t, err)
		if o.Complete != (want == nil) || !slices.Equal(o.UnreadableIdentities, want) || b.read(run.Sandbox.State) != state {
			t.Errorf("%v as it is: %q\n%s", c, o.UnreadableIdentities, o.Output)
		}

		b.job.DropIdentities = true
		for _, o := range []*Outcome{
			b.completes(b.prepare(c.reads).Plan(t.Context(), false)),
			b.completes(b.prepare(c.reads).Script(t.Context(), "terraform plan -no-color", nil, nil)),
		} {
			if !slices.Equal(o.UnreadableIdentities, want) {
				t.Errorf("%v: dropped %q", c, o.UnreadableIdentities)
			}
		}
	}
}

func TestReleaseWithoutIdentityCallsWorksThroughTheRelay(t *testing.T) {
	b := newBed(t)
	b.configure(files{"main.tf": token})
	b.job.Tuned, b.job.Share, b.job.Types = true, b.sample, []string{"sample_token"}
	run := b.prepare("1.9.0")
	for range 5 {
		b.completes(run.Plan(t.Context(), false))
	}
}

func TestSchemaThatDoesNotLoadIsAFailure(t *testing.T) {
	t.Setenv("SAMPLE_BROKEN_SCHEMA", "1.4.0,1.6.0")
	b := newBed(t)
	b.configure(files{"main.tf": token})
	b.completes(b.prepare("1.6.0").Plan(t.Context(), false))
	o, err := b.prepare("1.4.0").Plan(t.Context(), false)
	must(t, err)
	if o.Failure == nil || !strings.Contains(o.Failure.Message, "planted schema fault") {
		t.Errorf("got %+v", o)
	}
}
