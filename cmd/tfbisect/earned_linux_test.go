package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestScriptThatIsNoLongerNeededRunsToItsEnd(t *testing.T) {
	// Those releases are tried on a guess, and outlast the probes that make them needless.
	l := newLab(t, files{"main.tf": pinned("1.4.0"), "check.sh": `#!/bin/sh
echo "began $TFBISECT_VERSION" >>"$HOME/log"
case $TFBISECT_VERSION in 1.[2-6].*) ;; *) sleep 1 ;; esac
echo "ended $TFBISECT_VERSION" >>"$HOME/log"
case $TFBISECT_VERSION in 1.[3-5].*) exit 1 ;; esac
`})
	l.finds("1.2.0 good [1.3.0 1.5.1] good 1.6.0", "--jobs", "6", "--script", "./check.sh")
	log := read(t, filepath.Join(l.home, "log"))
	if strings.Count(log, "began") != strings.Count(log, "ended") {
		t.Errorf("a script was stopped midway:\n%s", log)
	}
}

func TestInterruptedScriptRunsItsTraps(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0"), "check.sh": `#!/bin/sh
trap 'sleep 0.3; rmdir "$HOME/lock"; exit 1' INT TERM
mkdir "$HOME/lock"
while :; do sleep 0.1; done
`})
	locked := func() bool {
		_, err := os.Stat(filepath.Join(l.home, "lock"))
		return err == nil
	}
	p := l.run("--jobs", "1", "--script", "./check.sh; echo done")
	l.eventually("the script has its lock", locked)
	l.must(p.cmd.Process.Signal(syscall.SIGTERM))
	_ = p.cmd.Wait()
	if locked() {
		t.Errorf("the lock was left behind:\n%s", p.stderr.String())
	}
}

func TestListedBuildThatCannotBeHadIsAnOutage(t *testing.T) {
	maintenance := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = fmt.Fprint(w, "<html>Down for maintenance</html>")
	}
	for name, broken := range map[string]releasetest.Fault{"404": releasetest.Status(404), "a page": maintenance} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fault("1.4.0", `mode = "panic"`, `from = "1.4.0"`, `until = "1.5.0"`))
			site := l.useSite()
			site.SetFault(releasetest.On("1.5.0_"+thisPlatform+".zip", releasetest.Always, broken))
			r := l.run("--versions", ">= 1.3.0, <= 1.6.0").exits(1).says("--versions '!= 1.5.0'").report()
			if r.Outcome != report.Stopped || probeOf(r, "1.5.0").Cause != trial.NotFetched {
				t.Errorf("got %+v", r)
			}
			site.SetFault(nil)
			l.finds("1.3.0 good [1.4.0 1.4.0] good 1.5.0", "--versions", ">= 1.3.0, <= 1.6.0", "--resume")
		})
	}
}

func TestResumeFollowsAScriptOrRefuses(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.6.0"), "../ci/check.sh": "#!/bin/sh\nexit 1"})
	run := func(script string, more ...string) *process {
		return l.run(append([]string{"--versions", "=1.6.0", "--script", script}, more...)...)
	}
	const followed = `cd "$HOME/ci" && ./check.sh`
	run(followed).exits(0)
	run(followed, "--resume").exits(0).says("Only the files that the script names")
	l.write(files{"../ci/check.sh": "#!/bin/sh\nexit 2"})
	run(followed, "--resume").exits(1).says("check.sh has changed since run")

	const computed = `$(ls -d "$HOME"/ci)/check.sh`
	run(computed).exits(0)
	run(computed, "--resume").exits(1).says("no telling which file " + computed + " is")
}

func TestOutageUnderMatchIsNotBlamedOnTheMatch(t *testing.T) {
	l := newLab(t, fault("3.0.0", `mode = "error"`, `message = "503 Service Unavailable"`))
	next := strings.Join(l.run("--match", "boom").exits(1).report().Next, "\n")
	if !strings.Contains(next, "outage") || strings.Contains(next, "--match") {
		t.Error(next)
	}
}

func TestTerragruntInputsKeepEveryDigit(t *testing.T) {
	config := fault("1.4.0", `mode = var.n == 9007199254740993 && var.more.ids[0] == 0.1234567890123456789 ? "panic" : "none"`)
	l := newLive(t, files{
		"live/app/main.tf": config["main.tf"] + "variable \"n\" { type = number }\nvariable \"more\" { type = any }\n",
		"live/root.hcl":    `inputs = { more = { "for" = "$${a}\n", ids = [0.1234567890123456789], none = null } }`,
		"live/app/terragrunt.hcl": "include { path = find_in_parent_folders(\"root.hcl\") }\n" +
			"inputs = { n = 9007199254740993 }",
	})
	l.finds("- bounded [1.4.0 1.4.0] bounded -", "--versions", "=1.4.0")
}
