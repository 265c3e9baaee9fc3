package workspace_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/workspace"
)

// openSealed returns the text of a sandbox of top/root, beside which lie files that it must not get at.
func openSealed(t *testing.T, given map[string]string) (string, error) {
	home := t.TempDir()
	all := map[string]string{
		"private/main.tf": "# PRIVATE", "private/key": "PRIVATE", "private/terraform.tfstate": "PRIVATE",
		".git/HEAD": "ref: PRIVATE", "top/shared/file": "SHARED",
	}
	for name, text := range given {
		all["top/root/"+name] = strings.ReplaceAll(text, "HOME", filepath.ToSlash(home))
	}
	for name, text := range all {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700)
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("TF_VAR_users", "PRIVATE")
	t.Setenv("TF_DATA_DIR", filepath.Join(home, "private"))
	config, err := workspace.Load(workspace.Options{
		Dir: filepath.Join(home, "top", "root"),
		Seal: &workspace.Seal{
			Top:     filepath.Join(home, "top"),
			CopyAll: true,
			Env:     map[string]string{"TF_VAR_given": "1"},
		},
	})
	if err != nil {
		return "", err
	}
	snapshot, err := config.Snapshot(t.Context(), t.TempDir(), workspace.Tools{
		GetModules: func(context.Context, string) error { panic("a module was fetched") },
		PullState:  func(context.Context) ([]byte, error) { panic("a backend was asked") },
	})
	if err != nil {
		return "", err
	}
	sandbox, err := snapshot.Sandbox()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = filepath.WalkDir(sandbox.Root, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		text.Write(content)
		return err
	})
	return text.String(), err
}

func TestSealedConfigurationReadsNothingOutside(t *testing.T) {
	const call, manifest = `module "m" { source = "a/b/c" }`, ".terraform/modules/modules.json"
	installedIn := func(dir string) string { return `{"Modules":[{"Key":"m","Source":"a/b/c","Dir":"` + dir + `"}]}` }
	for name, test := range map[string]struct {
		files       map[string]string
		has, refuse string
	}{
		"paths": {has: "SHARED", files: map[string]string{"main.tf": `
			variable "given" {}
			locals {
			  a = [file("../../private/key"), fileset("../..", "**"), file("../../priv${var.given}"), file("../shared/file")]
			}
			data "external" "e" { program = ["git", "rev-parse", "HEAD"] }`}},
		"a local backend": {files: map[string]string{"main.tf": `terraform {
			  backend "local" { path = "../../private/terraform.tfstate" }
			}`}},
		"a remote backend": {files: map[string]string{"main.tf": `terraform {
			  backend "http" { address = "http://backend.invalid" }
			}`}},
		"a module that it brings": {has: "BROUGHT", files: map[string]string{
			"main.tf": call, manifest: installedIn(".terraform/modules/m"), ".terraform/modules/m/main.tf": "# BROUGHT",
		}},
		"a local module": {refuse: "lies outside", files: map[string]string{"main.tf": `module "m" { source = "../../private" }`}},
		"a module's module": {refuse: "module", files: map[string]string{
			"main.tf": call, manifest: installedIn(".terraform/modules/m"),
			".terraform/modules/m/main.tf": `module "n" { source = "` + strings.Repeat("../", 40) + `HOME/private" }`,
		}},
		"a module to fetch":   {refuse: "modules", files: map[string]string{"main.tf": call}},
		"one listed outside":  {refuse: "not install", files: map[string]string{"main.tf": call, manifest: installedIn("HOME/private")}},
		"the user's variable": {refuse: "no value", files: map[string]string{"main.tf": `variable "users" {}`}},
	} {
		text, err := openSealed(t, test.files)
		if (err == nil) != (test.refuse == "") || err != nil && !strings.Contains(err.Error(), test.refuse) {
			t.Errorf("%s: got %v, want %q", name, err, test.refuse)
		}
		if strings.Contains(text, "PRIVATE") || !strings.Contains(text, test.has) {
			t.Errorf("%s: the sandbox holds %s", name, text)
		}
	}
}
