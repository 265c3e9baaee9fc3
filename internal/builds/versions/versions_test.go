package versions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestMain(m *testing.M) {
	launch.Main()
	os.Exit(m.Run())
}

func TestVersionIn(t *testing.T) {
	for _, c := range []struct {
		name, text, word string
		line             int
	}{
		{terraformVersionFile, "1.9.0\n", "1.9.0", 1},
		{terraformVersionFile, "# pinned\r\n\r\n 1.9.0 # for now\r\n", "1.9.0", 3},
		{terraformVersionFile, "", "", 0},
		{toolVersionsFile, "terraform-docs 0.19.0\nterraform 1.9.0 1.8.0\n", "1.9.0", 2},
		{toolVersionsFile, "# terraform 1.9.0\nterraform\n", "", 0},
	} {
		if word, line := versionIn(c.name, c.text); word != c.word || line != c.line {
			t.Errorf("%s with %q gives %q on line %d, want %q on line %d", c.name, c.text, word, line, c.word, c.line)
		}
	}
}

func TestABranchStaysOneWordOfTheFetchCommand(t *testing.T) {
	want := `git fetch --unshallow origin a\;b:refs/remotes/origin/a\;b`
	if got := fetchCommand("a;b", true); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// filesAt is a repository whose root module is in a subdirectory, with every version at one minor release.
func filesAt(minor int, save func(string) string) map[string]string {
	files := map[string]string{
		".tool-versions":   "golang 1.26.0\nterraform 1.MINOR.0\n",
		"my env/main.tf":   "module \"net\" {\n  source = \"../net\"\n}\n",
		"net/override.tf":  "module \"vpc\" {\n  version = \"2.MINOR.0\"\n}\n",
		"net/providers.tf": "terraform {\n  required_providers {\n    a = { source = \"x/a\", version = \"~> 3.MINOR\" }\n  }\n}\n",
		"net/main.tf":      "module \"vpc\" {\n  source  = \"x/vpc/a\"\n  version = \"1.0.0\"\n}\n",

		"my env/.terraform.lock.hcl": "provider \"registry.terraform.io/x/a\" {\n  version = \"3.MINOR.1\"\n}\n",
	}
	for name, text := range files {
		files[name] = save(strings.ReplaceAll(text, "MINOR", fmt.Sprint(minor)))
	}
	return files
}

func describe(t *testing.T, tree Tree) []string {
	t.Helper()
	named, err := Read(t.Context(), tree, false)
	if err != nil || named.CLI == nil {
		t.Fatalf("got %+v, %v", named, err)
	}
	provider := tfaddr.MustParseProviderSource("x/a")
	lines := []string{
		fmt.Sprintf("Terraform %s at %s:%d", named.CLI.Version, named.CLI.Path, named.CLI.Line),
		fmt.Sprintf("a %s within %s", named.Locks.Version(provider), named.Required[provider]),
	}
	for _, call := range named.Modules {
		lines = append(lines, fmt.Sprintf("%s %s at %s:%d", call.Address, call.Constraint, call.File, call.Line))
	}
	return lines
}

func TestACommitAndTheWorkTreeEachGiveTheirOwnVersions(t *testing.T) {
	testbed.NeedGit(t)
	for name, save := range map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			git := testbed.NewGit(t.TempDir())
			old := git.Commit("Old", filesAt(4, save))
			git.Commit("New", filesAt(5, save))
			repo, err := OpenRepository(t.Context(), filepath.Join(git.Dir, "my env"))
			if err != nil || git.Err != nil {
				t.Fatal(err, git.Err)
			}
			committed, err := repo.At(t.Context(), old, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			for minor, tree := range map[int]Tree{4: committed, 5: repo.WorkTree()} {
				want := []string{
					fmt.Sprintf("Terraform 1.%d.0 at ../.tool-versions:2", minor),
					fmt.Sprintf("a 3.%d.1 within ~> 3.%d", minor, minor),
					fmt.Sprintf("module.net.module.vpc 2.%d.0 at ../net/override.tf:2", minor),
				}
				if got := describe(t, tree); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestRewriteChangesOnlyTheVersions(t *testing.T) {
	at := func(v string) map[string]string {
		return map[string]string{
			"a.tf": `module "a" { source = "git::https://example.com/a.git?ref=v` + v + `" } # é` + "\r\n" +
				"module \"b\" {\n  source = \"x/b/c\"\n  version = \"" + v + "\"\n  size = 1\n}\n",
			"b.tf.json": `{"module": {"c": {"version": "` + v + `", "source": "x/c/c"}}}`,
		}
	}
	dir := t.TempDir()
	for name, text := range at("1.0.0") {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("\ufeff"+text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	named, err := Read(t.Context(), WorkTree{Root: dir}, false)
	if err != nil {
		t.Fatal(err)
	}
	got := module.Rewrite(named.Modules, func(module.Call) *version.Version {
		return version.Must(version.NewVersion("10.20.30"))
	})
	for name, want := range at("10.20.30") {
		if string(got[name]) != want {
			t.Errorf("%s is\n%s\nwant\n%s", name, got[name], want)
		}
	}
}
