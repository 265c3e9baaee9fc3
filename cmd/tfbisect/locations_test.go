package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// hasLocations demands the locations of all findings, each written as FILE:LINE CODE.
func (l *lab) hasLocations(r *report.Report, want ...string) {
	l.Helper()
	var got []string
	for _, f := range r.Findings() {
		for _, at := range f.Failure.Locations {
			got = append(got, fmt.Sprintf("%s:%d %s", at.File, at.Line, at.Code))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		l.Error(diff)
	}
}

func TestErrorsNameTheirLines(t *testing.T) {
	const secret = "correct horse"
	wrong := func(every string) string {
		return "data \"sample_fault\" \"it\" {\n  mode = \"none\"\n  every = " + every + "\n}\n"
	}
	inJSON := `{"data": {"sample_fault": {"json": {"mode": "none", "every": [1], "phrase": "` + secret + `"}}}}`
	long := "[" + strings.Repeat("1, ", 5000) + "]"
	l := newLab(t, files{
		"main.tf":              pinned("1.4.0") + `module "outer" { source = "../outer" }`,
		"one.tf.json":          inJSON,
		"../outer/main.tf":     strings.ReplaceAll(wrong("[2]")+`module "inner" { source = "./in ner" }`, "\n", "\r\n"),
		"../outer/in ner/a.tf": wrong("[\n3,\n]"),
		"../outer/in ner/b.tf": strings.Replace(wrong(long), `"it"`, `"long"`, 1),
	})
	repo := testbed.NewGit(filepath.Join(l.home, "repo"))
	repo.Commit("Add a module", files{"main.tf": `module "sub" { source = "./sub" }`, "sub/main.tf": wrong("[4]")})
	l.must(repo.Err)
	l.write(files{"git.tf": fmt.Sprintf("module \"m\" { source = %q }", "git::file://"+repo.Dir)})

	p := l.run("--provider", "sample", "--versions", "1.4.0").exits(0)
	l.hasLocations(p.report(),
		"../outer/in ner/a.tf:3 every = [",
		"../outer/in ner/b.tf:3 "+("every = " + long)[:240]+"…",
		"../outer/main.tf:3 every = [2]",
		".terraform/modules/m/sub/main.tf:3 every = [4]",
		"one.tf.json:1 "+strings.Replace(inJSON, secret, "[redacted]", 1),
	)
	for path := range l.contents(l.cache) {
		if ext := filepath.Ext(path); (ext == ".json" || ext == ".log") && strings.Contains(read(t, path), secret) {
			t.Errorf("%s has the secret", path)
		}
	}
	l.start("report", "--format", "text").exits(0).says("../outer/in ner/a.tf:3", "and 2 more")
}

func TestCodeHidesWhatNoSchemaVouchesFor(t *testing.T) {
	for line, want := range map[string]string{
		`phrase = "correct horse${lower([])}"`: `phrase = "[redacted]${lower([])}"`,
		`phrase = ["correct \"horse"]`:         `phrase = ["[redacted]"]`,
		`frase = ["correct horse", "short"]`:   `frase = ["[redacted]", "short"]`,
		`message = ["correct horse"]`:          `message = ["correct horse"]`,
	} {
		t.Run(line, func(t *testing.T) {
			l := newLab(t, fault("1.4.0", `mode = "none"`, line))
			l.hasLocations(l.run("--versions", "1.4.0").exits(0).report(), "main.tf:8 "+want)
		})
	}
}

func TestRefusalNamesItsLine(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = local.missing`))
	l.run().exits(1).says("no provider's release can change", "at main.tf:7: mode = local.missing")
}

func TestCrashNamesItsResourcesLine(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "panic"`, `from = "1.3.0"`, `until = "1.5.0"`))
	l.hasLocations(l.finds(windowAnswer), `main.tf:6 data "sample_fault" "it" {`)
}

func TestErrorInAVariableFileNamesTheUsersFile(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("1.4.0") +
			"variable \"size\" {\n  validation {\n    condition = var.size > 9\n    error_message = \"Too small.\"\n  }\n}\n",
		"../prod.tfvars": "\nsize = 1\n",
	})
	with := func(flags ...string) *report.Report {
		return l.run(append(flags, "--provider", "sample", "--versions", "1.4.0")...).exits(0).report()
	}
	l.hasLocations(with("--var", "size=10", "--var-file", "prod.tfvars"), "../prod.tfvars:2 size = 1")
	l.hasLocations(with("--var-file", "prod.tfvars", "--var", "size=2"))
}

func TestErrorInAUnitNamesTheUsersFiles(t *testing.T) {
	l := newLive(t, files{
		"modules/app/main.tf": anySample + "data \"sample_fault\" \"a\" {\n  mode = \"none\"\n  every = [1]\n}\n",
		"live/app/terragrunt.hcl": `terraform { source = "../../modules/app" }
generate "more" {
  path      = "more.tf"
  if_exists = "overwrite"
  contents  = <<EOF
data "sample_fault" "b" {
  mode = "none"
  every = [2]
}
EOF
}
`,
	})
	p := l.run("--provider", "sample", "--bad", "1.4.0", "--versions", "1.4.0").exits(0)
	l.hasLocations(p.report(), "../../modules/app/main.tf:11 every = [1]", "terragrunt.hcl:8 every = [2]")
}
