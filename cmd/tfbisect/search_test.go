package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// CI runs this test under several releases of Terraform, and OpenTofu.
func TestMainScenario(t *testing.T) {
	l := newLab(t, demo(t))
	if filepath.Base(terraform) == "tofu" {
		l.write(files{"terraform.tfstate": strings.ReplaceAll(demo(t)["terraform.tfstate"], "terraform.io", "opentofu.org")})
	}
	l.env = append(l.env, "GOTRACEBACK=none", "TF_LOG=trace", "TF_CLI_ARGS_plan=-out='"+filepath.Join(l.dir, "plan")+"'")
	r := l.finds(demoAnswer)
	f := r.Failure
	if f.Kind != "crash" || !strings.HasSuffix(f.Frames[0], ".flattenNetwork") || f.RPC != "ReadResource" ||
		!slices.Equal(f.Addresses, []string{"sample_cluster.main"}) || !strings.HasPrefix(f.Message, "panic: runtime error: invalid memory") {
		t.Errorf("got failure %+v", f)
	}
	if *r.Pin != ">= 1.8.0" || probeOf(r, "1.5.1").Verdict != bisect.Untestable || probeOf(r, "3.0.0").Verdict != bisect.Good || r.Exhaustive {
		t.Errorf("got pin %s and probes %+v", *r.Pin, r.Probes)
	}
	l.start("report").exits(0).says("Introduced in 1.3.0", "1.2.0 works", "1.8.0", ">= 1.8.0")
	l.start("report", r.Run, "-format=markdown").exits(0).says("required_providers", "flattenNetwork")
}

func TestReleasesSiteDownloadsNothingTwice(t *testing.T) {
	l := newLab(t, demo(t))
	// Where a download can be resumed, a guess may be put off and ask again for the rest.
	site := l.serve(releasetest.Site, releasetest.Config{NoRanges: true})
	l.source = []string{"--releases-url", site.URL, "--releases-key", site.KeyFile}
	other := l.run("--versions", ">= 1.5.1, <= 1.7.0")
	l.finds(demoAnswer)
	other.exits(0)
	downloads := site.Downloads()
	for _, v := range []string{"1.5.1", "1.6.0", "1.7.0"} {
		if downloads["sample "+v] != 1 {
			t.Errorf("two runs at once downloaded %s %d times", v, downloads["sample "+v])
		}
	}
	site.ResetCounts()
	l.finds(demoAnswer)
	if len(site.Downloads()) > 0 {
		t.Errorf("a warm run downloaded %v", site.Downloads())
	}
	l.start("cache").exits(0).says("sample", "1.6.0", "Saved runs: 3")
	l.start("cache", "prune", "--cache-limit", "1kB").exits(0)
	l.start("cache").exits(0).says("Builds: 0", "Saved runs: 3")
	l.start("cache", "clear").exits(0)
	l.start("report").refuses()
}

func TestPrivateRegistryAndPrereleases(t *testing.T) {
	l := newLab(t, nil)
	registry := l.serve(releasetest.Registry, releasetest.Config{Token: "registry-token"})
	address := registry.Host + "/acme/sample"
	l.write(files{"main.tf": strings.Replace(pinned("2.0.0-rc9"), "hashicorp/sample", address, 1) + `resource "sample_host" "a" { name = "a" }`})
	l.run().exits(1).says("token")
	l.write(files{"../.terraformrc": fmt.Sprintf("credentials %q { token = \"registry-token\" }", registry.Host)})
	if r := l.finds("1.8.0 good [1.9.0 2.0.0-rc9] good 2.0.0-rc10"); r.Subject != address {
		t.Errorf("subject is %s", r.Subject)
	}
	l.finds("1.8.0 good [1.9.0 1.9.0] good 2.0.0", "--bad", "1.9.0")
	l.finds("1.8.0 good [1.9.0 2.0.0-rc9] good 2.0.0-rc10", "--bad", "v1.9.0", "--prerelease")
}

func TestNetworkMirrorAndCrashAsOldAsItsResource(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("~> 1.3.0") + `resource "sample_manifest" "a" { body = "" }`})
	server := l.serve(releasetest.NetworkMirror, releasetest.Config{})
	l.write(files{"../.terraformrc": fmt.Sprintf("provider_installation {\n network_mirror {\n url = %q\n }\n}", strings.TrimSuffix(server.URL, "/")+"/")})
	if r := l.finds("- untestable [1.2.0 2.0.0] good 2.1.0"); r.Start != "1.3.0" {
		t.Errorf("started at %s, want the newest that the constraint allows", r.Start)
	}
}

func TestBounds(t *testing.T) {
	l := newLab(t, demo(t))
	l.finds("- bounded [1.4.0 1.6.0] bounded -", "--versions", ">= 1.4.0, < 1.7.0")
	if r := l.finds(demoAnswer, "--good", "1.1.0"); probeOf(r, "1.1.0").Verdict != bisect.Good || r.Releases[0] != "1.1.0" {
		t.Errorf("--good must be run and bound the search: %+v", r)
	}
	if r := l.finds("- bounded [1.4.0 1.7.0] good 1.8.0", "--good", "1.4.0"); !strings.Contains(strings.Join(r.Notes, ""), "does not work") {
		t.Errorf("a wrong --good is not reported: %q", r.Notes)
	}
}

func TestAllRunsEveryReleaseAndNewStateBlocksOldOnes(t *testing.T) {
	config := fault("2.3.0", `mode = "panic"`, `message = "x"`)
	config["cluster.tf"] = `resource "sample_cluster" "main" { name = "demo" }`
	config["terraform.tfstate"] = strings.Replace(stateOf("sample_cluster.main", `{"id":"sample","name":"demo"}`), `"schema_version":0`, `"schema_version":1`, 1)
	config["main.tf"] = strings.Replace(config["main.tf"], `mode =`, "from = \"2.2.0\"\nmode =", 1)
	r := newLab(t, config).finds("- untestable [2.2.0 3.0.0] none -", "--all")
	if !r.Exhaustive || len(r.Probes) != 18 || r.Pin != nil || !strings.Contains(probeOf(r, "2.1.0").Reason, "newer provider version") {
		t.Errorf("got %+v", r)
	}
}

func TestAnotherCrashIsDifferent(t *testing.T) {
	config := fault("1.3.0", `mode = "panic"`, `message = "same words"`, `from = "1.3.0"`, `until = "1.5.0"`)
	config["other.tf"] = "data \"sample_fault\" \"other\" {\nmode = \"other_panic\"\nmessage = \"same words\"\nfrom = \"1.5.0\"\nuntil = \"1.6.0\"\n}"
	newLab(t, config).finds("1.2.0 good [1.3.0 1.4.0] different 1.6.0")
}

func TestRolledBack(t *testing.T) {
	l := newLab(t, fault("1.2.0", `mode = "panic"`, `message = "x"`, `from = "2.4.0"`))
	if r := l.finds("2.3.0 good [2.4.0 3.0.0] none -"); r.Start != "3.0.0" || *r.Pin != "2.3.0" {
		t.Errorf("started at %s, pin %s", r.Start, *r.Pin)
	}
	l.write(fault("1.2.0", `mode = "error"`, `message = "x"`, `from = "2.4.0"`))
	l.run().exits(2).says("--bad 3.0.0")
	l.write(fault("1.2.0", `mode = "none"`))
	if r := l.run().exits(2).says("--apply", "--repeat").report(); r.Outcome != report.NotReproduced || r.Introduced != nil {
		t.Errorf("got %+v", r)
	}
}

func TestLargeConfigurationIsSearchedByItsFailingResource(t *testing.T) {
	config := fault("1.6.0", `mode = "panic"`, `message = "x"`, `from = "1.6.0"`, `until = "1.8.0"`)
	for i := range 35 {
		config["rest.tf"] += fmt.Sprintf("resource \"sample_queue\" \"q%d\" { name = \"q\" }\n", i)
	}
	l := newLab(t, config)
	l.run().exits(0).says("data.sample_fault.it alone")
	l.finds("1.5.1 good [1.6.0 1.7.0] good 1.8.0")
	// Only the whole configuration shows that 1.8.0 is no release to pin.
	l.write(files{"other.tf": "data \"sample_fault\" \"other\" {\nmode = \"error\"\nmessage = \"no\"\nfrom = \"1.8.0\"\nuntil = \"1.9.0\"\n}"})
	l.finds("1.5.1 good [1.6.0 1.7.0] different 1.9.0")
}

// fakeCore stands in for a Terraform release. From 0.21.0 to 0.23.0 it crashes
// after printing its plan, and exits as a plan with changes does.
const fakeCore = `#!/bin/sh
case "$1 VERSION" in
version*) echo Terraform vVERSION ;;
"plan 0.2"[123].0) %q "$@"; printf 'panic: cannot render\n\ngoroutine 1 [running]:\ngithub.com/hashicorp/terraform/internal/command.render(...)\n\t/src/a.go:1\n' >&2; exit 2 ;;
*) exec %q "$@" ;;
esac
`

func TestCrashOfTerraformItself(t *testing.T) {
	l := newLab(t, files{"main.tf": "terraform { required_version = \"0.22.0\" }\noutput \"a\" { value = 1 }"})
	core := releasetest.Product{Binaries: map[string]string{}}
	for minor := 19; minor < 26; minor++ {
		v := fmt.Sprintf("0.%d.0", minor)
		l.write(files{"../core/" + v: strings.ReplaceAll(fmt.Sprintf(fakeCore, terraform, terraform), "VERSION", v)})
		core.Binaries[v] = filepath.Join(l.home, "core", v)
	}
	l.useSite(core)
	if r := l.finds("0.20.0 good [0.21.0 0.23.0] good 0.24.0"); r.Subject != "terraform" || r.Start != "0.22.0" {
		t.Errorf("got subject %s and start %s", r.Subject, r.Start)
	}
}
