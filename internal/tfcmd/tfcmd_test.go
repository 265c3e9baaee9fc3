package tfcmd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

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
		"plan -generate-config-out x":   "-generate-config-out",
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
