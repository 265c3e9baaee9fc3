package roots

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestMain(m *testing.M) {
	launch.Main()
	os.Exit(m.Run())
}

type files = map[string]string

const resource = "resource \"terraform_data\" \"a\" {}\n"

func requiring(constraint string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    sample = { version = %q }\n  }\n}\n", constraint)
}

func lock(release string) string {
	return fmt.Sprintf("provider \"registry.terraform.io/hashicorp/sample\" {\n  version = %q\n}\n", release)
}

func calling(source string) string { return fmt.Sprintf("module \"m\" { source = %q }\n", source) }

var plain = files{
	".terraform-version": "1.9.0", "README.md": "", "shared/versions.tf": requiring("1.0.0"),
	"envs/dev/main.tf": calling("../../modules/outer"), "envs/dev/.terraform.lock.hcl": lock("1.0.0"),
	"envs/prod/main.tf": resource, "envs/prod/versions.tf": requiring("1.0.0"), "envs/prod/.tool-versions": "terraform 1.8.0",
	"envs/linked/main.tf":   resource,
	"envs/computed/main.tf": "module \"m\" {\n  source = \"a/b/c\"\n  version = local.v\n}\n",
	"envs/computed/v.tf":    `locals { v = "1.0.0" }`,
	"modules/outer/main.tf": calling("../inner"), "modules/inner/main.tf": calling("git::https://example.com/m?ref=v1.0.0"),
	"modules/unused/main.tf": resource + requiring("1.0.0"),
}

const includes = `include "root" { path = find_in_parent_folders("root.hcl") }
locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")) }
`

var stack = files{
	"root.hcl": "", "a/env.hcl": "", "b/env.hcl": "", "terragrunt.hcl": "",
	"common/db.hcl": `locals { v = yamldecode(file("${get_repo_root()}/common/versions.yaml")) }`, "common/versions.yaml": "db: 1",
	"modules/web/main.tf":  resource + requiring("1.0.0"),
	"a/web/terragrunt.hcl": includes + `terraform { source = "../../modules//web" }` + "\ninputs = { size = 1 }\n",
	"a/db/terragrunt.hcl":  includes + `include "db" { path = "${get_repo_root()}/common/db.hcl" }`,
	"b/web/terragrunt.hcl": includes + "dependency \"db\" { config_path = \"../../a/db\" }\n" +
		`terraform { source = "git::https://example.com/m?ref=v1.0.0" }`,
	"c/terragrunt.stack.hcl":   `unit "x" { source = "../catalog/x" }`,
	"catalog/x/terragrunt.hcl": `terraform { source = "git::https://example.com/m?ref=v1.0.0" }`,
}

func TestChoiceOfRoots(t *testing.T) {
	testbed.NeedGit(t)
	edited := func(name, old, text string) files { return files{name: strings.Replace(stack[name], old, text, 1)} }
	for name, c := range map[string]struct {
		before, after files
		want          string
	}{
		"nothing":           {plain, files{"README.md": "new"}, ""},
		"a resource":        {plain, files{"envs/prod/versions.tf": "# a comment\r\n" + requiring("1.0.0") + resource}, ""},
		"a lock file alone": {plain, files{"envs/dev/.terraform.lock.hcl": lock("1.1.0")}, "envs/dev"},
		"a constraint":      {plain, files{"envs/prod/versions.tf": requiring("1.1.0")}, "envs/computed envs/prod"},
		"an override":       {plain, files{"envs/prod/override.tf": requiring("1.1.0")}, "envs/computed envs/prod"},
		"a broken file":     {plain, files{"envs/prod/main.tf": "resource {"}, "envs/computed envs/prod"},
		"a linked file":     {plain, files{"shared/versions.tf": requiring("1.1.0")}, "envs/computed envs/linked (shared)"},
		"a shared module": {
			plain, files{"modules/inner/main.tf": calling("git::https://example.com/m?ref=v2.0.0")}, "envs/computed envs/dev",
		},
		"an unused module": {plain, files{"modules/unused/main.tf": resource}, "envs/computed (modules/unused)"},
		"a local":          {plain, files{"envs/computed/v.tf": `locals { v = "1.1.0" }`}, "envs/computed"},
		"a variable file":  {plain, files{"vars/all.tfvars": `v = "1.1.0"`}, "envs/computed"},
		"the CLI": {
			plain, files{".terraform-version": "1.10.0"}, "envs/computed envs/dev envs/linked (modules/unused) (shared)",
		},
		"a new root":    {plain, files{"envs/new/main.tf": resource + requiring("1.1.0")}, "envs/computed +envs/new"},
		"another tool":  {plain, files{"envs/prod/.tool-versions": "terraform 1.8.0\nnodejs 22"}, "envs/computed"},
		"an input":      {stack, edited("a/web/terragrunt.hcl", "size = 1", "size = 2"), ""},
		"a source":      {stack, edited("b/web/terragrunt.hcl", "v1.0.0", "v1.1.0"), "b/web"},
		"a local one":   {stack, edited("modules/web/main.tf", "1.0.0", "1.1.0"), "a/web"},
		"an include":    {stack, files{"root.hcl": "locals {}"}, "a/db a/web b/web"},
		"the nearest":   {stack, files{"a/env.hcl": "locals {}"}, "a/db a/web"},
		"a file of one": {stack, files{"common/versions.yaml": "db: 2"}, "a/db"},
		"a unit's lock": {stack, files{"a/db/.terraform.lock.hcl": lock("1.0.0")}, "a/db"},
		"a template":    {stack, edited("catalog/x/terragrunt.hcl", "v1.0.0", "v1.1.0"), "c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := testbed.NewGit(t.TempDir())
			repo.Commit("First", c.before)
			if _, isPlain := c.before["envs/linked/main.tf"]; isPlain {
				if err := os.Symlink("../../shared/versions.tf", filepath.Join(repo.Dir, "envs/linked/versions.tf")); err != nil {
					testbed.Skip(t, "symbolic links cannot be made")
				}
				repo.Commit("Link", nil)
			}
			repo.Run("checkout", "-qb", "bump")
			repo.Commit("Change", c.after)
			wantChosen(t, repo, c.want)
			repo.Run("reset", "-q", "main")
			wantChosen(t, repo, c.want)
		})
	}
}

func TestANewRootThatTheWorkTreeRaises(t *testing.T) {
	testbed.NeedGit(t)
	repo := testbed.NewGit(t.TempDir())
	repo.Commit("First", files{"README.md": ""})
	repo.Run("checkout", "-qb", "add")
	repo.Commit("Add", files{"a/main.tf": resource + requiring("1.0.0")})
	repo.Commit("Raise", files{"a/main.tf": resource + requiring("1.1.0")})
	wantChosen(t, repo, "+a")
	repo.Run("reset", "-q", "HEAD~")
	wantChosen(t, repo, "a")
}

func wantChosen(t *testing.T, repo *testbed.Git, want string) {
	t.Helper()
	s, err := Find(t.Context(), repo.Dir, "")
	if err != nil || repo.Err != nil {
		t.Fatal(err, repo.Err)
	}
	var chosen []string
	for _, r := range s.Roots {
		if r.MayHaveChanged {
			chosen = append(chosen, r.Name)
		}
		if r.IsNew {
			chosen = append(chosen, "+"+r.Name)
		}
	}
	for _, name := range s.Unused {
		chosen = append(chosen, "("+name+")")
	}
	if got := strings.Join(chosen, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIsARoot(t *testing.T) {
	testbed.NeedGit(t)
	const (
		source     = "terraform { source = \"git::https://example.com/m?ref=v1.0.0\" }\n"
		ofRoot     = "include { path = find_in_parent_folders(\"root.hcl\") }\n"
		ofParent   = "include { path = find_in_parent_folders() }\n"
		ofRelative = "include { path = \"../terragrunt.hcl\" }\n"
		reads      = "locals { above = read_terragrunt_config(\"../terragrunt.hcl\") }\n"
	)
	for name, c := range map[string]struct {
		files files
		isOne bool
		want  string
	}{
		"a root and its module": {files{"main.tf": calling("./m"), "m/main.tf": resource}, true, "."},
		"a root above another":  {files{"main.tf": resource, "a/main.tf": resource}, true, ". a"},
		"a module's example":    {files{"main.tf": resource, "examples/a/main.tf": calling("../..")}, true, "examples/a"},
		"settings and a stray lock file": {
			files{"versions.tf": requiring("1.0.0"), ".terraform.lock.hcl": lock("1.0.0"), "a/main.tf": resource}, false, "a",
		},
		"a called module with a state": {
			files{"a/main.tf": calling("../b"), "b/main.tf": resource, "b/terraform.tfstate": "{}"}, false, "a b",
		},
		"a bare parent":          {files{"terragrunt.hcl": "", "a/terragrunt.hcl": ofParent + source}, false, "a"},
		"a parent with a source": {files{"terragrunt.hcl": source, "a/b/terragrunt.hcl": ofParent}, false, "a/b"},
		"a parent by its path":   {files{"terragrunt.hcl": source, "a/terragrunt.hcl": ofRelative}, false, "a"},
		"a unit that is read":    {files{"terragrunt.hcl": source, "a/terragrunt.hcl": reads + source}, true, ". a"},
		"a unit above a parent": {
			files{"terragrunt.hcl": source, "a/terragrunt.hcl": "", "a/b/terragrunt.hcl": ofParent + source}, true, ". a/b",
		},
		"nested units with an included source": {
			files{"root.hcl": source, "a/terragrunt.hcl": ofRoot, "a/b/terragrunt.hcl": ofRoot}, false, "a a/b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := testbed.NewGit(t.TempDir())
			repo.Commit("First", c.files)
			s, err := Find(t.Context(), repo.Dir, "")
			var names []string
			for _, r := range s.Roots {
				names = append(names, r.Name)
			}
			if got := strings.Join(names, " "); got != c.want || IsOne(repo.Dir) != c.isOne || err != nil {
				t.Errorf("got %q, want %q; IsOne is %t; %v", got, c.want, IsOne(repo.Dir), err)
			}
		})
	}
}

func TestUsersOfAFileOutsideTheDirectory(t *testing.T) {
	testbed.NeedGit(t)
	repo := testbed.NewGit(realPath(t.TempDir()))
	repo.Commit("First", plain)
	s, err := Find(t.Context(), filepath.Join(repo.Dir, "envs", "linked"), "")
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"modules/inner/main.tf": "../dev", ".terraform-version": "../computed ../dev", "README.md": "",
	} {
		var users []string
		for _, r := range s.Outside {
			if r.Uses(filepath.Join(repo.Dir, file)) {
				users = append(users, r.Name)
			}
		}
		if got := strings.Join(users, " "); got != want {
			t.Errorf("%s is used by %q, want %q", file, got, want)
		}
	}
}

// BenchmarkFind has 500 roots of ten files, which share 20 modules, and 500 units. A branch raises one of each kind.
func BenchmarkFind(b *testing.B) {
	testbed.NeedGit(b)
	all := maps.Clone(stack)
	for i := range 20 {
		all[fmt.Sprintf("modules/m%d/main.tf", i)] = resource + requiring(">= 1.0")
	}
	for i := range 500 {
		dir := fmt.Sprintf("envs/e%d/", i)
		all[dir+"main.tf"] = requiring("1.0.0") + calling(fmt.Sprint("../../modules/m", i%20))
		all[dir+".terraform.lock.hcl"] = lock("1.0.0")
		for file := range 8 {
			all[fmt.Sprintf("%sf%d.tf", dir, file)] = strings.Repeat(resource, 50)
		}
		all[fmt.Sprintf("b/u%d/terragrunt.hcl", i)] = stack["b/web/terragrunt.hcl"]
	}
	repo := testbed.NewGit(b.TempDir())
	repo.Commit("First", all)
	repo.Run("checkout", "-qb", "bump")
	repo.Commit("Raise", files{"modules/m0/main.tf": resource + requiring(">= 1.1"), "b/u0/terragrunt.hcl": includes})
	for b.Loop() {
		s, err := Find(b.Context(), repo.Dir, "")
		chosen := 0
		for _, r := range s.Roots {
			if r.MayHaveChanged {
				chosen++
			}
		}
		if err != nil || chosen != 26 {
			b.Fatal(chosen, err, repo.Err)
		}
	}
}
