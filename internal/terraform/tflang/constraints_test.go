package tflang

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

var releases = []string{"0.9.0", "1.0.0", "1.2.0-beta1", "1.2.0", "1.2.5", "1.3.0-rc1", "1.9.0", "2.0.0-beta1", "2.0.0"}

// newest gives the release that each constraint selects, or none.
var newest = map[string]string{
	"~> 1":                      "1.9.0",
	"~>0":                       "0.9.0",
	"~> 1.2, ~> 1.2.0":          "1.2.5",
	"~> 1.2.0-beta1":            "1.2.5",
	"~> 1.2-beta1":              "1.9.0",
	"1":                         "1.0.0",
	"<= 1.2":                    "1.2.0",
	"<= 2.0.0-beta1":            "1.9.0",
	"> 1.2.0-beta1, < 1.2.1":    "1.2.0",
	">= 1.3.0-rc1, < 1.9":       "",
	"= 1.3.0-rc1, >= 1.0":       "1.3.0-rc1",
	"2.0.0-beta1, ~> 1":         "2.0.0-beta1",
	"1.3.0-rc1, >= 1.3.0":       "",
	"1.3.0-rc1, != 1.3.0-rc1":   "",
	"!= 2.0.0, != 1.9.0, > 0.1": "1.2.5",
}

func TestProviderConstraints(t *testing.T) {
	for text, want := range newest {
		merged := MergeConstraints(nil, version.MustConstraints(version.NewConstraint(text)))
		constraints, got := ProviderConstraints(merged), ""
		for _, release := range releases {
			if constraints.Check(version.Must(version.NewVersion(release))) {
				got = release
			}
		}
		if got != want {
			t.Errorf("%q became %q and selects %q, want %q", text, constraints, got, want)
		}
	}
}

func TestInitSelectsTheSameReleases(t *testing.T) {
	cli := testbed.NeedTerraform(t)
	mirror := t.TempDir()
	for _, release := range releases {
		dir := filepath.Join(mirror, "example.com/a/b", release, runtime.GOOS+"_"+runtime.GOARCH)
		must(t, os.MkdirAll(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, "terraform-provider-b"), nil, 0o755))
	}
	installed := regexp.MustCompile(`Installed example.com/a/b v(\S+)`)
	for text, want := range newest {
		config := fmt.Sprintf("terraform {\nrequired_providers {\nb = { source = \"example.com/a/b\", version = %q }\n}\n}", text)
		cmd := exec.CommandContext(t.Context(), cli, "init", "-no-color", "-plugin-dir", mirror)
		cmd.Dir, cmd.Env = filepath.Dir(write(t, "main.tf", config)), append(os.Environ(), "CHECKPOINT_DISABLE=1")
		out, _ := cmd.CombinedOutput()
		got := ""
		if m := installed.FindSubmatch(out); m != nil {
			got = string(m[1])
		}
		if got != want {
			t.Errorf("for %q init chose %q, want %q:\n%s", text, got, want, out)
		}
	}
}
