//go:build unix

package tfcli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
	"github.com/tfbisect/tfbisect/runner"
)

func TestMain(m *testing.M) {
	runner.Main()
	m.Run()
}

// A machine has a configuration, a directory for executables that is all of PATH, and a releases site
// with Terraform 1.2.3.
type machine struct {
	*testing.T
	dir, bin, realCLI string
	catalog           *release.Catalog
}

func newMachine(t *testing.T) *machine {
	m := &machine{T: t, dir: t.TempDir(), bin: t.TempDir()}
	found := testbed.NeedTerraform(t)
	m.realCLI = filepath.Join(t.TempDir(), "the réal cli")
	m.must(os.Symlink(found, m.realCLI))
	t.Setenv("PATH", m.bin)
	t.Setenv("REAL", m.realCLI)
	m.must(os.WriteFile(filepath.Join(m.dir, ".selected"), nil, 0o600))

	site, err := releasetest.Site(releasetest.Config{Products: []releasetest.Product{
		{Executable: m.script("released", "echo Terraform v1.2.3"), Versions: []string{"1.2.3"}},
	}})
	m.must(err)
	t.Cleanup(site.Close)
	store, err := cache.Open(t.TempDir(), 0)
	m.must(err)
	m.catalog, err = release.New(store, release.Options{ReleasesURL: site.URL, ReleasesKeyFile: site.KeyFile})
	m.must(err)
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) script(name, text string) (path string) {
	path = filepath.Join(m.bin, name)
	m.must(os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return path
}

func (m *machine) choose(given, required string) (Choice, error) {
	installed, err := Installed(m.Context(), m.dir, given, nil)
	if err != nil {
		return Choice{}, err
	}
	need := Need{Dir: m.dir, Required: constraints(required), Given: given != "", Scratch: m.TempDir()}
	choice, err := Choose(m.Context(), installed, need, m.catalog)
	if choice.Build != nil {
		m.Cleanup(choice.Build.Release)
	}
	return choice, err
}

// chooses demands the path of the choice, and a phrase of its one note or "" for none.
func (m *machine) chooses(given, required, path, note string) Choice {
	m.Helper()
	choice, err := m.choose(given, required)
	m.must(err)
	if path == "" && choice.Build != nil {
		path = choice.Build.Path
	}
	notes := strings.Join(choice.Notes, "\n")
	if choice.Path != path || !strings.Contains(notes, note) || len(choice.Notes) != min(len(note), 1) {
		m.Errorf("chose %s with the notes %q, want %s and %q", choice.Path, notes, path, note)
	}
	return choice
}

func (m *machine) refuses(given, required, phrase string) {
	m.Helper()
	if _, err := m.choose(given, required); err == nil || !strings.Contains(err.Error(), phrase) {
		m.Errorf("got the error %v, want %q", err, phrase)
	}
}

func TestExecutableOnPathIsTakenAsItIs(t *testing.T) {
	m := newMachine(t)
	path := filepath.Join(m.bin, "terraform")
	m.must(os.Symlink(m.realCLI, path))
	if choice := m.chooses("", "", path, ""); choice.wrapped || choice.Platform != release.NativePlatform {
		t.Errorf("got %#v", choice)
	}
}

func TestExecutableBehindAWrapperIsFound(t *testing.T) {
	for name, script := range map[string]string{
		"selects by directory": `[ -f .selected ] && exec "$REAL" "$@"`,
		"starts a child":       `echo "[command]$REAL $*"; "$REAL" "$@"; exit 0`,
		"merges the streams":   `exec "$REAL" "$@" 2>&1`,
		"calls another":        `exec inner "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.script("inner", `exec "$REAL" "$@"`)
			wrapper := m.script("terraform", script)
			m.chooses("", "", m.realCLI, "without the wrapper")
			if choice, err := m.choose(wrapper, ""); err != nil || choice.Path != wrapper {
				t.Errorf("with --terraform, got %s and %v", choice.Path, err)
			}
		})
	}
}

func TestWrapperThatHidesTheExecutable(t *testing.T) {
	m := newMachine(t)
	// The path that it logs is inside a container. Here it is another release.
	wrapper := m.script("terraform", `echo Terraform v1.0.1; echo "CLI args: []string{\"$REAL\"}" >&2`)
	m.chooses("", "", wrapper, "")

	m.script("terraform", "[ -f .selected ] && echo Terraform v1.2.3 || echo Terraform v1.9.9")
	choice := m.chooses("", "", "", "without the wrapper")
	if choice.Build == nil || choice.String() != "Terraform 1.2.3" {
		t.Errorf("installed %s", choice)
	}
	m.chooses(wrapper, "", wrapper, "Terraform 1.9.9 outside it, so probes may not have run Terraform 1.2.3")

	m.script("terraform", "[ -f .selected ] && echo Terraform v1.2.4 || echo Terraform v1.9.9")
	m.refuses("", "", "runs Terraform 1.2.4 in the configuration's directory but Terraform 1.9.9 in a sandbox")
	m.script("terraform", "[ -f .selected ] && echo OpenTofu v1.2.3")
	m.refuses("", "", "but nothing in a sandbox")
}

func TestRequiredVersionDecides(t *testing.T) {
	m := newMachine(t)
	if choice := m.chooses("", "", "", ""); choice.Build == nil || choice.Platform != release.NativePlatform {
		t.Errorf("with nothing on PATH, got %#v", choice)
	}
	terraform, tofu := m.script("terraform", "echo Terraform v1.5.7"), m.script("tofu", "echo OpenTofu v1.12.1")
	m.chooses("", ">= 1.0", terraform, "")
	m.chooses("", ">= 1.6", tofu, "")
	m.chooses("", "< 1.5", "", "")
	m.refuses("", "1.0.0", `meets required_version "1.0.0"`)
	m.chooses(terraform, ">= 1.6", terraform, "does not meet required_version")
	m.chooses(tofu, "1.5.7", tofu, "")

	m.must(os.WriteFile(filepath.Join(m.dir, "main.tofu"), nil, 0o600))
	m.chooses("", "1.5.7", tofu, "")
	m.script("tofu", "echo OpenTofu v1.11.5")
	m.refuses("", "1.2.3", "no tofu on PATH is suitable")
}

func TestUnusableCLI(t *testing.T) {
	m := newMachine(t)
	m.refuses("missing", "", "give the path of a terraform or tofu executable")
	m.refuses(m.script("old", "echo Terraform v0.13.7"), "", "too old")
	m.script("terraform", `printf '\n\033[31mno version is set\033[0m\n' >&2; exit 126`)
	m.refuses("", "", `(it printed "no version is set")`)
}
