package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

const (
	queue    = "resource \"acme_queue\" \"q\" {}\n"
	state    = `{"version": 4, "lineage": "l", "resources": []}`
	complain = "`terraform plan` gives\n```\nError: Out of luck\n```\n"
)

var given = workspace.Var{Assignment: "a=given"}

func must(t *testing.T, err error) {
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

func directoryWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// open opens a source for a plan with one variable, and returns the directory in which it may write.
func open(t *testing.T, src Source) (_ *Input, workDir string, _ error) {
	t.Helper()
	c, err := cache.Open(directoryWith(t, nil), 0)
	must(t, err)
	work, err := c.NewWork()
	must(t, err)
	in, err := src.Open(t.Context(), Options{
		Workspace: workspace.Options{Vars: []workspace.Var{given}}, Work: work, Journal: journal.New(nil, ""),
	})
	t.Cleanup(func() {
		in.Close()
		must(t, work.Close())
	})
	return in, work.Dir, err
}

func find(t *testing.T, path string) Source {
	t.Helper()
	src, err := Find(path, []workspace.Var{given})
	must(t, err)
	return src
}

func TestADirectoryIsReadInPlaceWithTheUsersEnvironment(t *testing.T) {
	t.Setenv("TF_CLI_ARGS_plan", "-var a=implied")
	t.Setenv("TF_CLI_ARGS_init", "-backend-config=key=k")
	dir := directoryWith(t, map[string]string{"main.tf": queue})
	src := find(t, dir)
	in, _, err := open(t, src)
	must(t, err)
	if in.Seal != nil || src.Origin().Sealed != "" || in.Home != "" || in.Workspace.Dir != dir || in.CLIDir != dir {
		t.Errorf("got %+v", in)
	}
	same(t, "providers", src.Providers(), []string{"acme"})
	same(t, "variables", in.Workspace.Vars, []workspace.Var{{Assignment: "a=implied"}, given})
	same(t, "backend", in.Workspace.BackendConfig, []string{"key=k"})
}

func TestAUnitIsFoundWithoutRunningTerragrunt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	dir := directoryWith(t, map[string]string{"terragrunt.hcl": ""})
	same(t, "source", find(t, dir), Source(Unit(dir)))
}

// openSealed demands what holds for each input that may be a stranger's.
func openSealed(t *testing.T, path string) (Source, *Input) {
	t.Helper()
	t.Setenv("TF_CLI_ARGS_plan", "-var a=implied") // which is not for them
	src := find(t, path)
	in, work, err := open(t, src)
	must(t, err)
	if in.Seal == nil || in.Workspace.Seal == nil || src.Origin().Sealed == "" || in.Home != path {
		t.Fatalf("got %+v", in)
	}
	for _, inside := range []string{in.Workspace.Dir, in.Workspace.StateFile, in.CLIDir} {
		if !disk.Within(work, inside) {
			t.Errorf("%s is outside %s", inside, work)
		}
	}
	if disk.Within(in.Workspace.Seal.Top, in.CLIDir) {
		t.Error("a version manager would read the stranger's files")
	}
	again, _, err := open(t, src)
	must(t, err)
	if in.Digest == "" || again.Digest != in.Digest {
		t.Errorf("the digests are %q and %q", in.Digest, again.Digest)
	}
	same(t, "providers", src.Providers(), []string{"acme"})
	same(t, "state", strings.TrimSpace(read(t, in.Workspace.StateFile)), state)
	return src, in
}

func TestARecordingIsUnpackedAndSealed(t *testing.T) {
	dir := directoryWith(t, map[string]string{"top/root/main.tf": queue, "top/a.tfvars": "a = 1", "state": state})
	path := filepath.Join(dir, "a.tfrec")
	must(t, recording.Write(path, recording.Contents{
		Manifest: recording.Manifest{
			Format: recording.Format, Command: "apply", Failed: true, CLI: recording.CLI{Version: "1.11.4"},
			Providers: []recording.Provider{{Address: "registry.terraform.io/hashicorp/acme", Version: "1.0.0"}},
			Dir:       "root", VarFiles: []string{"a.tfvars"}, Workspace: "staging",
		},
		Tree:  recording.Tree{Top: filepath.Join(dir, "top"), State: filepath.Join(dir, "state")},
		Calls: func(*har.Writer) error { return nil },
	}))
	src, in := openSealed(t, path)
	if r := src.Origin().Recorded; r == nil || r.Command.Name != "apply" || !r.Failed || in.Seal.tape.Blank {
		t.Errorf("got %+v", r)
	}
	same(t, "main.tf", read(t, in.Workspace.Dir, "main.tf"), queue)
	same(t, "workspace", in.Workspace.Workspace, "staging")
	same(t, "variables", in.Workspace.Vars, []workspace.Var{{File: filepath.Join(in.Workspace.Seal.Top, "a.tfvars")}, given})
}

func issueWith(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(directoryWith(t, map[string]string{"issue.md": text}), "issue.md")
}

func TestAnIssueIsLaidOutAndSealed(t *testing.T) {
	const code = "resource \"acme_queue\" \"q\" {\n  n = [var.a, var.b]\n}\n"
	src, in := openSealed(t, issueWith(t, "```\n"+code+"```\n```json\n"+state+"\n```\n"+complain))
	r := src.Origin().Reported
	if r == nil || r.Command.Name != "plan" || r.Failure.Message != "Out of luck" || !r.HasState || !in.Seal.tape.Blank {
		t.Fatalf("got %+v", r)
	}
	same(t, "variables without a value", r.Unset, []string{"b"})
	same(t, "variables", in.Workspace.Vars, []workspace.Var{given})
	if got := read(t, in.Workspace.Dir, "main.tf"); !strings.Contains(got, code) {
		t.Errorf("main.tf is %q", got)
	}
}

// filesWith returns the files below a directory that hold a text.
func filesWith(t *testing.T, dir, text string) (paths []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) { // Windows lets nobody read a lock
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func TestAnIssuesFilesStayInside(t *testing.T) {
	const planted = "locals {\n  planted = true\n}\n"
	outside := directoryWith(t, nil)
	for _, name := range []string{
		"../a.tf", "../../../a.tf", `..\..\..\a.tf`, "m/../../../a.tf", filepath.ToSlash(outside) + "/a.tf",
	} {
		path := issueWith(t, "main.tf\n```\n"+queue+"```\n"+name+"\n```\n"+planted+"```\n"+complain)
		in, work, err := open(t, find(t, path))
		must(t, err)
		written := slices.Concat(filesWith(t, filepath.Dir(work), "planted"), filesWith(t, outside, "planted"))
		if len(written) != 1 || !disk.Within(in.Workspace.Dir, written[0]) {
			t.Errorf("%s went to %q", name, written)
		}
	}

	// Should the reader ever pass such a name on, it is not written.
	text := find(t, issueWith(t, "```\n"+queue+"```\n"+complain)).(issueText)
	text.Files["../../../a.tf"] = planted
	if _, work, err := open(t, text); err == nil || len(filesWith(t, filepath.Dir(work), "planted")) > 0 {
		t.Errorf("got the error %v", err)
	}
}
