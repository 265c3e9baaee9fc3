package workspace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func manyIn(dir string, n int) files {
	f := files{}
	for i := range n {
		f[fmt.Sprintf("%s/d%d/f%d.js", dir, i/100, i%100)] = "code"
	}
	return f
}

func TestBulkyNames(t *testing.T) {
	loose := []sizedEntry{{"main.tf", 1}, {"a.auto.tfvars", 1}, {".tool-versions", 1}}
	for i := range manyFiles {
		loose = append(loose, sizedEntry{fmt.Sprint(i), 1})
	}
	same(t, "small directory", bulkyNames([]sizedEntry{{"main.tf", 1}, {"src", 900}}), nil)
	same(t, "large directory", bulkyNames([]sizedEntry{{"docs", 99}, {".venv", 100}, {"src", 900}}), []string{".venv", "src"})
	same(t, "loose files", len(bulkyNames(loose)), manyFiles)
}

func TestWhatAConfigurationMayRead(t *testing.T) {
	for expr, want := range map[string]bool{
		`"x"`: false, `"${path.module}/other/${var.v}"`: false, `fileset(path.module, "conf/*")`: false,
		`join(".", split(".", "*"))`: false, `"arn:${var.v}/*"`: false, `"./a.txt"`: false, `"app-srcs"`: false,

		`"app-src"`: true, `"APP-SRC\\a.js"`: true, `"${path.module}/app-src/a"`: true, `{ app-src = 1 }`: true,
		`"${var.v}-src/a"`: true, `format("%s-src", 1)`: true, `"app-*"`: true, `path.module`: true, `"."`: true,
		`"./"`: true, `"${path.root}/"`: true, `"${path.module}/${var.v}"`: true, `fileset(path.module, "**/*.js")`: true,
		`fileset(".", "**")`: true, `abspath(path.root)`: true, `format("%s/x", path.cwd)`: true,
	} {
		c, err := Load(Options{Dir: directory(t, files{"main.tf": "locals { a = " + expr + " }"})})
		must(t, err)
		same(t, expr, c.reachOf(c.root).MayRead("app-src"), want)
	}
}

func TestUnrelatedFilesAreCopiedOnlyIfARunMayReadThem(t *testing.T) {
	top := directory(t, manyIn("root/src", manyFiles))
	dir := filepath.Join(top, "root")
	resource := `{"mode":"managed","type":"a_b","name":"c","provider":"provider.a","instances":[{"attributes":{"f":"./src/x"}}]}`
	for name, c := range map[string]struct {
		files  files
		opts   Options
		env    string
		copied bool
	}{
		"unrelated":     {files: files{"main.tf": `locals { a = file("a.txt") }`, "a.txt": "", "README.md": "see src"}},
		"script":        {opts: Options{Scripts: []string{"make"}}, copied: true},
		"provisioner":   {files: files{"main.tf": "resource \"a_b\" \"c\" {\nprovisioner \"local-exec\" {}\n}"}, copied: true},
		"JSON program":  {files: files{"a.tf.json": `{"data": {"external": {"a": {"program": ["make"]}}}}`}, copied: true},
		"variable":      {files: files{"main.tf": `variable "v" {}`}, opts: Options{Vars: []Var{{Assignment: "v=src"}}}, copied: true},
		"data file":     {files: files{"main.tf": `locals { a = file("a.yaml") }`, "a.yaml": "dir: src"}, copied: true},
		"state":         {files: files{stateName: stateWith(resource)}, copied: true},
		"environment":   {env: "./src/kubeconfig", copied: true},
		"named from up": {files: files{"main.tf": `locals { a = "../root" }`}, copied: true},
	} {
		t.Run(name, func(t *testing.T) {
			given := files{"empty.tf": ""}
			maps.Copy(given, c.files)
			for name, text := range given {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
				t.Cleanup(func() { must(t, os.Remove(filepath.Join(dir, name))) })
			}
			t.Setenv("KUBECONFIG", c.env)
			c.opts.Dir, c.opts.SkipUnused = dir, true
			s := snapshot(t, c.opts, Tools{})
			same(t, "copied", disk.Exists(filepath.Join(s.top, s.layout.dir, "src/d9/f99.js")), c.copied)
			same(t, "note", strings.Contains(strings.Join(s.Notes, ""), "did not see src"), !c.copied)
		})
	}
}

func TestProvisionerReadsAndWritesOnlyTheCopy(t *testing.T) {
	f := manyIn("src", manyFiles)
	f["make.sh"] = "cat s*/d7/f7.js >read.txt && echo written >>src/d8/f8.js"
	f["main.tf"] = `resource "terraform_data" "a" {
		  provisioner "local-exec" { command = "sh make.sh" }
		}
		output "result" { value = 1 }`
	dir := directory(t, f)
	before := contents(t, dir)
	b := open(t, snapshot(t, Options{Dir: dir, SkipUnused: true}, Tools{}))
	result(t, b)
	same(t, "read and written", read(t, b.Dir, "read.txt")+" "+read(t, b.Dir, "src/d8/f8.js"), "code codewritten\n")
	same(t, "the user's files", contents(t, dir), before)
}

// BenchmarkUnrelatedFiles makes a snapshot, and two sandboxes for ten probes, beside 50,000 files.
func BenchmarkUnrelatedFiles(b *testing.B) {
	f := manyIn("src", 50_000)
	f["main.tf"] = `resource "a_b" "c" {}`
	dir := directory(b, f)
	for name, skip := range map[string]bool{"left out": true, "copied": false} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := snapshot(b, Options{Dir: dir, SkipUnused: skip}, Tools{})
				for range 5 {
					first, err := s.Sandbox()
					must(b, err)
					second, err := s.Sandbox()
					must(b, err)
					must(b, first.Close())
					must(b, second.Close())
				}
				must(b, s.Close())
			}
		})
	}
}
