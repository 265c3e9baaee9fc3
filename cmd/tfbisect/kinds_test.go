package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

const noRange = "- - [- -] - -"

func TestOrdinaryError(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "error"`, `message = "shelf is full"`, `from = "1.3.0"`, `until = "1.6.0"`))
	if r := l.finds("1.2.0 good [1.3.0 1.5.1] good 1.6.0"); r.Failure.Kind != "error" || !strings.Contains(r.Failure.Message, "shelf is full") {
		t.Errorf("got %+v", r.Failure)
	}
}

func TestErrorOnEveryReleaseIsNoRange(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "error"`, `message = "token expired"`))
	if r := l.finds(noRange); r.Outcome != report.Everywhere || r.Pin != nil {
		t.Errorf("got %+v", r)
	}
	l.start("report").exits(0).says("probably not")
	l.write(fault("1.4.0", `mode = "none"`, `typo = 1`))
	l.finds(noRange)
	l.write(fault("1.4.0", `mode = "error"`, `message = "x"`, `until = "1.6.0"`))
	if r := l.finds(noRange, "--versions", "< 1.6.0"); !strings.Contains(strings.Join(r.Notes, ""), "one of those may work") {
		t.Errorf("the bounds are not mentioned: %q", r.Notes)
	}
}

func TestErrorThatTerraformBlamesOnTheProviderIsARange(t *testing.T) {
	l := newLab(t, demo(t))
	blaming := l.wrap(`printf '\nError: Provider produced invalid plan\n\nPlanned an invalid value for sample_cluster.main.name: no.\n' >&2; exit 1`)
	l.finds("- none [0.9.0 3.0.0] none -", "--terraform", blaming)
}

func TestMatchReplacesTheRule(t *testing.T) {
	config := fault("1.3.0", `mode = "panic"`, `message = "shelf is full"`, `from = "1.3.0"`, `until = "1.5.0"`)
	config["other.tf"] = "data \"sample_fault\" \"other\" {\nmode = \"error\"\nmessage = \"shelf is full\"\nfrom = \"1.5.0\"\nuntil = \"1.6.0\"\n}"
	l := newLab(t, config)
	l.finds("1.2.0 good [1.3.0 1.5.1] good 1.6.0", "--match", "shelf is (full|empty)")
	l.run("--match", "something else").exits(2).says("does not fit --match")
}

func token(version, arguments string) files {
	return files{
		"main.tf":           pinned(version) + "resource \"sample_token\" \"a\" {\n" + arguments + "\n}\n",
		"terraform.tfstate": stateOf("sample_token.a", `{"id":"sample","name":"a"}`),
	}
}

func TestFailOn(t *testing.T) {
	l := newLab(t, token("2.2.0", `name = "a"`))
	if r := l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace"); r.Failure.Kind != "diff" || !slices.Equal(r.Failure.Addresses, []string{"sample_token.a"}) {
		t.Errorf("got %+v", r.Failure)
	}
	l.finds("2.0.0 good [2.1.0 3.0.0] none -", "--fail-on", "change")

	// A replacement that the user asked for is not the provider's doing.
	l.write(files{
		"other.tf":          `resource "sample_queue" "b" { name = "new" }`,
		"terraform.tfstate": stateOf("sample_token.a", `{"id":"sample","name":"a"}`, "sample_queue.b", `{"id":"old","name":"old"}`),
	})
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace")
}

func TestSandboxPathIsNoFinding(t *testing.T) {
	l := newLab(t, token("1.9.0", `name = sha1(abspath(path.root))`))
	l.run("--fail-on", "replace", "--bad", "1.9.0").exits(2).says("depend on the configuration's path")
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace", "--bad", "2.1.0")
}

func TestScript(t *testing.T) {
	config := demo(t)
	config["vars.tf"] = `variable "needed" {}`
	config["../judge.sh"] = "#!/bin/sh\ntouch litter\ncase $TFBISECT_VERSION in 1.5.*) exit 125;; esac\nterraform init >/dev/null || exit 200\nterraform plan || exit 3\n"
	l := newLab(t, config)
	if r := l.finds(demoAnswer, "--script", "./judge.sh", "--var", "needed=1"); r.Failure.Kind != "crash" || probeOf(r, "1.5.1").Verdict != bisect.Untestable {
		t.Errorf("got %+v", r)
	}
	l.run("--script", "exit 128", "--var", "needed=1").refuses()
	l.run("--script", "no-such-command", "--var", "needed=1").exits(1).says("could not be run")
}

// counted makes a fault show on every nth call of each release.
func counted(l *lab, mode string, every int) {
	l.write(fault("1.4.0", fmt.Sprintf("mode = %q\nevery = %d\ncounter = %q", mode, every, filepath.Join(l.home, "counter")), `from = "1.3.0"`, `until = "1.5.0"`))
}

func TestIntermittentFailure(t *testing.T) {
	const want, bounds = "1.2.0 good [1.3.0 1.4.0] good 1.5.0", ">= 1.2.0, <= 1.5.0"
	t.Run("with --repeat", func(t *testing.T) {
		l := newLab(t, nil)
		counted(l, "flaky", 3)
		r := l.finds(want, "--repeat", "4", "--versions", bounds, "--jobs", "1")
		if probeOf(r, "1.3.0").Runs != 3 || probeOf(r, "1.2.0").Runs != 4 || r.Intermittent.Failures != 2 || r.Intermittent.Runs != 6 {
			t.Errorf("got %+v and %+v", r.Probes, r.Intermittent)
		}
	})
	t.Run("when a verdict flips", func(t *testing.T) {
		l := newLab(t, files{"../counter": "x"})
		counted(l, "flaky", 2)
		r := l.finds(want, "--versions", bounds, "--jobs", "1")
		if i := r.Intermittent; i == nil || i.Repeats < 10 || i.FalseGood > 0.01 || probeOf(r, "1.5.0").Runs < i.Repeats {
			t.Errorf("got %+v and %+v", r.Probes, i)
		}
	})
	t.Run("when it is a data race", func(t *testing.T) {
		l := newLab(t, nil)
		counted(l, "race", 1)
		if r := l.finds(want, "--versions", bounds); r.Intermittent == nil || !r.Intermittent.DataRace || probeOf(r, "1.2.0").Runs < 10 {
			t.Errorf("got %+v and %+v", r.Probes, r.Intermittent)
		}
	})
}

func TestSteadyFailureIsSeenThreeTimes(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "panic"`, `message = "x"`, `from = "1.4.0"`, `until = "1.5.0"`))
	r := l.finds("1.3.0 good [1.4.0 1.4.0] good 1.5.0")
	logs, err := filepath.Glob(filepath.Join(l.cache, "runs", r.Run, "logs", "*-1.4.0.log"))
	l.must(err)
	// The third sighting is the control, which a report does not count.
	if len(logs) < 3 || probeOf(r, "1.4.0").Runs != 2 || r.Intermittent != nil {
		t.Errorf("got %d logs, %+v and %+v", len(logs), r.Probes, r.Intermittent)
	}
}

func TestLike(t *testing.T) {
	l := newLab(t, demo(t))
	first := l.finds(demoAnswer, "--bad", "1.3.0")
	logs, err := filepath.Glob(filepath.Join(l.cache, "runs", first.Run, "logs", "*-1.3.0.log"))
	l.must(err)
	const prefix = "\r\n2026-01-02T03:04:05.678Z \x1b[31m│\x1b[0m "
	issue := "\ufeffIt crashes!\r\n```" + strings.NewReplacer("\n", prefix, "\t", "    ", "sample_cluster.main", "sample_cluster.theirs").Replace("\n"+read(t, logs[0])) + "\r\n```"
	l.write(files{"../issue.txt": issue, "../other.txt": strings.NewReplacer("flattenNetwork", "other", "invalid memory address or nil pointer dereference", "index out of range").Replace(issue)})

	if r := l.finds(demoAnswer, "--like", "issue.txt"); r.Start != "1.3.0" {
		t.Errorf("started at %s, want the release that the text names", r.Start)
	}
	r := l.run("--like", "other.txt").exits(2).report()
	if r.Outcome != report.OtherFailure || !strings.HasSuffix(r.Expected.Frames[0], ".other") || !strings.HasSuffix(r.Failure.Frames[0], ".flattenNetwork") {
		t.Errorf("got %+v", r)
	}
}

func TestSecretsStayOutOfReports(t *testing.T) {
	l := newLab(t, nil)
	l.env = append(l.env, "ACME_API_KEY=env-s3cret")
	config := fault("1.4.0", `mode = "panic"`, `from = "1.4.0"`, `until = "1.5.0"`, `message = "${var.word} $ACME_API_KEY $HOME/x ${sample_token.a.password} ${sample_token.a.phrase} end"`)
	config["more.tf"] = "variable \"word\" { sensitive = true }\nresource \"sample_token\" \"a\" {\nname = \"a\"\nlifecycle { ignore_changes = all }\n}"
	config["terraform.tfstate"] = stateOf("sample_token.a", `{"id":"sample","name":"a","password":"state-s3cret","phrase":"schema-s3cret"}`)
	l.write(config)
	all := l.run("--var", "word=var-s3cret", "--versions", "< 2.0.0").exits(0).says(" end")
	text := all.stdout.String() + all.stderr.String()
	for _, format := range []string{"text", "markdown", "json"} {
		text += l.start("report", "--format", format).exits(0).says(" end").stdout.String()
	}
	for path, mode := range l.contents(filepath.Join(l.cache, "runs")) {
		if !strings.Contains(mode, "------ ") {
			t.Errorf("others may read %s", path)
		}
		if strings.HasSuffix(path, ".log") {
			text += read(t, path)
		}
	}
	for _, secret := range []string{"s3cret", l.home} {
		if i := strings.Index(text, secret); i >= 0 {
			t.Errorf("%s shows in: %s", secret, text[max(0, i-200):i+len(secret)])
		}
	}
}

// wrap puts a script in front of Terraform's plans.
func (l *lab) wrap(script string) string {
	l.write(files{"../wrapped": fmt.Sprintf("#!/bin/sh\nif [ $1 = plan ]; then\n%s\nfi\nexec %q \"$@\"\n", script, terraform)})
	return filepath.Join(l.home, "wrapped")
}

func TestExitCodeAloneIsNeverGood(t *testing.T) {
	l := newLab(t, demo(t))
	const builds = `ls $(grep -o ' = "/[^"]*' "$TF_CLI_CONFIG_FILE" | cut -c5-)`
	silent := l.wrap(`if ` + builds + ` | grep -q _v1.8.0; then echo >>"$HOME/tries"; exit 0; fi`)
	l.finds("1.2.0 good [1.3.0 1.7.0] untestable 1.9.0", "--terraform", silent)
	if tries := len(read(t, filepath.Join(l.home, "tries"))); tries != 3 {
		t.Errorf("a run without a summary was tried %d times", tries)
	}
	// With room on our own disk, that is somebody else's.
	l.finds(noRange, "--terraform", l.wrap(`echo "Error: write plan: no space left on device" >&2; exit 1`))
	l.run("--terraform", l.wrap(`exec yes $(seq 200) >&2`)).exits(1).says("flooded its output")
}

func TestTuningThatHidesTheFailureIsDropped(t *testing.T) {
	l := newLab(t, demo(t))
	hiding := l.wrap(`if [ -n "$GOGC" ]; then echo "No changes."; exit 0; fi`)
	l.finds("- bounded [1.6.0 1.7.0] good 1.8.0", "--terraform", hiding, "--versions", ">= 1.6.0, <= 1.8.0")
}

func TestCrashOfAnotherProviderIsNotTheSubjects(t *testing.T) {
	config := demo(t)
	config["other.tf"], config["m/main.tf"] = `module "m" { source = "./m" }`, strings.Replace(pinned("3.0.0"), "hashicorp/", "example.com/acme/", 1)
	newLab(t, config).finds(noRange, "--provider", "acme/sample")
}
