package casefile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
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
	dir := caseDir(t, map[string]string{"main.tf": "", Name: "\ufeff" + strings.Join([]string{
		`provider = "acme"`, `apply = true`, `refresh = false`, `targets = ["a.a"]`, `var_files = ["f.tfvars"]`,
		`vars = { x = "hunter2" }`, `state = "old.tfstate"`, `workspace = "w"`, `repeat = 3`, `timeout = "5m"`,
	}, "\r\n")})
	whole := spec.Request{
		Subject: spec.Subject{Provider: "acme"}, Repeat: 3, Timeout: 5 * time.Minute,
		Action: spec.Action{Name: tfcmd.Apply, NoRefresh: true, Targets: []string{"a.a"}},
		Values: spec.Values{
			Vars:  []workspace.Var{{File: filepath.Join(dir, "f.tfvars")}, {Assignment: "x=hunter2"}},
			State: filepath.Join(dir, "old.tfstate"), Workspace: "w",
		},
	}
	mine := workspace.Var{Assignment: "x=mine"}
	type request = spec.Request
	typed := func(line ...string) request { return request{Action: spec.Action{Line: line}} }
	onlyLine := func(line ...string) func(*request) {
		return func(r *request) {
			r.Action = spec.Action{Line: line}
			r.Values.State = ""
		}
	}
	writes := request{Action: spec.Action{AllowWrites: true}}
	script := request{Action: spec.Action{Script: "true"}}
	for _, c := range []struct {
		given string
		asked request
		want  func(*request)
		says  string
	}{
		{"", request{}, func(*request) {}, "came from tfbisect.hcl: provider, apply, refresh, targets, vars, var_files, state"},
		{"apply refresh", request{}, func(r *request) { r.Action = spec.Action{Targets: r.Action.Targets} },
			"overrode apply, refresh in"},
		{"destroy", request{Action: spec.Action{Name: tfcmd.Destroy}}, func(r *request) { r.Action.Name = tfcmd.Destroy },
			"overrode apply in"},
		{"fail-on", request{Rule: symptom.AnyChange{}}, func(r *request) {
			r.Action.Name = ""
			r.Rule = symptom.AnyChange{}
		}, "overrode apply in"},
		{"fail-on", request{Rule: symptom.Hang{}}, func(r *request) { r.Rule = symptom.Hang{} }, "provider, apply"},
		{"", typed("validate"), onlyLine("validate"), "overrode apply, refresh, targets, state in"},
		{"", typed("plan", "-state=s"), onlyLine("plan", "-state=s"), "overrode apply, refresh, targets, state in"},
		{"core", request{Subject: spec.Subject{CLI: true}}, func(r *request) { r.Subject = spec.Subject{CLI: true} },
			"overrode provider in"},
		{"repeat", request{Repeat: 9}, func(r *request) { r.Repeat = 9 }, "overrode repeat in"},
		{"var", request{Values: spec.Values{Vars: []workspace.Var{mine}}},
			func(r *request) { r.Values.Vars = append(r.Values.Vars[:2:2], mine) }, "vars"},
		{"var var-file", request{Values: spec.Values{Vars: whole.Values.Vars}}, func(*request) {}, "vars"},
		{"allow-writes", writes, func(r *request) { *r = writes }, "not read"},
		{"script", script, func(r *request) { *r = script }, "not read"},
	} {
		got, err := WithDefaults(session.Options{Path: dir, Request: c.asked}, strings.Fields(c.given))
		notes := strings.Join(got.Notes, " ")
		if err != nil || !strings.Contains(notes, c.says) || strings.Contains(notes, "hunter2") {
			t.Errorf("%q: got %v and the notes %q, want %q", c.given, err, notes, c.says)
		}
		want := whole
		c.want(&want)
		if !reflect.DeepEqual(got.Request, want) {
			t.Errorf("%q: got %+v, want %+v", c.given, got.Request, want)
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
		c.files[Name] = "apply = true"
		got, err := WithDefaults(session.Options{Path: caseDir(t, c.files)}, nil)
		applies := got.Request.Action.Name == tfcmd.Apply
		if asks := strings.Contains(strings.Join(got.Notes, ""), "Give --apply"); err != nil ||
			applies != c.applies || asks == c.applies {
			t.Errorf("%s: got %v, apply %t, notes %q", name, err, applies, got.Notes)
		}
	}
}

func TestACaseFileRefusesOtherOptions(t *testing.T) {
	for _, text := range []string{
		`allow_writes = true`, `script = "true"`, `reset = "true"`, `mirror = "m"`, `timeout = "soon"`, `apply = {`,
		"apply = true\ndestroy = true",
	} {
		_, err := WithDefaults(session.Options{Path: caseDir(t, map[string]string{Name: text})}, nil)
		if err == nil || !strings.Contains(err.Error(), Name) || !strings.Contains(err.Error(), "--no-case-file") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
