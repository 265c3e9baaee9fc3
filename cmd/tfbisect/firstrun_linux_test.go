package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// queueThatCrashes fails in an apply, on releases that lack the identity calls of Terraform 1.12.
const (
	queueThatCrashes = "resource \"sample_queue\" \"q\" {\n  name = \"q\"\n  policy {}\n}\n"
	queueCrashRange  = "1.3.0 good [1.4.0 1.6.0] good 1.7.0"
)

func cliHasEphemeralVariables(t *testing.T) bool {
	t.Helper()
	ask := exec.Command(testbed.NeedTerraform(t), "version")
	ask.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
	out, err := ask.Output()
	m := regexp.MustCompile(`(Terraform|OpenTofu) v(\S+)`).FindStringSubmatch(string(out))
	if m == nil {
		t.Fatalf("no version in %q: %v", out, err)
	}
	since := map[string]string{"Terraform": "1.10", "OpenTofu": "1.11"}[m[1]]
	return !goversion.Must(goversion.NewVersion(m[2])).LessThan(goversion.Must(goversion.NewVersion(since)))
}

func TestFirstRunWithAnEphemeralVariable(t *testing.T) {
	setting := "sensitive"
	if cliHasEphemeralVariables(t) {
		setting = "ephemeral"
	}
	l := newLab(t, files{
		"main.tf":  pinned("1.4.0") + queueThatCrashes,
		"token.tf": "variable \"token\" { " + setting + " = true }\nprovider \"sample\" { token = var.token }\n",
	})
	l.finds(queueCrashRange, "--apply", "--var", "token=abcdefgh")
}

func TestFirstRunWithPathsThatTerraformWouldExpand(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0") + queueThatCrashes})
	odd := filepath.Join(l.home, "$USER ${x} %{y}")
	l.must(os.Mkdir(odd, 0o700))
	l.must(os.Symlink(mirror, filepath.Join(odd, "mirror")))
	tmp, err := os.MkdirTemp("/tmp", "$a|") // short, or another would be used
	l.must(err)
	l.Cleanup(func() { _ = os.RemoveAll(tmp) })
	l.source = []string{"--mirror", filepath.Join(odd, "mirror")}
	l.env = append(l.env, "HOME="+odd, "TFBISECT_CACHE_DIR="+filepath.Join(odd, "cache"), "TMPDIR="+tmp)
	l.finds(queueCrashRange, "--apply")
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
