package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

const lockFile = ".terraform.lock.hcl"

// locked is a lock file for hashicorp/sample and example.com/acme/sample.
func locked(first, second string) string {
	return fmt.Sprintf("provider \"registry.terraform.io/hashicorp/sample\" {\n  version = %q\n}\n"+
		"provider \"example.com/acme/sample\" {\n  version = %q\n}\n", first, second)
}

// twoProviders has a token of the first, and a module that uses the second.
func twoProviders(first, second string) files {
	config := token(">= 1.0.0", `name = "a"`)
	config["other.tf"], config[lockFile] = `module "m" { source = "./m" }`, locked(first, second)
	config["m/main.tf"] = strings.Replace(pinned(second), "hashicorp/", "example.com/acme/", 1) + faulty("f", "panic", "boom", "2.4.0", "")
	return config
}

// commit makes the configuration's directory a repository if need be, and commits files to it.
func (l *lab) commit(config files) *testbed.Git {
	l.Helper()
	repo := testbed.NewGit(l.dir)
	repo.Commit("Change the configuration", config)
	l.must(repo.Err)
	return repo
}

// upgrades runs `tfbisect upgrade`, and demands an exit code, an untouched directory, and a line for each dependency.
func (l *lab) upgrades(code int, want string, flags ...string) *report.Upgrade {
	l.Helper()
	before := l.contents(l.dir)
	p := l.start(slices.Concat([]string{"upgrade", l.dir, "--format", "json"}, l.source, flags)...).exits(code)
	var u report.Upgrade
	l.must(json.Unmarshal([]byte(p.stdout.String()), &u))
	var lines []string
	for _, d := range u.Upgrades {
		line := fmt.Sprintf("%s %s-%s %s", strings.TrimPrefix(d.Subject, "registry.terraform.io/"), d.From, d.To, d.Status)
		if d.Recommended != nil {
			line += " use " + *d.Recommended
		}
		for _, f := range d.Findings {
			if f.HasRange() {
				line += fmt.Sprintf(" [%s %s]", *f.Introduced, *f.LastBad)
			}
		}
		lines = append(lines, line)
	}
	if got := strings.Join(lines, "\n"); got != want {
		l.Fatalf("got\n%s\nwant\n%s\n%s", got, want, p.stderr.String())
	}
	if !maps.Equal(before, l.contents(l.dir)) {
		l.Error("the directory or its repository changed")
	}
	return &u
}

func TestUpgradeInTheWorkTree(t *testing.T) {
	l := newLab(t, nil)
	l.commit(twoProviders("1.9.0", "1.6.0"))
	l.write(twoProviders("2.2.0", "1.9.0"))
	const want = "hashicorp/sample 1.9.0-2.2.0 regressed use 2.0.0 [2.1.0 2.2.0]\nexample.com/acme/sample 1.6.0-1.9.0 clean use 1.9.0"
	first := l.upgrades(2, want)
	l.start("report").exits(0).says("2.3.0", "+++ b/main.tf", "format")
	l.start("report", "--format", "markdown").exits(0).says("| Dependency |", "# forces replacement", "/compare/v2.0.0...v2.1.0")
	if resumed := l.upgrades(2, want, "--resume"); resumed.Plans != 2 || resumed.Run != first.Run {
		t.Errorf("a finished run made %d plans when resumed, want only its two controls", resumed.Plans)
	}
}

func TestUpgradeOnABranchAndInAShallowClone(t *testing.T) {
	l := newLab(t, nil)
	repo := l.commit(twoProviders("1.2.0", "1.6.0"))
	repo.Run("checkout", "-qb", "bump")
	repo.Commit("Raise both", twoProviders("1.9.0", "1.7.0"))
	const want = "example.com/acme/sample 1.6.0-1.7.0 clean use 1.7.0\nhashicorp/sample 1.2.0-1.9.0 clean use 1.9.0"
	if u := l.upgrades(0, want); u.Plans != 2 || !strings.Contains(u.Compared, "merge base with main") {
		t.Errorf("%d plans. %s", u.Plans, u.Compared)
	}
	l.start("upgrade", l.dir, "--mirror", mirror, "--from", "no-such-ref").exits(1).says("neither a lock file nor a commit")

	shallow := filepath.Join(l.home, "shallow")
	repo.Run("clone", "-q", "--depth=1", "file://"+l.dir, shallow)
	l.dir, l.env = shallow, append(l.env, "GITHUB_BASE_REF=main")
	const fetch = "git fetch --unshallow origin main:refs/remotes/origin/main"
	l.start("upgrade", l.dir, "--mirror", mirror).exits(1).says(fetch)
	repo.Run(append([]string{"-C", shallow}, strings.Fields(fetch)[1:]...)...)
	l.must(repo.Err)
	l.upgrades(0, want)

	l.dir, l.env = filepath.Join(l.home, "single"), l.env[:len(l.env)-1]
	repo.Run("checkout", "-q", "main")
	repo.Run("clone", "-q", "--single-branch", "--branch=bump", "file://"+repo.Dir, l.dir)
	l.start("upgrade", l.dir, "--mirror", mirror).exits(1).says("git fetch origin main:refs/remotes/origin/main")
}

func TestUpgradeThatIsSpreadOut(t *testing.T) {
	l := newLab(t, nil)
	repo := l.commit(twoProviders("1.2.0", "1.6.0"))
	repo.Run("checkout", "-qb", "bump")
	stale := twoProviders("1.9.0", "1.7.0")
	stale[lockFile] = locked("1.9.0", "1.6.0")
	repo.Commit("Raise one lock, and the other's constraint", stale)
	l.upgrades(1, "example.com/acme/sample 1.6.0-1.7.0 untestable use 1.7.0\nhashicorp/sample 1.2.0-1.9.0 clean use 1.9.0")

	l.write(twoProviders("1.9.0", "1.8.0"))
	l.upgrades(0, "example.com/acme/sample 1.6.0-1.8.0 clean use 1.8.0\nhashicorp/sample 1.2.0-1.9.0 clean use 1.9.0")
}

func TestUpgradeWithoutGit(t *testing.T) {
	l := newLab(t, twoProviders("1.9.0", "2.3.0"))
	u := l.upgrades(2, "example.com/acme/sample 2.3.0-3.0.0 regressed use 2.3.0 [2.4.0 3.0.0]\n"+
		"hashicorp/sample 1.9.0-3.0.0 regressed use 2.0.0 [2.1.0 3.0.0]")
	if u.UnderWay || !strings.Contains(u.Compared, "--from LOCKFILE") {
		t.Errorf("got %+v", u)
	}
	l.write(files{"../old.hcl": strings.Replace(locked("1.8.0", "2.0.0"), "acme/sample", "acme/gone", 1), "../junk": "a = 1"})
	l.upgrades(0, "hashicorp/sample 1.8.0-1.9.0 clean use 1.9.0", "--from", "old.hcl")
	l.start("upgrade", l.dir, "--mirror", mirror, "--from", "junk").exits(1).says("not a lock file")
	l.start("upgrade", l.dir, "--mirror", mirror, "--from", "main").exits(1).says("give an old lock file")
}

func TestUpgradeWhoseOldReleaseRejectsTheConfiguration(t *testing.T) {
	l := newLab(t, nil)
	l.commit(files{"main.tf": pinned("1.5.1")})
	l.write(files{"main.tf": pinned("1.8.0") + "resource \"sample_cluster\" \"c\" {\nname = \"c\"\nzone = \"z\"\n}"})
	u := l.upgrades(0, "hashicorp/sample 1.5.1-1.8.0 clean use 1.8.0")
	if len(u.OwnChanges) != 1 || u.OwnChanges[0].Address != "sample_cluster.c" || len(u.Notes) != 2 {
		t.Errorf("got %+v", u)
	}
}

// moduleRepository has the tags v1.0.0 to v1.5.0. From 1.1.0 the module warns, and 1.2.0 and 1.3.0 rename its resource.
// Only 1.3.0 takes a size.
func (l *lab) moduleRepository() (url string) {
	repo := testbed.NewGit(filepath.Join(l.home, "module"))
	for minor := range 6 {
		text := pinned(">= 1.0.0") + fmt.Sprintf("resource \"sample_token\" %q { name = \"a\" } # %d\n",
			map[bool]string{false: "a", true: "renamed"}[minor == 2 || minor == 3], minor)
		if minor >= 1 {
			text += "check \"old\" {\nassert {\ncondition = path.module == \"\"\nerror_message = \"size is deprecated\"\n}\n}\n"
		}
		if minor == 3 {
			text += `variable "size" { default = 1 }`
		}
		repo.Commit("Release", files{"main.tf": text})
		repo.Run("tag", fmt.Sprintf("v1.%d.0", minor))
	}
	l.must(repo.Err)
	return "git::file://" + repo.Dir
}

func usingModule(call string) files {
	return files{
		"main.tf": pinned("1.9.0") + `module "net" { source = "./net" }`, "net/main.tf": "module \"app\" {\n" + call + "\n}\n",
		"terraform.tfstate": strings.Replace(stateOf("sample_token.a", `{"id":"sample","name":"a"}`),
			`"mode"`, `"module":"module.net.module.app","mode"`, 1),
	}
}

func TestModuleByItsGitTag(t *testing.T) {
	l := newLab(t, nil)
	source := fmt.Sprintf(`source = "%s?ref=v1.%%d.0"`, l.moduleRepository())
	l.commit(usingModule(fmt.Sprintf(source, 0)))
	l.write(usingModule(fmt.Sprintf(source, 3)))
	u := l.upgrades(2, "module.net.module.app 1.0.0-1.3.0 regressed use 1.5.0 [1.2.0 1.3.0]")
	if d := u.Upgrades[0]; !strings.HasPrefix(d.Findings[0].Failure.Message, "module.net.module.app.sample_token.a will be destroyed") ||
		d.Edits[0].File != "net/main.tf" || d.Edits[0].Line != 2 {
		t.Errorf("got %+v and %+v", d.Findings[0].Failure, d.Edits)
	}
	if len(u.Warnings) != 1 || !strings.HasSuffix(u.Warnings[0].Message, "size is deprecated") {
		t.Errorf("got the warnings %+v", u.Warnings)
	}

	if r := l.finds("1.0.0 good [1.1.0 1.5.0] none -", "--module", "net.module.app", "--match", "is deprecated"); r.Failure.Kind != "warning" ||
		r.Subject != "module.net.module.app" || *r.Pin != "1.0.0" || r.PinTag != "v1.0.0" {
		t.Errorf("got %+v", r)
	}
	l.run("--module", "nope").exits(1).says("module.net.module.app")
}

func TestModuleWhoseCallChangesToo(t *testing.T) {
	l := newLab(t, nil)
	source := fmt.Sprintf(`source = "%s?ref=%%s"`, l.moduleRepository())
	renamed := usingModule(fmt.Sprintf(source, "v1.0.0"))
	renamed["net/main.tf"] = strings.Replace(renamed["net/main.tf"], `"app"`, `"former"`, 1)
	l.commit(renamed)
	l.write(usingModule(fmt.Sprintf(source, "v1.1.0")))
	l.upgrades(0, "module.net.module.app 1.0.0-1.1.0 clean use 1.1.0")

	// The call is new to this address, and the code is adapted. What the module destroys in it counts all the same.
	renamed["terraform.tfstate"] = strings.Replace(renamed["terraform.tfstate"], "module.app", "module.former", 1)
	l.commit(renamed)
	adapted := usingModule(fmt.Sprintf(source, "v1.3.0") + "\nsize = 2\n}\nmoved {\nfrom = module.former\nto = module.app")
	l.write(files{"net/main.tf": adapted["net/main.tf"]})
	l.upgrades(2, "module.net.module.app 1.0.0-1.3.0 regressed")

	l.commit(usingModule(fmt.Sprintf(source, "v1.0.0")))
	l.write(usingModule(fmt.Sprintf(source, "main")))
	l.upgrades(0, "module.net.module.app 1.0.0-main clean use main")
}

func TestModuleFromARegistry(t *testing.T) {
	l := newLab(t, nil)
	repo := l.moduleRepository()
	registry := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Header.Get("Authorization") != "Bearer registry-token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/.well-known/terraform.json":
			_, _ = fmt.Fprint(w, `{"modules.v1": "/m/"}`)
		case r.URL.Path == "/m/acme/app/any/versions":
			_, _ = fmt.Fprint(w, `{"modules":[{"versions":[{"version":"1.3.0"},{"version":"1.0.0"},{"version":"1.1.0"},{"version":"1.2.0"}]}]}`)
		default:
			w.Header().Set("X-Terraform-Get", repo+"?ref=v"+path.Base(path.Dir(r.URL.Path)))
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	t.Cleanup(registry.Close)
	host := registry.Listener.Addr().String()
	l.write(files{
		"../ca.pem":       string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Certificate().Raw})),
		"../.terraformrc": fmt.Sprintf("credentials %q { token = \"registry-token\" }", host),
	})
	l.env = append(l.env, "SSL_CERT_FILE="+filepath.Join(l.home, "ca.pem"))
	source := fmt.Sprintf("source = \"%s/acme/app/any\"\nversion = ", host)
	l.commit(usingModule(source + `"~> 1.0.0"`))
	l.write(usingModule(source + `"~> 1.2"`))
	l.upgrades(2, "module.net.module.app 1.0.0-1.3.0 regressed use 1.1.0 [1.2.0 1.3.0]")
	l.edits(2, "upgrade", "--resume", "--write")
	l.holds(usingModule(source + `"~> 1.1, < 1.2.0"`))
}

func TestUpgradeOfTheCLI(t *testing.T) {
	l := newLab(t, nil)
	core := releasetest.Product{Binaries: map[string]string{}}
	for minor := 19; minor < 24; minor++ {
		v := fmt.Sprintf("0.%d.0", minor)
		l.write(files{"../core/" + v: strings.ReplaceAll(fmt.Sprintf(fakeCore, terraform, terraform), "VERSION", v)})
		core.Binaries[v] = filepath.Join(l.home, "core", v)
	}
	l.useSite(core)
	l.commit(files{"prod/main.tf": `output "a" { value = 1 }`, ".tool-versions": "golang 1.26\r\nterraform 0.19.0 # ours\r\n"})
	l.write(files{".tool-versions": "golang 1.26\r\nterraform 0.22.0\r\n"})
	l.dir = filepath.Join(l.dir, "prod")
	u := l.upgrades(2, "terraform 0.19.0-0.22.0 regressed use 0.20.0 [0.21.0 0.23.0]")
	if edit := u.Upgrades[0].Edits[0]; edit.File != "../.tool-versions" || edit.Line != 2 {
		t.Errorf("got %+v", edit)
	}
}
