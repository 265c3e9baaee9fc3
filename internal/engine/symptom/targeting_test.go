package symptom

import (
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestMissingTargets(t *testing.T) {
	const options = `

To create a valid plan, either remove your -target=... options altogether or
add the following additional target options:
  -target="a_thing.old"
  -target="module.m[\"x \\\"y\\\".z\"].a_thing.new"

Note that adding these options may include further additional resource
instances in your plan, in order to respect object dependencies.
`
	for summary, want := range map[string][]string{
		"Moved resource instances excluded by targeting": {"a_thing.old", `module.m["x \"y\".z"].a_thing.new`},
		"Anything else": nil,
	} {
		seen := Observe(trial.Result{Outcome: runner.Outcome{Failure: failure.Parse("Error: " + summary + options)}})
		if got := seen.MissingTargets(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", summary, got)
		}
	}
}

func TestEachInstanceThatIsReadCountsOnce(t *testing.T) {
	const plan = `a_thing.r[0]: Refreshing state... [id=x]
a_thing.r[1]: Refreshing state...
data.a_thing.d: Reading...
data.a_thing.d: Read complete after 0s
a_thing.new: Creating...
`
	if got := readsIn(plan + plan); got != 3 {
		t.Errorf("got %d", got)
	}
}
