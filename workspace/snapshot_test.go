package workspace

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func TestPathsOutsideTheRoot(t *testing.T) {
	top := directory(t, files{
		"envs/prod/main.tf": `variable "file" { description = "../../unrelated" }
			module "m" { source = "../../linked/m" }
			output "result" { value = [
			  file("../a b.txt"), file(var.file), file("${path.root}/../../conf/app-${"x"}${terraform.workspace}.txt"),
			  file("${dirname(path.cwd)}/up.txt"), file("absolute"), file("../../data/../next.txt"), module.m.texts,
			  split("..", "1..2")[0], one(fileset(path.module, "../../sets/*.yaml")),
			] }
			locals { command = "sh ../../bin/run.sh --fast" }`,
		"envs/prod/json.tf.json":             `{"locals": {"j": "${file(\"../json.txt\")}"}}`,
		"envs/prod/absolute":                 "-> $TOP/elsewhere/target.txt",
		"envs/prod/dangling":                 "-> $TOP/not-yet",
		"envs/prod/loop":                     "-> .",
		"envs/prod/to-cache":                 "-> cache",
		"envs/prod/cache/big":                "",
		"envs/prod/.git/config":              "",
		"envs/prod/.terraform/providers/x":   "",
		"envs/prod/src/node_modules/x":       "",
		"envs/prod/terraform.tfstate.backup": "",
		"envs/prod/terraform.tfstate.d/a/b":  "",
		"envs/a b.txt":                       "space", "envs/var.txt": "var", "envs/up.txt": "up", "envs/json.txt": "", "envs/dev/main.tf": "",
		"conf/app-xdefault.txt": "prefix", "conf/other.txt": "", "elsewhere/target.txt": "link", "unrelated/x": "",
		"data": "-> deep/er", "deep/er/x": "", "deep/next.txt": "physical", "next.txt": "lexical", "sets/a.yaml": "", "bin/run.sh": "",
		"linked": "-> real/modules", "real/modules/text.txt": "sibling", "real/modules/n/main.tf": `output "n" { value = "nested" }`,
		"real/modules/m/main.tf": `module "n" { source = "../n" }
			output "texts" { value = "${file("${path.module}/../text.txt")} ${module.n.n}" }`,
	})
	dir := filepath.Join(top, "envs/prod")
	must(t, os.Chmod(filepath.Join(top, "bin/run.sh"), 0o555))
	must(t, os.Chmod(dir, 0o555))
	t.Cleanup(func() { _ = os.Chmod(dir, 0o755) })
	before := contents(t, top)
	s := snapshot(t, Options{Dir: dir, Vars: []Var{{Assignment: "file=../var.txt"}}, Exclude: []string{filepath.Join(dir, "cache")}}, Tools{})
	b := open(t, s)
	same(t, "result", result(t, b), `["space","var","prefix","up","link","lexical","sibling nested","1","../../sets/a.yaml"]`)
	for _, name := range []string{
		".git", ".terraform/providers", "src/node_modules", "cache", "to-cache", "terraform.tfstate.d", "../dev", "../../unrelated",
		"../../conf/other.txt", "../../deep/er/x",
	} {
		same(t, name+" copied", disk.Exists(filepath.Join(b.Dir, name)), false)
	}
	same(t, "what a program finds past a link", read(t, b.Dir, "../../deep/next.txt"), "physical")
	script, err := os.Stat(filepath.Join(b.Dir, "../../bin/run.sh"))
	must(t, err)
	same(t, "mode", script.Mode(), 0o755)
	same(t, "UsesCwd", s.UsesCwd, true)
	same(t, "note on node_modules", strings.Contains(strings.Join(s.Notes, ""), "src/node_modules"), true)
	same(t, "the user's files", contents(t, top), before)
}

func TestFetchedModules(t *testing.T) {
	testbed.NeedTerraform(t)
	testbed.NeedGit(t)
	top := directory(t, files{
		"repo/sub/main.tf": `terraform { required_version = ">= 0.12" }
			module "inner" { source = "../inner" }
			output "text" { value = module.inner.text }`,
		"repo/inner/main.tf": `output "text" { value = "git" }`,
		"abs/a/main.tf": `terraform { required_version = ">= 0.12" }
			module "b" { source = "./b" }
			output "text" { value = module.b.text }`,
		"abs/a/b/main.tf": `output "text" { value = "absolute" }`,
		"root/main.tf": `module "git" { source = "git::file://$TOP/repo//sub" }
			module "abs" { source = "$TOP/abs/a" }
			output "result" { value = [module.git.text, module.abs.text] }`,
	})
	plain := filepath.Join(filepath.Dir(top), "plain") // go-getter cannot take every name
	root := filepath.Join(plain, "root")
	must(t, os.Rename(top, plain))
	must(t, os.WriteFile(filepath.Join(root, "main.tf"), []byte(strings.ReplaceAll(read(t, root, "main.tf"), top, plain)), 0o644))
	for _, args := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm a"} {
		must(t, exec.Command("git", append([]string{"-C", filepath.Join(plain, "repo")}, strings.Fields(args)...)...).Run())
	}
	check := func() string {
		t.Helper()
		before := contents(t, plain)
		s := snapshot(t, Options{Dir: root}, realGet)
		b := open(t, s)
		same(t, "result", result(t, b), `["git","absolute"]`)
		for name, text := range contents(t, b.Root) {
			if strings.Contains(text, "required_version") || strings.HasSuffix(name, ".git") {
				t.Errorf("the sandbox has %s: %s", name, text)
			}
		}
		same(t, "the user's files", contents(t, plain), before)
		return s.Digest
	}
	same(t, "digest of a second fetch", check(), check())

	must(t, realGet.GetModules(t.Context(), root))
	must(t, os.RemoveAll(filepath.Join(plain, "repo"))) // so only the user's copy can serve
	check()
}

func TestRegistryModuleIsFetchedOnce(t *testing.T) {
	testbed.NeedTerraform(t)
	var requests atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch path.Base(r.URL.Path) {
		case "versions":
			_, _ = fmt.Fprint(w, `{"modules":[{"versions":[{"version":"1.2.0"}]}]}`)
		case "download":
			w.Header().Set("X-Terraform-Get", "/module.zip")
			w.WriteHeader(http.StatusNoContent)
		default:
			archive := zip.NewWriter(w)
			_ = archive.AddFS(fstest.MapFS{"main.tf": {Mode: 0o644, Data: []byte(`output "text" { value = "registry" }`)}})
			_ = archive.Close()
		}
	}))
	defer registry.Close()
	dir := directory(t, files{
		"cli.tfrc": `host "modules.invalid" { services = { "modules.v1" = "` + registry.URL + `/" } }`,
		"main.tf": `module "m" {
			  source  = "modules.invalid/acme/thing/any"
			  version = "~> 1.0"
			}
			output "result" { value = module.m.text }`,
	})
	t.Setenv("TF_CLI_CONFIG_FILE", filepath.Join(dir, "cli.tfrc"))
	s := snapshot(t, Options{Dir: dir}, realGet)
	must(t, realGet.GetModules(t.Context(), dir))
	must(t, os.Rename(filepath.Join(dir, dataDirName), filepath.Join(dir, "data")))
	list := filepath.Join(dir, "data/modules/modules.json")
	must(t, os.WriteFile(list, []byte(strings.ReplaceAll(read(t, list), dataDirName, "data")), 0o644))
	t.Setenv("TF_DATA_DIR", "data")

	requests.Store(0)
	same(t, "result", result(t, open(t, s)), `"registry"`)
	same(t, "result from the user's copy", result(t, open(t, snapshot(t, Options{Dir: dir}, realGet))), `"registry"`)
	same(t, "further requests", requests.Load(), 0)
}

func TestReusedSandboxIsAsGoodAsNew(t *testing.T) {
	top := directory(t, files{"root/main.tf": "", "root/a": "one", "root/b": "two", "root/c": "", "root/d/e": "", "root/f/g": "",
		"root/link": "-> a", "root/kept": "", "root/" + stateName: stateWith(), "outside/g": "mine"})
	before := contents(t, top)
	s := snapshot(t, Options{Dir: filepath.Join(top, "root")}, Tools{})
	b := open(t, s)
	fresh := contents(t, b.Root)
	at := func(name string) string { return filepath.Join(b.Dir, name) }
	kept, err := stampOf(at("kept"))
	must(t, err)
	for _, err := range []error{
		os.WriteFile(at("a"), []byte("uno"), 0), os.Remove(at("b")), os.Chmod(at("c"), 0o700), os.WriteFile(b.State, nil, 0),
		os.MkdirAll(at("new/deep"), 0o700), os.Chmod(at("new"), 0o500), os.Chmod(at("d"), 0o500),
		os.RemoveAll(at("f")), os.Symlink(filepath.Join(top, "outside"), at("f")), os.Remove(at("link")), os.Symlink("b", at("link")),
		b.Close(), b.Close(),
	} {
		must(t, err)
	}
	again, other := open(t, s), open(t, s)
	same(t, "reused", []bool{again.Root == b.Root, other.Root == b.Root}, []bool{true, false})
	same(t, "restored", contents(t, again.Root), fresh)
	if now, _ := stampOf(at("kept")); now != kept {
		t.Error("an untouched file was copied again")
	}
	must(t, os.RemoveAll(again.Root))
	must(t, again.Close())
	same(t, "restored from nothing", contents(t, open(t, s).Root), fresh)
	same(t, "the user's files", contents(t, top), before)
	must(t, s.Close())
	same(t, "state outlives Close", disk.Exists(other.State), false)
}

func TestConcurrentSandboxes(t *testing.T) {
	s := snapshot(t, Options{Dir: directory(t, files{"main.tf": ""})}, Tools{})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 10 {
				b, err := s.Sandbox()
				if err == nil {
					err = os.Mkdir(filepath.Join(b.Dir, "mine"), 0o700) // fails if shared or not restored
				}
				if err != nil {
					t.Error(err)
					return
				}
				_ = b.Close()
			}
		})
	}
	wg.Wait()
}

func TestDigest(t *testing.T) {
	dir := directory(t, files{"main.tf": `variable "x" { default = "" }` + "\n" + `provider "a" {}`, stateName: stateWith(), stateDirName + "/w/x": ""})
	opts := Options{Dir: dir}
	write := func(name, text string) func() {
		return func() { must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
	}
	digest := func() string { return snapshot(t, opts, Tools{}).Digest }
	first := digest()
	write(stateName, strings.Replace(stateWith(), "1.5.0", "1.9.0", 1))()
	same(t, "digest after a restamp", digest(), first)
	seen := map[string]bool{first: true}
	for i, change := range []func(){
		write("data", "a"), write("data", "b"), write(lockFileName, `provider "hashicorp/a" { version = "1.0.0" }`),
		write(stateName, stateWith(`{"mode":"managed","type":"a_b","name":"c","provider":"provider.a","instances":[{"attributes":{"id":"1"}}]}`)),
		write(stateName, stateWith(`{"mode":"managed","type":"a_b","name":"c","provider":"provider.a","instances":[{"attributes":{"id":"2"}}]}`)),
		func() { t.Setenv("TF_VAR_x", "1") }, func() { opts.Vars = []Var{{Assignment: "x=2"}} }, func() { opts.Workspace = "w" },
	} {
		change()
		if d := digest(); seen[d] {
			t.Errorf("change %d does not show", i)
		} else {
			seen[d] = true
		}
	}
}

// Saved runs resume only if the digest stays what the first release computed, which is spelled out here.
func TestDigestKeepsItsReleasedForm(t *testing.T) {
	const config = "locals { command = \"git status\" }\n"
	dir := directory(t, files{
		"main.tf": config, "v.tf": `terraform { required_version = "~> 1.2, ~> 1.2.0" }`, "link": "-> main.tf",
		".git/HEAD": "ref: refs/heads/main\n",
	})
	s := snapshot(t, Options{Dir: dir, SkipUnused: true}, Tools{})
	want := `"default" [] false "~> 1.2" ` + "\n" + `"." d--x------ ""` + "\n"
	at := ""
	for step := range strings.SplitSeq(dir[1:], "/") {
		at = path.Join(at, step)
		want += fmt.Sprintf("%q d--x------ \"\"\n", at)
	}
	file := func(name, text string) string {
		return fmt.Sprintf("%q ---------- \"\"\n%d\n%s", at+"/"+name, len(text), text)
	}
	want += fmt.Sprintf("%q d--x------ \"\"\n", at+"/.terraform") + file(".terraform/environment", "default") +
		fmt.Sprintf("%q d--x------ \"\"\n", at+"/.terraform/modules") +
		file(".terraform/modules/modules.json", `{"Modules":[{"Key":"","Source":"","Dir":"."}]}`) +
		fmt.Sprintf("%q L--x------ \"main.tf\"\n", at+"/link") +
		file("main.tf", config) + file("v.tf", "terraform { "+strings.Repeat(" ", 37)+" }")
	same(t, "digest", s.Digest, fmt.Sprintf("%x", sha256.Sum256([]byte(want))))
}

// BenchmarkLarge has 2,000 resources and files, and a 50 MB state.
func BenchmarkLarge(b *testing.B) {
	f := files{}
	var resources []string
	for i := range 2000 {
		f[fmt.Sprintf("r%d.tf", i)] = fmt.Sprintf(`resource "a_b" "r%d" { name = "x" }`, i)
		resources = append(resources, fmt.Sprintf(`{"mode":"managed","type":"a_b","name":"r%d","provider":"provider.a","instances":[{"attributes":{"rule":[%s{}]}}]}`,
			i, strings.Repeat(`{"description":"`+strings.Repeat("x", 70)+`","port":443},`, 250)))
	}
	f[stateName] = stateWith(resources...)
	opts := Options{Dir: directory(b, f)}
	s := snapshot(b, opts, Tools{})
	b.Run("snapshot", func(b *testing.B) {
		for b.Loop() {
			must(b, snapshot(b, opts, Tools{}).Close())
		}
	})
	b.Run("new sandbox", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Sandbox()
			must(b, err)
		}
	})
	b.Run("reused sandbox", func(b *testing.B) {
		box, err := s.Sandbox()
		for b.Loop() {
			must(b, err)
			must(b, box.Close())
			box, err = s.Sandbox()
		}
	})
}
