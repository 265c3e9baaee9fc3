package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// upgradesAll runs `tfbisect upgrade` at the top, and demands an exit code, untouched files, and a line for each root.
func (l *lab) upgradesAll(code int, want string, flags ...string) *report.Roots {
	l.Helper()
	before := l.contents(l.dir)
	p := l.start(slices.Concat([]string{"upgrade", l.dir, "--format", "json"}, l.source, flags)...).exits(code)
	var all report.Roots
	l.must(json.Unmarshal([]byte(p.stdout.String()), &all))
	var lines []string
	for _, root := range all.Roots {
		line := root.Directory + " " + string(root.Status)
		for _, d := range root.Upgrades {
			if d.Recommended != nil {
				line += " use " + *d.Recommended
			}
			for _, edit := range d.Edits {
				line += fmt.Sprintf(" at %s:%d", edit.File, edit.Line)
			}
			for _, f := range d.Findings {
				if f.HasRange() {
					line += fmt.Sprintf(" [%s %s]", *f.Introduced, *f.LastBad)
				}
			}
		}
		lines = append(lines, line)
	}
	if got := strings.Join(lines, "\n"); got != want {
		l.Fatalf("got\n%s\nwant\n%s\n%s\n%s", got, want, p.stderr.String(), p.stdout.String())
	}
	if !maps.Equal(before, l.contents(l.dir)) {
		l.Error("the repository changed")
	}
	return &all
}

func TestRootsAgreeOnAVersionInASharedModule(t *testing.T) {
	l := newLab(t, nil)
	const calls = "module \"pins\" { source = \"../modules/pins\" }\n"
	repo := l.commit(files{
		"modules/pins/main.tf": pinned("1.9.0"),
		"a/main.tf":            calls + "variable \"needed\" {}\n", "a/tfbisect.hcl": `vars = { needed = "x" }`,
		"b/main.tf": calls + faulty("f", "error", "late", "2.1.0", ""),
		"c/main.tf": calls + faulty("f", "error", "late", "2.1.0", ""),
		"d/main.tf": calls + "variable \"missing\" {}\n",
		"e/main.tf": pinned("1.9.0") + "variable \"missing\" {}\n" + faulty("f", "panic", "never planned", "", ""),
	})
	l.upgradesAll(0, "")
	repo.Run("checkout", "-qb", "bump")
	repo.Commit("Raise", files{"modules/pins/main.tf": pinned("2.4.0")})
	const use = " use 2.0.0 at ../modules/pins/main.tf:3"
	const want = "a clean" + use + "\nb regressed" + use + " [2.1.0 3.0.0]\nc regressed" + use + " [2.1.0 3.0.0]\nd untestable"
	all := l.upgradesAll(2, want)
	shared := []report.SharedEdit{{
		File: "modules/pins/main.tf", Line: 3, Subject: "registry.terraform.io/hashicorp/sample", Recommended: "2.0.0",
		Verified: []string{"a", "b", "c"}, Unverified: []string{"d"},
	}}
	if diff := cmp.Diff(shared, all.Shared); diff != "" || all.Unchanged != 1 {
		t.Errorf("%d roots are unchanged\n%s", all.Unchanged, diff)
	}
	if searched, confirmed := all.Roots[1].Plans, all.Roots[2].Plans; confirmed >= searched {
		t.Errorf("the first search took %d plans, and its confirmation %d", searched, confirmed)
	}
	l.start("report", l.dir, "--format", "markdown").exits(0).says("b and c", "modules/pins/main.tf:3", "missing")
	if resumed := l.upgradesAll(2, want, "--resume"); resumed.Plans*2 > all.Plans {
		t.Errorf("%d plans at first, and %d when resumed", all.Plans, resumed.Plans)
	}
}

func TestCleanRootsFollowAnotherToItsFix(t *testing.T) {
	const calls = "module \"pins\" { source = \"../modules/pins\" }\n"
	for name, c := range map[string]struct{ other, use string }{
		"the fix serves all":      {"", "2.4.0"},
		"the fix breaks another":  {faulty("f", "error", "late", "2.2.0", ""), "2.0.0"},
		"an earlier fix does not": {faulty("f", "error", "late", "2.4.0", ""), "2.3.0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, nil)
			l.commit(files{
				"modules/pins/main.tf": pinned("1.9.0"),
				"a/main.tf":            calls,
				"b/main.tf":            calls + faulty("f", "error", "early", "2.1.0", "2.3.0"),
				"c/main.tf":            calls + c.other,
			})
			l.write(files{"modules/pins/main.tf": pinned("2.1.0")})
			use := " use " + c.use + " at ../modules/pins/main.tf:3"
			all := l.upgradesAll(2, "a clean"+use+"\nb regressed"+use+" [2.1.0 2.2.0]\nc clean"+use)
			if len(all.Shared) != 1 || !slices.Equal(all.Shared[0].Verified, []string{"a", "b", "c"}) {
				t.Errorf("the shared edits are %+v", all.Shared)
			}
			for _, note := range all.Roots[1].Upgrades[0].Notes {
				if strings.Contains(note, "early") {
					t.Errorf("a note repeats the finding: %s", note)
				}
			}
		})
	}
}

func TestInterruptedRootsAreResumed(t *testing.T) {
	if runtime.GOOS == "windows" {
		testbed.Skip(t, "a process cannot be sent an interrupt")
	}
	l := newLab(t, nil)
	at := func(version string) files {
		return files{"a/main.tf": fault(version, `mode = "none"`)["main.tf"], "b/main.tf": fault(version, `mode = "none"`)["main.tf"]}
	}
	l.commit(at("1.9.0"))
	l.write(at("2.0.0"))
	p := l.start(slices.Concat([]string{"upgrade", l.dir}, l.source)...)
	l.eventually("the second root has begun", func() bool { return strings.Contains(p.stderr.String(), "b: ") })
	l.must(p.cmd.Process.Signal(os.Interrupt))
	p.exits(130).says("Interrupted", "--resume")
	l.start("report", l.dir).exits(0).says("Interrupted", "a, hashicorp/sample 1.9.0 to 2.0.0: clean")
	all := l.upgradesAll(0, "a clean use 2.0.0\nb clean use 2.0.0", "--resume")
	if plans := all.Roots[0].Plans; plans > 0 {
		t.Errorf("the root that was finished took %d more plans", plans)
	}
	l.start("report", filepath.Join(l.dir, "b")).exits(0).says("1 upgrade")
}

func TestChangedOnlyNeedsNoState(t *testing.T) {
	l := newLab(t, nil)
	l.commit(files{"main.tf": pinned("1.9.0") + "terraform {\n  backend \"http\" {}\n}\n"})
	l.write(files{"more.tf": `resource "sample_token" "a" { name = "a" }`})
	l.upgrades(0, "", "--changed-only")
	l.write(files{"more.tf": `module "m" { source = "./gone" }`})
	l.start("upgrade", l.dir, "--changed-only").exits(1)
}

func TestRootsThatHaveNoBase(t *testing.T) {
	l := newLab(t, nil)
	const resource = "resource \"terraform_data\" \"a\" {}\n"
	repo := l.commit(files{"a/main.tf": pinned("1.9.0") + resource})
	repo.Run("checkout", "-qb", "add")
	repo.Commit("Add", files{"b/main.tf": pinned("2.0.0") + resource + `variable "missing" {}`})
	if all := l.upgradesAll(0, ""); len(all.Notes) != 1 || !strings.HasPrefix(all.Notes[0], "b was not planned") {
		t.Errorf("got the notes %q", all.Notes)
	}
	repo.Run("branch", "-m", "main", "trunk")
	l.start("upgrade", l.dir).exits(1).says("no default branch")
	one := []string{"upgrade", filepath.Join(l.dir, "a"), "--changed-only"}
	l.start(slices.Concat(one, l.source)...).exits(1).says("no default branch")
	l.upgradesAll(0, "", "--from", "trunk")
}

func TestUpgradeOfTerragruntUnits(t *testing.T) {
	l := newLab(t, nil)
	l.need("terragrunt", "install Terragrunt 0.79 or later, from https://terragrunt.gruntwork.io")
	module := func(more string) string { return "variable \"on\" { type = number }\n" + more }
	adds := module(`resource "terraform_data" "added" { count = var.on }`)
	source := strings.TrimSuffix(l.tagged(module(""), module("# the same"), adds, adds+"\n# the same"), "v1.%d.0")
	common := func(tag string) string {
		return fmt.Sprintf("locals {\n  tag = %q\n}\nterraform { source = \"%s${local.tag}\" }\n", tag, source)
	}
	const includes = "include \"common\" { path = find_in_parent_folders(\"common.hcl\") }\n"
	repo := l.commit(files{
		"common.hcl": common("v1.0.0"), "modules/own/main.tf": pinned("1.9.0") + faulty("f", "error", "late", "2.1.0", ""),
		"db/terragrunt.hcl": includes + "inputs = { on = 0 }", "web/terragrunt.hcl": includes + "inputs = { on = 1 }",
		"own/terragrunt.hcl": `terraform { source = "../modules//own" }`,
	})
	repo.Run("checkout", "-qb", "bump")
	repo.Commit("Raise", files{
		"common.hcl": common("v1.3.0"), "modules/own/main.tf": pinned("2.1.0") + faulty("f", "error", "late", "2.1.0", ""),
	})
	l.upgradesAll(2, "db clean use 1.1.0 at ../common.hcl:2\n"+
		"own regressed use 2.0.0 at ../modules/own/main.tf:3 [2.1.0 3.0.0]\n"+
		"web regressed use 1.1.0 at ../common.hcl:2 [1.2.0 1.3.0]")
	if said := l.start("report", filepath.Join(l.dir, "web")).exits(0).stdout.String(); strings.Contains(said, "lock file") {
		t.Errorf("a unit's source is taken for a provider:\n%s", said)
	}
	l.dir = filepath.Join(l.dir, "db")
	l.upgrades(0, "terraform.source 1.0.0-1.3.0 clean use 1.3.0")
}
