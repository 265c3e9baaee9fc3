package minimize

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestScriptAndWhatItNamesStay(t *testing.T) {
	want := []string{
		"check.sh", "expected/a.txt", "lib/env.sh", "main.tf", "notes.tf", "prod.tfvars", "profile", "terraform.tfvars",
	}
	in := setUp(t, t.TempDir(), files{
		"main.tf": `resource "cloud_thing" "bad" {}`, "notes.tf": `resource "cloud_thing" "spare" {}`,
		"check.sh":   ". ./lib/env.sh\r\nterraform plan -var-file=prod.tfvars | grep -f expected/*\r\n",
		"lib/env.sh": "export PROFILE=$(cat profile)", "profile": "sandbox", "expected/a.txt": "boom",
		"prod.tfvars": "", "terraform.tfvars": `password = "s3cret"`,
		"lib/other.sh": "", "dev.tfvars": "", "file": "", "README.md": "",
	}, func(f files) bool {
		for _, name := range want {
			if _, ok := f[name]; !ok && name != "main.tf" {
				t.Errorf("an attempt lacks %s", name)
			}
		}
		return f.has(`"bad"`)
	})
	if err := os.Chmod(filepath.Join(in.Dir, "check.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	in.Keep = []string{"sh", "./check.sh", ".", "..", "/bin/sh", "../../x", "notes.tf", "terraform.tfvars", ""}
	_, f := reduced(t, in)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(f))); diff != "" {
		t.Error(diff)
	}
	expect(t, f, nil, []string{"spare", "s3cret"})
	if info, err := os.Stat(filepath.Join(in.Scratch, "out", "check.sh")); err != nil || runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
		t.Errorf("the script cannot be run: %v, %v", info, err)
	}
}

func TestEmptyResultIsAnError(t *testing.T) {
	in := setUp(t, t.TempDir(), files{"main.tf": `resource "cloud_thing" "a" {}`}, func(files) bool { return true })
	if e, err := Reduce(t.Context(), in); !errors.Is(err, ErrEmpty) {
		t.Errorf("got %+v and %v, want ErrEmpty", e, err)
	}
}

func TestProviderThatFailsAsItLoadsIsAnExample(t *testing.T) {
	_, f := reduced(t, setUp(t, t.TempDir(), files{"main.tf": `resource "cloud_thing" "a" {}`}, needs("hashicorp/cloud")))
	expect(t, f, []string{`version = "4.11.0"`}, []string{"resource"})
}

func TestNameInAnotherLetterCase(t *testing.T) {
	all := []string{"Bin/check.sh", "a.txt", "A.txt", "checks.txt"}
	for typed, want := range map[string]string{
		"bin/CHECK.sh": "Bin/check.sh", "bin": "Bin", "a.txt": "a.txt", "A.txt": "A.txt", "CHECK": "CHECK",
	} {
		if got := asListed(typed, all); got != want {
			t.Errorf("%s gave %s, want %s", typed, got, want)
		}
	}
}

func TestProviderKeepsAFileWhoseNameNeedsEscapes(t *testing.T) {
	_, f := reduced(t, setUp(t, t.TempDir(), files{
		"main.tf":        "provider \"cloud\" { config = \"a$${b}%%{c}.yaml\" }\nresource \"cloud_thing\" \"bad\" {}",
		"a${b}%{c}.yaml": "sandbox account", "other.yaml": "spare",
	}, needs(`"bad"`)))
	expect(t, f, []string{"sandbox account"}, []string{"spare"})
}
