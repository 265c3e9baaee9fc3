package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/workspace"
)

func caseDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFlagsOutrankACaseFile(t *testing.T) {
	dir := caseDir(t, map[string]string{"main.tf": "", CaseFileName: "\ufeff" + strings.Join([]string{
		`provider = "acme"`, `apply = true`, `refresh = false`, `targets = ["a.a"]`, `var_files = ["f.tfvars"]`,
		`vars = { x = "hunter2" }`, `state = "old.tfstate"`, `workspace = "w"`, `repeat = 3`, `timeout = "5m"`,
	}, "\r\n")})
	whole := Flags{
		Dir: dir, Provider: "acme", Apply: true, NoRefresh: true, Targets: []string{"a.a"}, Workspace: "w", Repeat: 3,
		Vars:  []workspace.Var{{File: filepath.Join(dir, "f.tfvars")}, {Assignment: "x=hunter2"}},
		State: filepath.Join(dir, "old.tfstate"), Timeout: 5 * time.Minute,
	}
	mine := workspace.Var{Assignment: "x=mine"}
	for _, c := range []struct {
		given string
		flags Flags
		want  func(*Flags)
		says  string
	}{
		{"", Flags{}, func(*Flags) {}, "came from tfbisect.hcl: provider, apply, refresh, targets, vars, var_files, state"},
		{"apply refresh", Flags{}, func(f *Flags) { f.Apply, f.NoRefresh = false, false }, "outranked apply, refresh in"},
		{"destroy", Flags{Destroy: true}, func(f *Flags) { f.Apply, f.Destroy = false, true }, "outranked apply in"},
		{"fail-on", Flags{FailOn: "change"}, func(f *Flags) { f.Apply, f.FailOn = false, "change" }, "outranked apply in"},
		{"fail-on", Flags{FailOn: "timeout"}, func(f *Flags) { f.FailOn = "timeout" }, "provider, apply"},
		{"", Flags{Typed: []string{"validate"}}, func(f *Flags) {
			f.Typed, f.Apply, f.NoRefresh, f.Targets, f.State = []string{"validate"}, false, false, nil, ""
		}, "outranked apply, refresh, targets, state in"},
		{"core", Flags{Core: true}, func(f *Flags) { f.Provider, f.Core = "", true }, "outranked provider in"},
		{"repeat", Flags{Repeat: 9}, func(f *Flags) { f.Repeat = 9 }, "outranked repeat in"},
		{"var", Flags{Vars: []workspace.Var{mine}}, func(f *Flags) { f.Vars = append(f.Vars[:2:2], mine) }, "vars"},
		{"var var-file", Flags{Vars: whole.Vars}, func(*Flags) {}, "vars"},
		{"", Flags{Typed: []string{"plan", "-state=s"}}, func(f *Flags) {
			f.Typed, f.Apply, f.NoRefresh, f.Targets, f.State = []string{"plan", "-state=s"}, false, false, nil, ""
		}, "outranked apply, refresh, targets, state in"},
		{"allow-writes", Flags{AllowWrites: true}, func(f *Flags) { *f = Flags{Dir: dir, AllowWrites: true} }, "not read"},
		{"script", Flags{Script: "true"}, func(f *Flags) { *f = Flags{Dir: dir, Script: "true"} }, "not read"},
	} {
		c.flags.Dir = dir
		got, err := c.flags.WithCaseFile(strings.Fields(c.given))
		notes := strings.Join(got.Notes, " ")
		if err != nil || !strings.Contains(notes, c.says) || strings.Contains(notes, "hunter2") {
			t.Errorf("%q: got %v and the notes %q, want %q", c.given, err, notes, c.says)
		}
		want := whole
		c.want(&want)
		got.Notes = nil
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %s", c.given, diff)
		}
	}
}

func TestACaseFileStartsNoProvisioner(t *testing.T) {
	const provisioned = "resource \"a_b\" \"c\" {\n  provisioner \"local-exec\" {}\n}\n"
	const call = `module "m" { source = "./m" }`
	for name, c := range map[string]struct {
		files   map[string]string
		applies bool
	}{
		"none":         {map[string]string{"main.tf": call, "m/main.tf": `module "up" { source = "../" }`}, true},
		"root":         {map[string]string{"main.tf": provisioned}, false},
		"override":     {map[string]string{"main.tf": "", "override.tf": provisioned}, false},
		"json":         {map[string]string{"a.tf.json": `{"resource":{"a_b":{"c":{"provisioner":{"file":{}}}}}}`}, false},
		"removed":      {map[string]string{"main.tofu": "removed {\n  provisioner \"local-exec\" {}\n}\n"}, false},
		"action":       {map[string]string{"main.tf": `action "a_b" "c" {}`}, false},
		"local module": {map[string]string{"main.tf": call, "m/main.tf": provisioned}, false},
		"other module": {map[string]string{"main.tf": `module "m" { source = "a/b/c" }`}, false},
	} {
		c.files[CaseFileName] = "apply = true"
		got, err := Flags{Dir: caseDir(t, c.files)}.WithCaseFile(nil)
		if asks := strings.Contains(strings.Join(got.Notes, ""), "Give --apply"); err != nil ||
			got.Apply != c.applies || asks == c.applies {
			t.Errorf("%s: got %v, apply %t, notes %q", name, err, got.Apply, got.Notes)
		}
	}
}

func TestACaseFileRefusesOtherOptions(t *testing.T) {
	for _, text := range []string{
		`allow_writes = true`, `script = "true"`, `reset = "true"`, `mirror = "m"`, `timeout = "soon"`, `apply = {`,
	} {
		_, err := Flags{Dir: caseDir(t, map[string]string{CaseFileName: text})}.WithCaseFile(nil)
		if err == nil || !strings.Contains(err.Error(), CaseFileName) || !strings.Contains(err.Error(), "--no-case-file") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
