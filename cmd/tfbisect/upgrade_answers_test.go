package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// tagged publishes one text for each tag from v1.0.0 on, and returns a source that lacks only the minor version.
func (l *lab) tagged(texts ...string) (source string) {
	repo := testbed.NewGit(filepath.Join(l.home, "module"))
	for minor, text := range texts {
		repo.Commit("Release", files{"main.tf": text})
		repo.Run("tag", fmt.Sprintf("v1.%d.0", minor))
	}
	l.must(repo.Err)
	return "git::file://" + repo.Dir + "?ref=v1.%d.0"
}

func TestUpgradeListsTheEditsInTheOrderInWhichTheyAreMet(t *testing.T) {
	l := newLab(t, nil)
	const size, colour = "variable \"size\" { default = 0 }\n", "variable \"colour\" { default = 0 }\n"
	const added = `resource "terraform_data" "added" {}`
	source := l.tagged(size+colour, size+colour, colour, colour, "", added)
	l.write(files{"main.tf": fmt.Sprintf("module \"m\" {\n  source = %q\n  colour = 1\n  size = 2\n}\n", fmt.Sprintf(source, 0))})
	u := l.upgrades(2, "module.m 1.0.0-1.5.0 regressed use 1.1.0 [1.4.0 1.5.0] [1.2.0 1.5.0] [1.5.0 1.5.0]")
	var steps []string
	for _, step := range u.Migration {
		at := step.Failure.Locations[0]
		steps = append(steps, fmt.Sprintf("%s %s:%d %s, unlocks %s", step.MetAt, at.File, at.Line, at.Code, step.Unlocks))
	}
	want := []string{"1.2.0 main.tf:4 size = 2, unlocks 1.3.0", "1.4.0 main.tf:3 colour = 1, unlocks 1.5.0"}
	if !slices.Equal(steps, want) || !u.Upgrades[0].Findings[2].BehindError {
		t.Errorf("got %q, want %q", steps, want)
	}
}

func TestOneModuleInManyCallsIsOneDependency(t *testing.T) {
	l := newLab(t, nil)
	source := l.tagged("", "# the same", `resource "terraform_data" "added" {}`)
	calling := func(minor int) files {
		var text string
		for n := range 6 {
			text += fmt.Sprintf("module \"m%d\" { source = %q }\n", n, fmt.Sprintf(source, minor))
		}
		return files{"main.tf": text}
	}
	l.commit(calling(0))
	l.write(calling(2))
	var want []string
	for n := range 6 {
		want = append(want, fmt.Sprintf("module.m%d 1.0.0-1.2.0 regressed use 1.1.0 [1.2.0 1.2.0]", n))
	}
	u := l.upgrades(2, strings.Join(want, "\n"))
	if last := u.Upgrades[5]; u.Plans > 8 || last.SameAs != "module.m0" || last.Edits[0].Line != 6 {
		t.Errorf("%d plans, and %+v", u.Plans, last)
	}
}

func TestUpgradeKeepsTheMajorVersionAndNamesARaisedSchema(t *testing.T) {
	config := func(constraint, release string) files {
		return files{
			"main.tf":           pinned(constraint) + `resource "sample_cluster" "c" { name = "c" }`,
			"terraform.tfstate": stateOf("sample_cluster.c", `{"id":"sample","name":"c"}`), lockFile: lockedAt(release),
		}
	}
	l := newLab(t, nil)
	l.commit(config("~> 1.0", "1.2.0"))
	l.write(config("~> 1.0", "1.4.0"))
	l.upgrades(2, "hashicorp/sample 1.2.0-1.4.0 regressed use 1.9.0 [1.3.0 1.7.0]")
	l.write(config("~> 2.0", "2.2.0"))
	notes := l.upgrades(0, "hashicorp/sample 1.2.0-2.2.0 clean use 2.2.0").Upgrades[0].Notes
	if len(notes) != 1 || !strings.Contains(notes[0], "sample_cluster") {
		t.Errorf("got %q", notes)
	}
}

func lockedAt(release string) string {
	return fmt.Sprintf("provider \"registry.terraform.io/hashicorp/sample\" {\n  version = %q\n}\n", release)
}

func TestUpgradeLetsUpdatesPassIfAsked(t *testing.T) {
	l := newLab(t, nil)
	l.commit(token("2.0.0", `name = "a"`))
	l.write(token("2.3.0", `name = "a"`))
	if u := l.upgrades(0, "hashicorp/sample 2.0.0-2.3.0 clean use 2.3.0", "--fail-on", "replace"); len(u.AllowedChanges) != 1 {
		t.Errorf("got %+v", u.AllowedChanges)
	}
	l.write(token("2.2.0", `name = "a"`))
	l.upgrades(2, "hashicorp/sample 2.0.0-2.2.0 regressed use 2.4.0 [2.1.0 2.2.0]", "--fail-on", "replace")
}

func TestUpgradeRunsTheCommandThatIsAskedFor(t *testing.T) {
	const resources = "resource \"sample_queue\" \"q\" {\nname = \"q\"\npolicy {}\n}\n"
	l := newLab(t, nil)
	l.commit(files{"main.tf": pinned("1.2.0") + resources})
	l.write(files{"main.tf": pinned("1.4.0") + resources})
	l.upgrades(0, "hashicorp/sample 1.2.0-1.4.0 clean use 1.4.0")
	l.upgrades(2, "hashicorp/sample 1.2.0-1.4.0 regressed use 1.9.0 [1.4.0 1.6.0]", "--apply")

	// A plan would crash, whatever the release.
	zoned := "resource \"sample_cluster\" \"c\" {\nname = \"c\"\nzone = \"z\"\n}\n" + faulty("f", "panic", "boom", "", "")
	l.commit(files{"main.tf": pinned("1.4.0") + zoned})
	l.write(files{"main.tf": pinned("1.5.0") + zoned})
	l.upgrades(2, "hashicorp/sample 1.4.0-1.5.0 regressed use 1.9.0 [1.5.0 1.5.1]", "--", "validate")
}

func TestUpgradeOfALockFileThatHasMovedOnABranch(t *testing.T) {
	l := newLab(t, nil)
	config := token(">= 1.0.0", `name = "a"`)
	config[lockFile] = lockedAt("2.0.0")
	repo := l.commit(config)
	repo.Run("checkout", "-qb", "bump")
	repo.Commit("Raise", files{lockFile: lockedAt("2.1.0")})
	l.write(files{lockFile: lockedAt("2.2.0")})
	l.upgrades(2, "hashicorp/sample 2.0.0-2.2.0 regressed use 2.0.0 [2.1.0 2.2.0]")
}

func TestUpgradeToAnotherNamespace(t *testing.T) {
	l := newLab(t, nil)
	text := pinned("2.0.0") + faulty("f", "panic", "boom", "2.1.0", "")
	l.commit(files{"main.tf": text})
	l.write(files{"main.tf": strings.NewReplacer("hashicorp/", "example.com/acme/", "2.0.0", "2.1.0").Replace(text)})
	l.upgrades(2, "example.com/acme/sample hashicorp/sample 2.0.0-2.1.0 regressed use hashicorp/sample 2.0.0")
}

func TestUpgradeFromAndToAWithdrawnRelease(t *testing.T) {
	l := newLab(t, nil)
	locking := func(release string) files {
		config := token(">= 1.0.0", `name = "a"`)
		config[lockFile] = lockedAt(release)
		return config
	}
	l.commit(locking("1.8.7"))
	l.write(locking("1.9.0"))
	l.upgrades(0, "hashicorp/sample 1.8.0-1.9.0 clean use 1.9.0")
	l.commit(locking("1.8.0"))
	l.write(locking("1.9.7"))
	l.upgrades(1, "hashicorp/sample 1.8.0-1.9.7 untestable use 1.9.0")
}

func TestUpgradeOfAVersionInALocal(t *testing.T) {
	l := newLab(t, nil)
	source := strings.Replace(l.tagged("", `resource "terraform_data" "added" {}`), "%d", "${local.minor}", 1)
	using := func(minor int) files {
		return files{"main.tf": fmt.Sprintf("locals { minor = %d }\nmodule \"m\" { source = %q }\n", minor, source)}
	}
	l.commit(using(0))
	l.write(using(1))
	_, run := l.copyFor(using(1))
	if _, err := run("init"); err != nil { // before Terraform 1.15
		l.start("upgrade", l.dir).exits(1).says("main.tf")
		return
	}
	l.upgrades(2, "module.m 1.0.0-1.1.0 regressed use 1.0.0 [1.1.0 1.1.0]")
}

func TestUpgradeOfAModuleThatNeedsAProviderWhichTheRootForbids(t *testing.T) {
	l := newLab(t, nil)
	source := l.tagged(pinned(">= 1.0"), pinned(">= 1.2"), pinned(">= 2.0"), pinned(">= 2.1"))
	using := func(minor int) files {
		return files{"main.tf": pinned("~> 1.9") + fmt.Sprintf("module \"m\" { source = %q }", fmt.Sprintf(source, minor))}
	}
	l.commit(using(0))
	l.write(using(3))
	if u := l.upgrades(2, "module.m 1.0.0-1.3.0 regressed use 1.1.0"); !strings.Contains(u.Upgrades[0].Reason, ">= 2.1") {
		t.Errorf("got %s", u.Upgrades[0].Reason)
	}
}

// callingWith has a provider's release, and the call of a module from tagged.
func callingWith(release, source string, minor int, more string) files {
	return files{"main.tf": pinned(release) + fmt.Sprintf("module \"m\" { source = %q }\n", fmt.Sprintf(source, minor)) + more}
}

func TestAProviderThatAModuleRequiresIsNotItsPartner(t *testing.T) {
	l := newLab(t, nil)
	source := l.tagged(pinned(">= 1.0"), pinned(">= 2.0"), pinned(">= 2.0")+`resource "terraform_data" "added" {}`)
	l.commit(callingWith("1.9.0", source, 0, ""))
	l.write(callingWith("2.0.0", source, 2, ""))
	u := l.upgrades(2, "module.m 1.0.0-1.2.0 regressed use 1.1.0 [1.2.0 1.2.0]\nhashicorp/sample 1.9.0-2.0.0 clean use 2.0.0")
	if with := u.Upgrades[0].With; len(with) > 0 {
		t.Errorf("it is said to fail only together with %q", with)
	}
}

func TestAModuleThatIsHeldBackCostsOnePlan(t *testing.T) {
	l := newLab(t, nil)
	var texts []string
	for minor, required := range slices.Concat(slices.Repeat([]string{">= 1.0"}, 9), slices.Repeat([]string{">= 2.1"}, 3)) {
		texts = append(texts, fmt.Sprintln(pinned(required), "#", minor))
	}
	source := l.tagged(texts...)
	fails := faulty("f", "error", "late", "2.1.0", "")
	l.commit(callingWith("2.0.0", source, 0, fails))
	l.write(callingWith("2.1.0", source, 11, fails))
	p := l.start(slices.Concat([]string{"upgrade", l.dir}, l.source)...).exits(2).says("Use module.m v1.8.0")
	_, choosing, _ := strings.Cut(p.stderr.String(), "Step 4")
	if plans := strings.Count(choosing, "of module.m"); plans != 1 {
		t.Errorf("its release took %d plans:\n%s", plans, choosing)
	}
}
