package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// files maps a slash path to its content, or to "-> TARGET" for a link.
type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// directory writes f to a new directory with an awkward name. $TOP stands for its path.
func directory(t testing.TB, f files) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	top = filepath.Join(top, "my projé")
	for name, content := range f {
		path := filepath.Join(top, name)
		content = strings.ReplaceAll(content, "$TOP", filepath.ToSlash(top))
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return top
}

// contents describes everything below dir.
func contents(t *testing.T, dir string) files {
	t.Helper()
	got := files{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		text, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			text = read(t, path)
		}
		got[strings.TrimPrefix(path, dir)] = fmt.Sprint(info.Mode(), text)
		return nil
	}))
	return got
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func trySnapshot(t testing.TB, opts Options, tools Tools) (*Snapshot, error) {
	c, err := Load(opts)
	if err != nil {
		return nil, err
	}
	return c.Snapshot(t.Context(), t.TempDir(), tools)
}

func snapshot(t testing.TB, opts Options, tools Tools) *Snapshot {
	t.Helper()
	s, err := trySnapshot(t, opts, tools)
	must(t, err)
	return s
}

// open also checks that no link leads out of the sandbox.
func open(t *testing.T, s *Snapshot) *Sandbox {
	t.Helper()
	b, err := s.Sandbox()
	must(t, err)
	must(t, filepath.WalkDir(b.Root, func(path string, _ fs.DirEntry, err error) error {
		if target, err := filepath.EvalSymlinks(path); err != nil || !disk.Within(b.Root, target) {
			t.Errorf("%s leads to %q (%v)", path, target, err)
		}
		return err
	}))
	return b
}

func terraform(ctx context.Context, dir string, args ...string) (string, error) {
	cli, err := testbed.Terraform()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, cli, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_DATA_DIR=")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%v: %w\n%s", args, err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

var realGet = Tools{GetModules: func(ctx context.Context, dir string) error {
	_, err := terraform(ctx, dir, "get", "-no-color")
	return err
}}

// result applies the sandbox, without init, and returns its output "result" as JSON.
func result(t *testing.T, b *Sandbox) string {
	t.Helper()
	testbed.NeedTerraform(t)
	args := []string{"apply", "-auto-approve", "-input=false", "-no-color"}
	for _, name := range b.VarFiles {
		args = append(args, "-var-file="+name)
	}
	_, err := terraform(t.Context(), b.Dir, args...)
	must(t, err)
	out, err := terraform(t.Context(), b.Dir, "output", "-json", "result")
	must(t, err)
	return out
}

func stateWith(resources ...string) string {
	return `{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"l","outputs":{},"resources":[` + strings.Join(resources, ",") + "]}"
}

func pulled(state string) Tools {
	return Tools{PullState: func(context.Context) ([]byte, error) { return []byte(state), nil }}
}
