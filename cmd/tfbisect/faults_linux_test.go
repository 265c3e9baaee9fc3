package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// running returns the command lines of the processes that have the lab's home directory.
func (l *lab) running() (commands string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if environ, _ := os.ReadFile(path); strings.Contains(string(environ), "HOME="+l.home+"\x00") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			commands += string(command) + "\n"
		}
	}
	return commands
}

func (l *lab) stateCopies() (paths []string) {
	for path := range l.contents(l.cache) {
		if strings.HasSuffix(path, ".tfstate") {
			paths = append(paths, path)
		}
	}
	return paths
}

// withTrouble is the demo, with the release after its bad run misbehaving in another way.
func withTrouble(t *testing.T, mode string) files {
	config := demo(t)
	config["trouble.tf"] = "data \"sample_fault\" \"it\" {\nmode = \"" + mode + "\"\nfrom = \"1.8.0\"\nuntil = \"1.9.0\"\n}"
	return config
}

func TestSignals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			l := newLab(t, withTrouble(t, "hang"))
			p := l.run("--jobs", "1")
			l.eventually("1.8.0 hangs", func() bool { return strings.Contains(l.running(), "sample_v1.8.0") })
			l.must(p.cmd.Process.Signal(signal))
			if signal == syscall.SIGKILL {
				p.exits(-1)
				l.eventually("no process is left", func() bool { return l.running() == "" })
				l.start("cache").exits(0)
			} else if r := p.exits(130).report(); r.Outcome != report.Interrupted || *r.After != "unknown" || r.Fixed != nil || probeOf(r, "1.7.0").Verdict != bisect.Bad {
				t.Errorf("got %+v", r)
			}
			if left, copies := l.running(), l.stateCopies(); left != "" || len(copies) > 0 {
				t.Errorf("left behind: %q and %q", left, copies)
			}
		})
	}
}

func TestMisbehavingProviderIsUntestable(t *testing.T) {
	for mode, reason := range map[string]string{"hang": "timed out", "flood": "timed out", "exit": "without a trace, 3 times"} {
		t.Run(mode, func(t *testing.T) {
			l := newLab(t, withTrouble(t, mode))
			r := l.finds("- bounded [1.6.0 1.7.0] untestable 1.9.0", "--timeout", "10s", "--versions", ">= 1.6.0, <= 1.9.0")
			if got := probeOf(r, "1.8.0").Reason; !strings.Contains(got, reason) || l.running() != "" {
				t.Errorf("got reason %q, and left %q running", got, l.running())
			}
		})
	}
}

func TestDownloadFaultIsNoVerdictAndCanBeResumed(t *testing.T) {
	l := newLab(t, demo(t))
	site := l.useSite()
	l.run("--resume").refuses()

	site.SetFault(releasetest.On("1.8.0_linux_"+runtime.GOARCH+".zip", releasetest.Always, releasetest.Cut))
	stopped := l.run().exits(1).report()
	if stopped.Outcome != report.Stopped || probeOf(stopped, "1.8.0").Verdict != "" || stopped.Fixed != nil {
		t.Fatalf("got %+v", stopped)
	}
	site.SetFault(releasetest.On(".zip", 1, releasetest.Status(429)))
	l.write(files{"extra.tf": "# changed"})
	l.run("--resume").refuses()
	l.must(os.Remove(filepath.Join(l.dir, "extra.tf")))

	resumed := l.finds(demoAnswer, "--resume")
	for _, p := range stopped.Probes {
		if p != probeOf(resumed, p.Version) {
			t.Errorf("%s was run again: %+v, then %+v", p.Version, p, probeOf(resumed, p.Version))
		}
	}
	if resumed.Run != stopped.Run || !strings.Contains(strings.Join(resumed.Notes, ""), "earlier part of run") {
		t.Errorf("the report does not say that verdicts were reused: %q", resumed.Notes)
	}
}
