package tfcmd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

func TestParse(t *testing.T) {
	env := map[string]string{"TF_CLI_ARGS": "-no-color -parallelism=3", "TF_CLI_ARGS_destroy": `-var 'a=b c'`}
	for line, want := range map[string]Command{
		"-chdir=x plan -out p --refresh=false -target a.b -target=c.d -lock-timeout 1m": {
			Name: "plan", Chdir: "x", Out: "p", Options: Options{NoRefresh: true, Targets: []string{"a.b", "c.d"}, Parallelism: 3},
		},
		"apply -auto-approve -parallelism=1 p": {Name: "apply", SavedPlan: "p", Options: Options{Parallelism: 1}},
		"destroy -var-file f -state=s -backup b": {
			Name: "destroy", State: "s", Others: []string{"-backup"}, Options: Options{Destroy: true, Parallelism: 3},
			Vars: []workspace.Var{{Assignment: "a=b c"}, {File: "f"}},
		},
	} {
		got, err := ParseWithEnv(strings.Fields(line), func(name string) string { return env[name] })
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", line, err, diff)
		}
		if again, err := Parse(append([]string{"plan"}, got.Args()...)); err != nil ||
			!cmp.Equal(again.Options, got.Options) {
			t.Errorf("%s: %q came back as %+v, %v", line, got.Args(), again.Options, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"":                              "no Terraform command",
		"state rm a.b":                  `"state" is not supported`,
		"plan dir":                      "takes no argument",
		"plan -target":                  "needs a value",
		"plan -parallelism=0":           `cannot be "0"`,
		"-chdir=x plan":                 "leave out -chdir",
		"apply saved":                   "real backend",
		"plan -out=/tmp/p":              "outside the sandbox",
		"apply -state-out=/tmp/s":       "-state-out",
		"apply -generate-config-out x":  "-generate-config-out",
		"apply -backup /tmp/b":          "-backup",
		"import -state-out=s a.b id":    "-state-out",
		"import -config=.. a.b id":      "-config",
		"import a.b":                    "ADDRESS and ID",
		"import a.b id -var x=1":        "options first",
		"test -junit-xml /tmp/j":        "-junit-xml",
		"test -cloud-run=a/b":           "-cloud-run",
		"test -test-directory=../t":     "relative path inside",
		"validate -target=a.b":          "-target",
		"plan -refresh-only -destroy":   "does not go with",
		"destroy -replace=a.b":          "does not go with",
		"plan -refresh-only -json -new": "-new",
	} {
		c, err := Parse(strings.Fields(line))
		if err == nil {
			err = c.CheckRepeatable()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestOtherCommandsKeepTheirOptions(t *testing.T) {
	for line, want := range map[string]string{
		"validate -json -no-tests":                      "-no-tests",
		"import -lock=false -parallelism 2 a.b[0] -id":  "-parallelism=2 a.b[0] -id",
		"test -verbose -filter a -test-directory=t":     "-test-directory=t -filter=a",
		"plan -generate-config-out=/anywhere/at/all.tf": "-generate-config-out=generated.tf",
	} {
		c, err := Parse(strings.Fields(line))
		if err == nil {
			err = c.CheckRepeatable()
		}
		if got := strings.Join(c.Args(), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestBehind(t *testing.T) {
	for _, c := range []struct{ output, rpc, want string }{
		{"Error: no", "", ""},
		{"", "PlanResourceChange", ""},
		{"a.b: Creating...", "ReadResource", ""},
		{"", "ApplyResourceChange", "apply"},
		{"a.b: Still creating... [10s elapsed]", "", "apply"},
		{"When applying changes to a.b, provider", "", "apply"},
		{"a.b: Destroying... [id=1]", "", "apply"},
		{"$ terraform destroy\na.b: Destroying... [id=1]", "", "destroy -destroy"},
		{"$ terraform destroy\n$ terraform apply\na.b: Creating...", "ApplyResourceChange", "apply"},
		{`a.b["x y"]: Importing from ID "i/d"...`, "ImportResourceState", `import a.b["x y"] i/d`},
		{"", "ImportResourceState", "import"},
		{"a.b: Preparing import... [id=1]", "ImportResourceState", ""},
		{`  run "one"... fail`, "ApplyResourceChange", "test"},
		{"  on tests/a.tftest.hcl line 6, in run", "", "test"},
	} {
		command := Behind(c.output, &failure.Failure{RPC: c.rpc})
		if got := strings.Join(append([]string{command.Name}, command.Args()...), " "); got != c.want {
			t.Errorf("%q through %q: got %q, want %q", c.output, c.rpc, got, c.want)
		}
	}
}
