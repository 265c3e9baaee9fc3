package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

func TestAppliesSavedPlan(t *testing.T) {
	for args, want := range map[string]bool{
		"apply plan": true, "-chdir=a apply -auto-approve -var a=b plan": true, "apply -var=a=b plan": true,
		"apply": false, "apply -var a=b": false, "apply --target a.b -auto-approve": false, "show plan": false, "": false,
	} {
		if got := appliesSavedPlan(strings.Fields(args)); got != want {
			t.Errorf("%q: got %t", args, got)
		}
	}
}

func TestAssignmentsIn(t *testing.T) {
	got := assignmentsIn(strings.Fields("plan -var a=1 --var=b=2=3 -var-file=c -var"), []string{"TF_VAR_d=4", "E=5"})
	if !slices.Equal(got, []string{"a=1", "b=2=3", "d=4"}) {
		t.Errorf("got %q", got)
	}
}

func TestScriptGetsTheVariablesInEveryCommand(t *testing.T) {
	b := newBed(t)
	config := files{
		"main.tf": `variable "name" {}
resource "sample_host" "h" { name = var.name }`,
		"terraform.tfvars": `name = "weaker"`,
		"a.tftest.hcl": `run "a" {
  assert {
    condition     = sample_host.h.name == "given"
    error_message = "Not given."
  }
}`,
	}
	b.configure(config, workspace.Var{Assignment: "name=given"})
	script := `set -ex
terraform apply -auto-approve | grep given
terraform refresh
echo var.name | terraform console | grep given
terraform destroy -auto-approve
terraform plan -out saved
terraform apply saved
terraform show | grep given`
	if b.since("1.6", "1.6") {
		script += "\nterraform test"
	}
	o, err := b.prepare("1.2.0").Script(t.Context(), script, nil, nil)
	must(t, err)
	if o.ExitCode != 0 || o.Failure != nil {
		t.Errorf("exit code %d:\n%s", o.ExitCode, o.Output)
	}
}

func TestScriptOutputShowsItsFailure(t *testing.T) {
	for mode, want := range map[string]failure.Kind{"panic": failure.Crash, "error": failure.Error} {
		b := newBed(t)
		b.configure(files{"main.tf": `data "sample_fault" "f" { mode = "` + mode + `" }`})
		for _, plan := range []string{"terraform plan", "terraform plan -no-color 2>&1"} {
			var o *Outcome
			// On a busy machine Terraform can exit before it has read the trace. A probe then tries again too.
			for range 5 {
				var err error
				o, err = b.prepare("1.2.0").Script(t.Context(), "echo one; echo two >&2; "+plan+"; exit 3", nil, nil)
				must(t, err)
				if o.Failure == nil || !o.Failure.LostTrace() {
					break
				}
			}
			f := o.Failure
			if o.ExitCode != 3 || !strings.HasPrefix(o.Output, "one\n") || !strings.Contains(o.Output, "two\n") ||
				f == nil || f.Kind != want || !strings.Contains(f.Message, "planted fault") ||
				!slices.Equal(f.Addresses, []string{"data.sample_fault.f"}) ||
				want == failure.Crash && !strings.Contains(o.Output, "main.raiseFault") {
				t.Errorf("%s, %s: got %+v from:\n%s", mode, plan, f, o.Output)
			}
		}
	}
}
