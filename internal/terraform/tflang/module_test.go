package tflang

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func moduleDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestReadModuleAppliesOverrides(t *testing.T) {
	dir := moduleDir(t, map[string]string{
		".hidden.tf": "{",
		"main.tf": "\ufeff" + strings.ReplaceAll(`terraform {
  backend "s3" {}
  required_providers {
    a = { source = "x/a", version = "1.0.0" }
    b = "2.0.0"
  }
}
module "m" {
  source  = "x/m/a"
  version = "1.0.0"
}
`, "\n", "\r\n"),
		"a_override.tf.json": `{"module": {"m": {"version": "3.0.0"}},
"terraform": {"cloud": {}, "required_providers": {"a": {"source": "y/a"}}}}`,
		"main.tofu": `module "t" { source = "./t" }`,
	})
	const providers = "y/a  a_override.tf.json:2, hashicorp/b 2.0.0 main.tf:5, "
	for dialect, want := range map[Dialect]string{
		Terraform: "m x/m/a 3.0.0, " + providers + "cloud",
		Either:    "m x/m/a 3.0.0, t ./t , " + providers + "cloud",
		Tofu:      "t ./t , m  3.0.0, y/a  a_override.tf.json:2, cloud",
	} {
		m, err := ReadModule(dir, ReadOptions{Dialect: dialect})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, call := range m.Calls() {
			got = append(got, call.Name+" "+call.Text("source")+" "+call.Text("version"))
		}
		required := m.RequiredProviders()
		for _, name := range slices.Sorted(maps.Keys(required)) {
			r := required[name]
			address, _ := r.Address(false)
			got = append(got, fmt.Sprintf("%s %s %s:%d",
				address.ForDisplay(), LiteralText(r.Version), r.File.Name, r.Range.Start.Line))
		}
		backend, err := m.Backend()
		if got := strings.Join(append(got, BackendType(backend)), ", "); got != want || err != nil {
			t.Errorf("dialect %d:\ngot  %s, %v\nwant %s", dialect, got, err, want)
		}
	}
}

func TestReadModuleKeepsWhatItCanRead(t *testing.T) {
	dir := moduleDir(t, map[string]string{"a.tf": "a = [", "b.tf.json": "[", "c.tf": `provider "p" {}`})
	m, err := ReadModule(dir, ReadOptions{})
	if err == nil || !strings.Contains(err.Error(), "a.tf") || len(m.Providers()) != 1 {
		t.Errorf("got %v and %d providers", err, len(m.Providers()))
	}
}

func TestEphemeralVariable(t *testing.T) {
	const ephemeral = `variable "a" { ephemeral = true }`
	for _, c := range []struct {
		files                   map[string]string
		wantEphemeral, isSecret bool
	}{
		{map[string]string{"a.tf": ephemeral}, true, true},
		{map[string]string{"a.tf": `variable "a" { ephemeral = "true" }`}, true, true},
		{map[string]string{"a.tf.json": `{"variable": {"a": {"ephemeral": true}}}`}, true, true},
		{map[string]string{"a.tf": `variable "a" { default = { ephemeral = true } }`}, false, false},
		{map[string]string{"a.tf": `variable "a" { ephemeral = var.b }`}, false, false},
		{map[string]string{"a.tf": ephemeral, "override.tf": `variable "a" { ephemeral = false }`}, false, true},
	} {
		m, _ := ReadModule(moduleDir(t, c.files), ReadOptions{})
		if v := m.Variables()["a"]; v.Ephemeral != c.wantEphemeral || v.Secret != c.isSecret {
			t.Errorf("%q: got %+v", c.files, v)
		}
	}
}

func TestInputsOutrankEachOther(t *testing.T) {
	dir := moduleDir(t, map[string]string{
		"main.tf.json":     `{"variable": {"a": {}, "b": {}, "c": {}, "d": {}, "e": {}}}`,
		"terraform.tfvars": "b = \"file\"\nc = \"file\"\n",
		"a.auto.tfvars":    "c = \"auto\"\nd = \"auto\"\n",
		"named.tfvars":     "d = \"named\"\ne = \"named\"\n",
	})
	m, _ := ReadModule(dir, ReadOptions{})
	inputs, err := m.Variables().ReadInputs(dir, func(string) (string, bool) { return "env", true },
		[]VarFlag{{Assignment: "d=flag"}, {File: filepath.Join(dir, "named.tfvars")}, {Assignment: "e=flag"}})
	want := map[string]string{"a": "env", "b": "file", "c": "auto", "d": "named", "e": "flag"}
	isText := func(v cty.Value, text string) bool { return v.AsString() == text }
	if err != nil || !maps.EqualFunc(inputs.Values(), want, isText) {
		t.Errorf("got %#v, %v", inputs.Values(), err)
	}
}

func TestElementsAt(t *testing.T) {
	m, _ := ReadModule(moduleDir(t, map[string]string{
		"a.tf":      "resource \"t\" \"n\" {\n  rule {\n    ports = [\n 1]\n  }\n}\n\n",
		"b.tf.json": "{\"resource\": {\"t\": {\"m\": {\n\"rule\": [\n{\"x\": 1},\n{\"y\": 2}\n]}}}}",
	}), ReadOptions{})
	for _, c := range []struct {
		file       string
		line       int
		path, text string
	}{
		{"a.tf", 4, "resource rule ports", "ports = [\n 1]"},
		{"a.tf", 2, "resource rule", "rule {\n    ports = [\n 1]\n  }"},
		{"a.tf", 7, "", ""},
		{"b.tf.json", 4, "resource t m rule y", `"y": 2`},
	} {
		file := m.File(c.file)
		var names []string
		text := ""
		for _, element := range file.ElementsAt(c.line) {
			names = append(names, element.Name)
			text = string(element.Range.SliceBytes(file.Bytes))
		}
		if path := strings.Join(names, " "); path != c.path || text != c.text {
			t.Errorf("%s:%d: got %q, %q", c.file, c.line, path, text)
		}
	}
}
