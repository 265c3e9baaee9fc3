package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func (l *lab) text(name string) string { return read(l.T, filepath.Join(l.dir, name)) }

// holds demands the whole text of some files.
func (l *lab) holds(want files) {
	l.Helper()
	for name, text := range want {
		if diff := cmp.Diff(text, l.text(name)); diff != "" {
			l.Errorf("%s:\n%s", name, diff)
		}
	}
}

// selects demands that init takes a release under the lock file as it is, and that the plan is then empty.
func (l *lab) selects(version string) {
	l.Helper()
	output, err := l.plain("init", "-no-color", "-lockfile=readonly", "-plugin-dir="+mirror)
	if err != nil || !strings.Contains(output, "sample v"+version) || strings.Contains(output, "lock file not updated") {
		l.Errorf("init does not take %s as it is locked:\n%s", version, output)
	}
	if output, err := l.plain("plan", "-no-color", "-detailed-exitcode"); err != nil {
		l.Errorf("the plan is not empty:\n%s", output)
	}
}

// edits runs a command and returns what it says of the edits. Unless it has written them, nothing may have changed.
func (l *lab) edits(code int, args ...string) *report.Write {
	l.Helper()
	before := l.contents(l.dir)
	p := l.start(slices.Concat(args, []string{l.dir, "--format", "json"}, l.source)...).exits(code)
	var answer struct{ Write *report.Write }
	l.must(json.Unmarshal([]byte(p.stdout.String()), &answer))
	if answer.Write == nil {
		l.Fatalf("there are no edits in %s", p.stdout.String())
	}
	if maps.Equal(before, l.contents(l.dir)) == answer.Write.Written {
		l.Errorf("the directory does not bear out %+v", answer.Write)
	}
	return answer.Write
}

// withDemoCrash adds a resource that crashes, from 1.3.0 until 1.8.0.
func withDemoCrash(t *testing.T, config files) files {
	config["main.tf"] = "resource \"sample_cluster\" \"main\" {\n  name = \"demo\"\n  zone = \"north\"\n}\n"
	config["terraform.tfstate"] = demo(t)["terraform.tfstate"]
	return config
}

func TestWriteAPin(t *testing.T) {
	before := files{
		"calls.tf":    pinned("~> 1.2") + "module \"a\" { source = \"./a\" }\nmodule \"b\" { source = \"./b\" }\n",
		"a/a.tf.json": `{"terraform":{"required_providers":{"sample":{"version":"= 1.6.0"}}},"locals":{"v":"= 1.6.0"}}`,
		"b/main.tf":   pinned("1.5.0"), "b/override.tf": pinned("> 1, ~> 1.6.0, < 3, != 1.4.0"),
	}
	l := newLab(t, withDemoCrash(t, maps.Clone(before)))
	l.must(os.Chmod(filepath.Join(l.dir, "b/override.tf"), 0o640))
	l.mustInit(mirror)
	shown := l.edits(0, "run")
	made := l.edits(0, "run", "--resume", "--write")
	if !made.Written || made.Diff != shown.Diff {
		t.Errorf("it showed %+v, and made %+v", shown, made)
	}
	l.holds(files{
		"calls.tf": before["calls.tf"], "b/main.tf": before["b/main.tf"],
		"a/a.tf.json":   strings.Replace(before["a/a.tf.json"], "1.6.0", "1.9.0", 1),
		"b/override.tf": pinned("> 1, ~> 1.9.0, < 3, != 1.4.0"),
	})
	if info, _ := os.Stat(filepath.Join(l.dir, "b/override.tf")); info.Mode() != 0o640 {
		t.Errorf("the mode is now %v", info.Mode())
	}
	l.selects("1.9.0")
	written := l.text(lockFile)
	l.must(os.Remove(filepath.Join(l.dir, lockFile)))
	l.mustInit(mirror)
	l.holds(files{lockFile: written})
}

func TestWriteARangeThroughALink(t *testing.T) {
	shared := "\ufeffterraform {\r\n\trequired_providers {\r\n\t\tsample = { version=\"%s\" } # ours\r\n\t}\r\n}\r\n"
	l := newLab(t, withDemoCrash(t, files{"../shared.tf": fmt.Sprintf(shared, "1.6.0")}))
	l.must(os.Symlink("../shared.tf", filepath.Join(l.dir, "versions.tf")))
	l.mustInit(mirror)
	l.write(files{"../shared.tf": fmt.Sprintf(shared, "~> 1.2"), lockFile: strings.ReplaceAll(l.text(lockFile), "\n", "\r\n")})

	l.must(os.Chmod(filepath.Join(l.dir, lockFile), 0o444))
	if w := l.edits(1, "run", "--write"); !strings.Contains(w.Obstacle, "read-only") {
		t.Errorf("got %+v", w)
	}
	l.must(os.Chmod(filepath.Join(l.dir, lockFile), 0o644))
	l.edits(0, "run", "--resume", "--write")
	l.holds(files{"../shared.tf": fmt.Sprintf(shared, "~> 1.2, >= 1.8.0")})
	if _, err := os.Readlink(filepath.Join(l.dir, "versions.tf")); err != nil {
		t.Error(err)
	}
	if lock := l.text(lockFile); strings.Count(lock, "\n") != strings.Count(lock, "\r\n") {
		t.Errorf("the line ends are mixed in %q", lock)
	}
	l.selects("1.9.0")
}

func TestWriteWhereThereWasNoVersion(t *testing.T) {
	entry := "terraform {\n  required_providers {\n    sample = {\n      source  = \"hashicorp/sample\" # ours\n%s    }\n  }\n}\n"
	l := newLab(t, files{"main.tf": fmt.Sprintf(entry, "") + faulty("f", "panic", "boom", "2.2.0", "")})
	l.edits(0, "run", "--write")
	l.holds(files{"main.tf": fmt.Sprintf(entry, "      version = \"< 2.2.0\"\n") + faulty("f", "panic", "boom", "2.2.0", "")})
}

// savesInEachPlan stands for a user who goes on working during the run.
func (l *lab) savesInEachPlan(name string) {
	const wrapper = "#!/bin/sh\n[ \"$1\" != plan ] || echo >>'%s'\nexec '%s' \"$@\"\n"
	l.write(files{"../wrapper": fmt.Sprintf(wrapper, filepath.Join(l.dir, name), terraform)})
	l.source = append(l.source, "--terraform", filepath.Join(l.home, "wrapper"))
}

func TestWriteNothingThatIsInDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(l *lab)
		want    string
	}{
		"a platform that the mirror lacks": {want: "someone's platform would be lost", prepare: func(l *lab) {
			l.write(files{lockFile: strings.Replace(l.text(lockFile), "hashes = [", `hashes = ["h1:`+strings.Repeat("A", 43)+`=",`, 1)})
		}},
		"a pin that fails in another way": {want: "the pinned versions", prepare: func(l *lab) {
			l.must(os.Remove(filepath.Join(l.dir, "terraform.tfstate")))
			l.write(files{"other.tf": faulty("f", "error", "boom", "1.3.0", "1.8.0") + faulty("g", "error", "denied", "0.1.0", "")})
			l.source = append(l.source, "--match", "boom")
		}},
		"a file that is added during the run": {want: "new.tf has changed", prepare: func(l *lab) { l.savesInEachPlan("new.tf") }},
		"a variable file that is saved": {want: "prod.tfvars has changed", prepare: func(l *lab) {
			l.write(files{"env/prod.tfvars": ""})
			l.source = append(l.source, "--var-file", "env/prod.tfvars")
			l.savesInEachPlan("env/prod.tfvars")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, demo(t))
			l.mustInit(mirror)
			test.prepare(l)
			before := files{"main.tf": l.text("main.tf"), lockFile: l.text(lockFile)}
			if w := l.run("--write").exits(1).report().Write; w.Written || !strings.Contains(w.Obstacle, test.want) {
				t.Errorf("got %+v", w)
			}
			l.holds(before)
		})
	}
}

func TestWriteAModulesTag(t *testing.T) {
	l := newLab(t, nil)
	source := fmt.Sprintf(`  source = "%s?ref=v1.%%d.0" # was v1.0.0`, l.moduleRepository())
	l.write(usingModule(fmt.Sprintf(source, 3)))
	l.edits(0, "run", "--module", "net.module.app", "--match", "is deprecated", "--write")
	l.holds(usingModule(fmt.Sprintf(source, 0)))
}

func TestWriteLocksWhatAModuleNeeds(t *testing.T) {
	l := newLab(t, nil)
	other := strings.Replace(pinned("1.9.0"), "hashicorp/", "example.com/acme/", 1)
	source := l.tagged(pinned("1.9.0"), other+`resource "terraform_data" "added" {}`)
	use := func(minor int) {
		l.write(files{"main.tf": fmt.Sprintf("module \"m\" {\n  source = %q\n}\n", fmt.Sprintf(source, minor))})
		l.mustInit(mirror)
	}
	use(0)
	l.commit(files{".gitignore": ".terraform/\n"})
	before := files{"main.tf": l.text("main.tf"), lockFile: l.text(lockFile)}
	use(1)
	l.edits(2, "upgrade", "--write")
	l.holds(before)
}

func TestWriteNothingThatAnUntestedRootUses(t *testing.T) {
	l := newLab(t, nil)
	const call = `module "app" { source = "../app" }`
	lock := func(version string) files { return files{"dev/" + lockFile: lockedAt(version)} }
	l.write(files{
		"app/main.tf": pinned(">= 1.0"), "dev/app.tf": call + "\nresource \"sample_token\" \"a\" { name = \"a\" }",
		"dev/terraform.tfstate": stateOf("sample_token.a", `{"id":"sample","name":"a"}`),
		"prod/app.tf":           call, "prod/" + lockFile: lockedAt("2.2.0"),
	})
	l.commit(lock("1.9.0"))
	l.write(lock("2.2.0"))
	if w := l.edits(1, "upgrade", "--write"); !strings.Contains(w.Obstacle, "prod") {
		t.Errorf("got %+v", w)
	}
}

func TestWriteAVersionInALocal(t *testing.T) {
	l := newLab(t, nil)
	l.need("tofu", "install OpenTofu, from https://opentofu.org")
	l.source = append(l.source, "--terraform", "tofu")
	call := fmt.Sprintf(`source = "%s?ref=v${local.versions.app}"`, l.moduleRepository())
	at := func(version string) files {
		config := usingModule(call)
		config["net/versions.tf"] = fmt.Sprintf("locals {\n  versions = { other = \"1.3.0\", app = %q }\n}\n", version)
		config["terraform.tfstate"] = strings.ReplaceAll(config["terraform.tfstate"], "terraform.io", "opentofu.org")
		return config
	}
	l.commit(at("1.0.0"))
	l.write(at("1.3.0"))
	l.edits(2, "upgrade", "--write")
	l.holds(at("1.5.0"))
}

func TestWriteInEveryRootOrNone(t *testing.T) {
	l := newLab(t, nil)
	top := l.dir
	inEach := func(do func()) {
		for _, name := range []string{"dev", "prod", "test"} {
			l.dir = filepath.Join(top, "envs", name)
			do()
		}
		l.dir = top
	}
	use := func(version string) {
		l.write(files{"modules/app/main.tf": pinned(version)})
		inEach(func() { l.mustInit(mirror) })
	}
	inEach(func() {
		config := token(">= 1.0.0", `name = "a"`)
		config["app.tf"] = `module "app" { source = "../../modules/app" }`
		l.write(config)
	})
	use("1.9.0")
	l.commit(files{".gitignore": ".terraform/\n"})
	use("2.2.0")

	lock := filepath.Join(top, "envs", "prod", lockFile)
	l.must(os.Chmod(lock, 0o444))
	l.edits(1, "upgrade", "--write")
	l.must(os.Chmod(lock, 0o644))
	want := []string{"modules/app/main.tf", "envs/dev/" + lockFile, "envs/prod/" + lockFile, "envs/test/" + lockFile}
	if w := l.edits(2, "upgrade", "--resume", "--write"); !slices.Equal(w.Files, want) {
		t.Errorf("got %+v", w)
	}
	l.holds(files{"modules/app/main.tf": pinned("2.0.0")})
	inEach(func() { l.selects("2.0.0") })
}

func TestWriteATerragruntUnit(t *testing.T) {
	l := newLive(t, files{})
	unit := `locals {
  env = read_terragrunt_config("../env.hcl")
}
terraform {
  source = "` + l.moduleRepository() + `?ref=${local.env.locals.app}"
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_env("HOME")}/app.tfstate" }
}
generate "versions" {
  path      = "versions_override.tf"
  if_exists = "overwrite"
  contents  = <<EOF
%sEOF
}
`
	at := func(tag, provider string) files {
		return files{"live/app/terragrunt.hcl": fmt.Sprintf(unit, pinned(provider)), "live/env.hcl": fmt.Sprintf("locals {\n  app = %q\n}\n", tag)}
	}
	l.dir = l.top
	l.write(files{"../app.tfstate": stateOf("sample_token.a", `{"id":"sample","name":"a"}`)})
	l.commit(at("v1.0.0", "1.9.0"))
	l.write(at("v1.3.0", "2.2.0"))
	l.edits(2, "upgrade", "--write")
	l.holds(at("v1.5.0", "2.0.0"))
}

func TestWriteTheCLIsVersion(t *testing.T) {
	l := newLab(t, nil)
	core := releasetest.Product{Binaries: map[string]string{}}
	for _, v := range []string{"0.19.0", "0.20.0", "0.22.0"} {
		l.write(files{"../core/" + v: strings.ReplaceAll(fmt.Sprintf(fakeCore, terraform, terraform), "VERSION", v)})
		core.Binaries[v] = filepath.Join(l.home, "core", v)
	}
	l.useSite(core)
	at := func(v string) files {
		return files{"main.tf": `output "a" { value = 1 }`, ".tool-versions": "other 0.22.0\r\nterraform  " + v + " # ours\r\n"}
	}
	l.commit(at("0.19.0"))
	l.write(at("0.22.0"))
	l.edits(2, "upgrade", "--write")
	l.holds(at("0.20.0"))
}
