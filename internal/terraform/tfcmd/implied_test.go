package tfcmd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/workspace"
)

func impliedBy(general, ofPlan string) (Command, error) {
	env := map[string]string{"TF_CLI_ARGS": general, "TF_CLI_ARGS_plan": ofPlan, "TF_CLI_ARGS_apply": "-destroy"}
	sources, err := EnvSources(func(name string) string { return env[name] }, EnvNames(Plan)...)
	if err != nil {
		return Command{}, err
	}
	return Implied(sources...)
}

func TestImplied(t *testing.T) {
	got, err := impliedBy(`-no-color -var "a=b c" -parallelism=2 -refresh=true -state-out=/s -backup /b`,
		`-var-file=f -target='a.b["c"]' -parallelism 9 -refresh=false -out /p -generate-config-out=/g -state=s`)
	want := Command{
		Options: Options{Targets: []string{`a.b["c"]`}, Parallelism: 2, GenerateConfig: true},
		Vars:    []workspace.Var{{File: "f"}, {Assignment: "a=b c"}}, State: "s", Others: []string{},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestImpliedRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"-exclude=hunter2":      "TF_CLI_ARGS_plan has -exclude,",
		"-new":                  "has -new,",
		"-var a= hunter2":       "a word that is no option",
		"-var":                  "needs a value",
		"-var 'a=hunter2":       "correct its quotes",
		"-parallelism=0":        `cannot be "0"`,
		"-backend-config=a=b c": "has -backend-config,",
	} {
		_, err := impliedBy("", args)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestImpliedInit(t *testing.T) {
	got, err := ImpliedInit(
		Source{"first", strings.Fields("-upgrade -backend-config a=b -lockfile readonly -input=false")},
		Source{"second", strings.Fields("-backend-config=file -plugin-dir=dir -reconfigure")})
	want := Init{BackendConfig: []string{"a=b", "file"}, PluginDirs: []string{"dir"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := ImpliedInit(Source{"it", []string{"-from-module=x"}}); err == nil {
		t.Error("-from-module was accepted")
	}
}
