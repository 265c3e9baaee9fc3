package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSandboxWithoutLinks(t *testing.T) {
	top := directory(t, files{
		"root/main.tf": `module "m" { source = "./linked/m" }
			output "result" { value = [file("a.txt"), file("linked/inner/b.txt"), file("../via/b.txt"), module.m.text] }`,
		"root/backend.tf": "-> ../backend.tf", "backend.tf": "terraform {\n backend \"local\" { path = \"$TOP/s\" }\n}",
		"root/a.txt": "-> ../far/a.txt", "root/linked": "-> ../lib", "root/loop": "-> .", "via": "-> far/deep",
		"lib/inner": "-> ../far/deep", "lib/m/main.tf": `output "text" { value = "module" }`,
		"far/a.txt": "a", "far/deep/b.txt": "b",
	})
	before := contents(t, top)
	c, err := Load(Options{Dir: filepath.Join(top, "root")})
	must(t, err)
	c.copyLinks = true
	s, err := c.Snapshot(t.Context(), t.TempDir(), Tools{})
	must(t, err)
	b := open(t, s)
	for name, text := range contents(t, b.Root) {
		if strings.HasPrefix(text, "L") {
			t.Errorf("%s is a link", name)
		}
	}
	same(t, "result", result(t, b), `["a","b","b","module"]`)
	same(t, "notes", s.Notes, []string{"The runs did not see loop: on Windows a link is replaced by a copy, which cannot hold itself."})
	same(t, "the user's files", contents(t, top), before)
}

func TestOrderLinkCopies(t *testing.T) {
	order, loops := orderLinkCopies(map[string]string{
		"/a/to-b": "/b", "/b/to-c": "/c", "/c/to-a": "/a", "/d/self": "/d", "/0": "/d/file",
	})
	same(t, "order", order, []string{"/0", "/b/to-c", "/a/to-b"})
	same(t, "loops", loops, []string{"/c/to-a", "/d/self"})
}

func TestRespell(t *testing.T) {
	disk := map[string][]string{"/": {"Users"}, "/Users": {"Infra", "cafe\u0301", "a", "A"}, "/Users/Infra": {"main.tf"}}
	for typed, want := range map[string]string{
		"/users/INFRA/Main.TF": "/Users/Infra/main.tf",
		"/Users/CAF\u00c9":     "/Users/cafe\u0301",
		"/Users/A":             "/Users/A",
		"/users/a/Unlisted":    "/Users/a/Unlisted",
		"/":                    "/",
	} {
		same(t, typed, respell(typed, func(dir string) []string { return disk[dir] }), want)
	}
}

func TestFollowJunctions(t *testing.T) {
	junctions := map[string]string{"/a/j": "/b/k/c", "/b/k": "/real", "/loop": "/loop"}
	for path, want := range map[string]string{"/a/j/x": "/real/c/x", "/a/x": "/a/x", "/loop": "/loop"} {
		same(t, path, followJunctions(path, func(path string) string { return junctions[path] }, maxJunctions), want)
	}
}

func TestCharactersThatCouldBeExpanded(t *testing.T) {
	const odd = `~ ${a} %{b} $HOME %s [1] * 'c' "d"`
	const escaped = `~ $${a} %%{b} $HOME %s [1] * 'c' \"d\"`
	top := directory(t, files{
		odd + "/root/main.tf": `variable "v" {}
			module "m" { source = "../` + escaped + `" }
			output "result" { value = [var.v, module.m.text, file("../` + escaped + `.txt")] }`,
		odd + "/root/" + odd + ".tfvars": `v = "var"`,
		odd + "/" + odd + "/main.tf":     `output "text" { value = file("${path.module}/../up/` + escaped + `") }`,
		odd + "/up/" + odd:               "module",
		odd + "/" + odd + ".txt":         "file",
	})
	c, err := Load(Options{Dir: filepath.Join(top, odd, "root"), Vars: []Var{{File: odd + ".tfvars"}}})
	must(t, err)
	scratch := filepath.Join(t.TempDir(), odd)
	must(t, os.Mkdir(scratch, 0o700))
	s, err := c.Snapshot(t.Context(), scratch, Tools{})
	must(t, err)
	same(t, "result", result(t, open(t, s)), `["var","module","file"]`)
}

func TestScriptOutsideTheRoot(t *testing.T) {
	top := directory(t, files{"root/main.tf": "", "bin/check.sh": "exit 1", "bin/other.sh": ""})
	b := open(t, snapshot(t, Options{Dir: filepath.Join(top, "root"), Scripts: []string{"sh ../bin/check.sh -q"}}, Tools{}))
	same(t, "copied", listNames(filepath.Join(b.Dir, "../bin")), []string{"check.sh"})
}
