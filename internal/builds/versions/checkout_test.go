package versions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// filesAt is a repository whose root module is in a subdirectory, with every version at one minor release.
func filesAt(minor int, save func(string) string) map[string]string {
	files := map[string]string{
		".gitignore":      "*.tfstate\n",
		".tool-versions":  "golang 1.26.0\nterraform 1.MINOR.0\n",
		"my env/main.tf":  "module \"net\" {\n  source = \"../net\"\n}\n",
		"net/override.tf": "module \"vpc\" {\n  version = \"2.MINOR.0\"\n}\n",
		"net/main.tf":     "module \"vpc\" {\n  source  = \"x/vpc/a\"\n  version = \"1.0.0\"\n}\n",
	}
	for name, text := range files {
		files[name] = save(strings.ReplaceAll(text, "MINOR", fmt.Sprint(minor)))
	}
	return files
}

func describe(t *testing.T, dir string) (lines []string) {
	t.Helper()
	own, err := ReadOwn(dir, false, []tflang.ModuleRecord{{Key: "net"}, {Key: "net.vpc"}})
	cli := CLIFile(dir, 1, false)
	if err != nil || cli == nil {
		t.Fatalf("got %+v, %v", cli, err)
	}
	lines = append(lines, fmt.Sprintf("Terraform %s at %s:%d", cli.Version, cli.Path, cli.Line))
	for _, call := range own.Calls {
		lines = append(lines, fmt.Sprintf("%s %s at %s:%d", call.Address, call.Constraint, call.File, call.Line))
	}
	return lines
}

func checkOut(t *testing.T, git *testbed.Git, commit string) Checkout {
	t.Helper()
	repo, err := OpenRepository(t.Context(), filepath.Join(git.Dir, "my env"))
	if err != nil || git.Err != nil {
		t.Fatal(err, git.Err)
	}
	checkout, err := repo.Checkout(t.Context(), commit, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return checkout
}

func TestACommitAndTheWorkTreeEachGiveTheirOwnVersions(t *testing.T) {
	testbed.NeedGit(t)
	for name, save := range map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			git := testbed.NewGit(resolved(t, t.TempDir()))
			old := git.Commit("Old", filesAt(4, save))
			git.Commit("New", filesAt(5, save))
			for minor, dir := range map[int]string{4: checkOut(t, git, old).Dir, 5: filepath.Join(git.Dir, "my env")} {
				want := []string{
					fmt.Sprintf("Terraform 1.%d.0 at ../.tool-versions:2", minor),
					"module.net  at main.tf:2",
					fmt.Sprintf("module.net.module.vpc 2.%d.0 at ../net/override.tf:2", minor),
				}
				if got := describe(t, dir); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestACheckoutHasTheUntrackedFilesThatAreNoCode(t *testing.T) {
	testbed.NeedGit(t)
	git := testbed.NewGit(filepath.Join(resolved(t, t.TempDir()), "repository"))
	commit := git.Commit("Old", filesAt(4, strings.Clone))
	wanted := map[string]bool{
		"terraform.tfstate": true, "secret.auto.tfvars": true, "../../beside.txt": true,
		"added.tf": false, tflang.LockFileName: false,
	}
	for name := range wanted {
		write(t, filepath.Join(git.Dir, "my env", name), "text")
	}
	before := git.Run("status", "--porcelain", "--ignored")
	checkout := checkOut(t, git, commit)
	for name, want := range wanted {
		if _, err := os.ReadFile(filepath.Join(checkout.Dir, name)); (err == nil) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if after := git.Run("status", "--porcelain", "--ignored"); after != before {
		t.Errorf("the repository went from\n%s\nto\n%s", before, after)
	}
}

func TestEditsChangeOnlyTheVersions(t *testing.T) {
	at := func(v string) map[string]string {
		return map[string]string{
			"a.tf": `module "a" { source = "git::https://example.com/a.git?ref=v` + v + `" } # é` + "\r\n" +
				"module \"b\" {\n  source = \"x/b/c\"\n  version = \"" + v + "\"\n  size = 1\n}\n",
			"b.tf.json": `{"module": {"c": {"version": "` + v + `", "source": "x/c/c"}}}`,
		}
	}
	dir := resolved(t, t.TempDir())
	for name, text := range at("1.0.0") {
		write(t, filepath.Join(dir, name), "\ufeff"+text)
	}
	own, err := ReadOwn(dir, false, []tflang.ModuleRecord{{Key: "a"}, {Key: "b"}, {Key: "c"}})
	if err != nil {
		t.Fatal(err)
	}
	var edits []tflang.Edit
	for _, call := range own.Calls {
		edits = append(edits, call.EditsFor(call.At(version.Must(version.NewVersion("10.20.30"))))...)
	}
	got := tflang.Apply(edits)
	for name, want := range at("10.20.30") {
		if text := string(got[filepath.Join(dir, name)]); text != want {
			t.Errorf("%s is\n%s\nwant\n%s", name, text, want)
		}
	}
}

func resolved(t *testing.T, dir string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
