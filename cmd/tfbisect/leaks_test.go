package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// holdsNo demands that a secret is neither in a command's output nor in any file below the directories.
func (p *process) holdsNo(secret string, dirs ...string) *process {
	p.Helper()
	if text := p.stdout.String() + p.stderr.String(); strings.Contains(text, secret) {
		p.Errorf("%q printed %s:\n%s", p.cmd.Args[1:], secret, text)
	}
	for _, dir := range dirs {
		p.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(read(p.T, path), secret) {
				p.Errorf("%s holds %s:\n%s", path, secret, read(p.T, path))
			}
			return err
		}))
	}
	return p
}

func TestASecretKeyIsNotSavedAndTheRunResumes(t *testing.T) {
	const key = "correct-horse"
	keyed := func(version, block, arguments string) string {
		return pinned(version) + `variable "password" { default = "` + key + `" }` + "\n" +
			block + " {\nfor_each = toset([var.password])\n" + arguments + "\n}"
	}
	state := stateOf("sample_token.it", `{"id":"a","name":"a"}`)
	for name, c := range map[string]struct {
		config files
		flags  []string
		want   string
	}{
		"a crash": {
			files{"main.tf": keyed("1.4.0", `data "sample_fault" "it"`, "mode = \"panic\"\nfrom = \"1.4.0\"\nuntil = \"1.5.0\"")},
			[]string{"--versions", ">= 1.3.0, <= 1.5.0"}, "1.3.0 good [1.4.0 1.4.0] good 1.5.0",
		},
		"a replacement that is searched by its target": {
			files{
				"main.tf":           keyed("2.1.0", `resource "sample_token" "it"`, `name = "a"`),
				"rest.tf":           `resource "terraform_data" "rest" { count = 10 }`,
				"terraform.tfstate": strings.Replace(state, `"schema_version"`, `"index_key":"`+key+`","schema_version"`, 1),
			},
			[]string{"--fail-on", "replace", "--versions", ">= 2.0.0, <= 2.3.0"}, "2.0.0 good [2.1.0 2.2.0] good 2.3.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, c.config)
			runs := filepath.Join(l.cache, "runs")
			first := l.run(c.flags...).exits(0).holdsNo(key, runs).says(`[\"[redacted]\"]`).report()

			// Without the later entries, the resumed run holds new runs against the saved start.
			entries, err := filepath.Glob(filepath.Join(runs, "*", "ledger", "*.json"))
			l.must(err)
			for _, entry := range entries[1:] {
				l.must(os.Remove(entry))
			}
			resumed := l.finds(c.want, append(c.flags, "--resume")...)
			if resumed.Run != first.Run || !slices.Equal(resumed.Failure.Addresses, first.Failure.Addresses) {
				t.Errorf("run %s with %q became run %s with %q",
					first.Run, first.Failure.Addresses, resumed.Run, resumed.Failure.Addresses)
			}
			l.start("report").exits(0).holdsNo(key, runs)
		})
	}
}

func TestAnArgumentThatOnlyTheSchemaMarksIsMasked(t *testing.T) {
	l := newLab(t, fault("1.6.0", `mode = "error"`, `phrase = "correct-horse"`, `message = "refused correct-horse here"`))
	l.run("--versions", "1.6.0").exits(0).says("refused [redacted] here").holdsNo("correct-horse", l.cache)
}

func TestWhatAScriptExportsOrInheritsIsMasked(t *testing.T) {
	config := fault("1.6.0", `mode = "error"`, `message = "${var.a} ${var.b} end"`)
	config["vars.tf"] = "variable \"a\" {\nsensitive = true\ndefault = null\n}\nvariable \"b\" {\nsensitive = true\ndefault = null\n}"
	config["env.sh"] = "export TF_VAR_a='exported s3cret' TF_VAR_undeclared=1\n"
	config["plan.sh"] = ". ./env.sh\nterraform plan -var \"b=$PLAIN\"\n"
	l := newLab(t, config)
	l.env = append(l.env, "PLAIN=inherited-s3cret")
	l.run("--versions", "1.6.0", "--script", "sh plan.sh").exits(0).says(" end").holdsNo("s3cret", l.cache)
}

func TestWhatAScriptComputesIsMasked(t *testing.T) {
	config := fault("1.6.0", `mode = "error"`, `message = "${var.a} ${var.b} ${var.c} end"`)
	config["vars.tf"] = "variable \"a\" {\nsensitive = true\ndefault = null\n}\nvariable \"b\" {\nsensitive = true\ndefault = null\n}\n" +
		`variable "c" { default = null }`
	config["plan.sh"] = `made() { echo "$1" | tr x e; }
		TF_VAR_a=$(made sxsamx) terraform plan -var "b=$(made opxn-up)" -var "c=$(made nxws)"`
	l := newLab(t, config)
	l.run("--versions", "1.6.0", "--script", "sh plan.sh").exits(0).says("[redacted] [redacted] news end").
		holdsNo("sesame", l.cache).holdsNo("open-up", l.cache)
}

func TestAReducedDirectoryHoldsNoSecret(t *testing.T) {
	const hook = "https://hooks.slack.com/services/T0/B0/s3cretabcdef"
	for name, c := range map[string]struct {
		arguments []string
		says      string
	}{
		"a shape in the crash's argument": {[]string{`mode = "panic"`, `message = "` + hook + `"`}, "fails in the same way"},
		"an argument that the error needs": {
			[]string{`mode = "error"`, `message = "refused ` + hook + `"`}, "main.tf: tfbisect-placeholder-1",
		},
		"a value that only the schema marks": {
			[]string{`mode = "error"`, `phrase = "horse-s3cret"`, `message = "refused horse-s3cret"`},
			"main.tf: tfbisect-placeholder-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fault("1.6.0", c.arguments...))
			out := filepath.Join(l.home, "example")
			l.start("reduce", l.dir, "--out", out, "--mirror", mirror).exits(0).says(c.says).holdsNo("s3cret", out)
		})
	}
}
