package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// withdrawn is a release between 1.4.0 and 1.5.0 that no source has.
const withdrawn = "1.4.1"

func lockedTo(address, version string, config files) files {
	config[".terraform.lock.hcl"] += fmt.Sprintf("provider %q {\n  version = %q\n}\n", address, version)
	return config
}

func faultOnWithdrawn(constraint string, arguments ...string) files {
	return lockedTo("registry.terraform.io/hashicorp/sample", withdrawn, fault(constraint, arguments...))
}

// withWithdrawnBystander adds a provider that the failure has nothing to do with.
func withWithdrawnBystander(config files) files {
	config["other/main.tf"] = "terraform {\n  required_providers {\n    sample = { source = \"example.com/acme/sample\" }\n  }\n}\n" +
		`data "sample_fault" "it" { mode = "none" }`
	config["other.tf"] = `module "other" { source = "./other" }`
	return lockedTo("example.com/acme/sample", withdrawn, config)
}

func TestNearestReleaseStandsInForAWithdrawnOne(t *testing.T) {
	l := newLab(t, faultOnWithdrawn(withdrawn, `mode = "panic"`, `from = "1.3.0"`, `until = "1.6.0"`))
	r := l.finds("1.2.0 good [1.3.0 1.5.1] good 1.6.0", "--bad", withdrawn)
	noted := slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, "so 1.4.0 stands in") })
	if r.Start != "1.4.0" || !noted || len(r.Withdrawn) != 1 || r.Withdrawn[0].Version != withdrawn {
		t.Errorf("got the start %s, the notes %q, and %v as withdrawn", r.Start, r.Notes, r.Withdrawn)
	}
	out := filepath.Join(l.home, "example")
	l.start("reduce", l.dir, "--mirror", mirror, "--out", out).exits(0).says("so 1.4.0 stands in")
	if example := read(t, filepath.Join(out, "main.tf")); !strings.Contains(example, `"1.4.0"`) {
		t.Errorf("the example does not pin the release that it fails on:\n%s", example)
	}
}

func TestWithdrawnReleaseIsNeitherClearedNorPinned(t *testing.T) {
	l := newLab(t, faultOnWithdrawn("~> 1.0", `mode = "panic"`, `from = "1.5.0"`))
	r := l.finds("1.4.0 untestable [1.5.0 3.0.0] none -")
	if *r.Pin != "1.4.0" {
		t.Errorf("got the pin %s", *r.Pin)
	}
}

func TestNothingIsShownOfAWithdrawnRelease(t *testing.T) {
	for name, config := range map[string]files{
		"the only provider": faultOnWithdrawn("~> 1.0", `mode = "panic"`, `from = "1.4.1"`, `until = "1.5.0"`),
		"one of two":        withWithdrawnBystander(fault("1.4.0", `mode = "none"`)),
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, config)
			r := l.run().exits(1).says("Nothing was shown about", "terraform init -upgrade").report()
			if r.Outcome != report.NotTested {
				t.Errorf("got %s", r.Outcome)
			}
			l.start("report").exits(0).says("a locked release is not available")
		})
	}
}

func TestWithdrawnBystander(t *testing.T) {
	l := newLab(t, suiteOf(map[string]files{
		"case": withWithdrawnBystander(fault("1.4.0", `mode = "panic"`, `from = "1.3.0"`, `until = "1.5.0"`)),
	}))
	cases, _ := l.check(2, "--provider", "hashicorp/sample", "--candidate", "1.4.0", "--baseline", "1.2.0")
	if c := cases["case"]; c.Status != report.Regressed || !strings.Contains(c.Reason, "so 1.4.0 stands in") {
		t.Errorf("got %s: %s", c.Status, c.Reason)
	}
	for _, format := range []string{"text", "markdown", "junit"} {
		l.start("report", "--format", format).exits(0).says("at main.tf:6: data ")
	}
	l.dir = filepath.Join(l.dir, "case")
	if got := l.finds(windowAnswer).Providers["example.com/acme/sample"]; got != "1.4.0" {
		t.Errorf("the other provider ran at %s", got)
	}
}

func TestSourceThatIsDownHasWithdrawnNothing(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "none"`))
	site := l.useSite()
	l.run().exits(2)
	site.Unplug()
	l.write(faultOnWithdrawn("~> 1.0", `mode = "panic"`))
	if p := l.run().exits(1).says("cannot list the releases"); strings.Contains(p.stderr.String(), "stands in") {
		t.Errorf("a release stood in:\n%s", p.stderr.String())
	}
}
