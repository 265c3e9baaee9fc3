package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// onCreate runs tfbisect, and does something to it while its nth create is under way.
func (l *lab) onCreate(a *api, n int, p *process, do func(*os.Process)) *process {
	started := make(chan *os.Process, 1)
	a.set(func() {
		a.onCreate = func() {
			if n--; n == 0 {
				do(<-started)
			}
		}
	})
	started <- p.begin().cmd.Process
	return p
}

func (l *lab) prepareWrites(flags ...string) *process {
	return l.prepare(append([]string{"run", l.dir, "--mirror", mirror, "--format", "json", "--apply", "--allow-writes"}, flags...)...)
}

func TestRepeatedSignalsLetARealApplyFinish(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			l := newLab(t, nil)
			a := l.newAPI()
			l.write(queueThenError(a))
			p := l.prepareWrites()
			l.onCreate(a, 1, p, func(tfbisect *os.Process) {
				_ = tfbisect.Signal(signal)
				l.eventually("the first signal is seen", func() bool { return strings.Contains(p.stderr.String(), "Finishing") })
				_ = tfbisect.Signal(signal)
			}).exits(130)
			l.wantAPI(a, "[] true")
		})
	}
}

func TestSecondInterruptQuitsAndNamesWhatMayExist(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	p := l.prepareWrites()
	l.onCreate(a, 1, p, func(tfbisect *os.Process) {
		_ = tfbisect.Signal(syscall.SIGINT)
		l.eventually("the first signal is seen", func() bool { return strings.Contains(p.stderr.String(), "Finishing") })
		_ = tfbisect.Signal(syscall.SIGINT)
		// The reply waits until then, or the state might yet record the queue.
		l.eventually("no process is left", func() bool { return l.running() == "" })
	}).exits(130).says("sample_queue.q may then exist")
	l.wantAPI(a, "[q] true")
	l.start("report").refuses()
}

func TestCleanUpThatFailsAfterAnInterruptIsNamed(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	r := l.onCreate(a, 2, l.prepareWrites(), func(tfbisect *os.Process) {
		a.failDeletes = true // the API's lock is held
		_ = tfbisect.Signal(syscall.SIGINT)
	}).exits(130).says("destroying what the probe created failed", "records: sample_queue.q").report()
	if r.Outcome != report.Interrupted || r.Pin != nil {
		t.Errorf("got %+v", r)
	}
	l.start("report").exits(0).says("Left behind:", "records: sample_queue.q")
	l.start("cache").exits(0).says("records: sample_queue.q")
}

func TestIgnoredHangUpStaysIgnored(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	p := l.prepareWrites("--versions", ">= 1.6.0, <= 1.7.0")
	p.cmd.Path, p.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap "" HUP; exec "$@"`, "sh"}, p.cmd.Args...)
	r := l.onCreate(a, 1, p, func(tfbisect *os.Process) { _ = tfbisect.Signal(syscall.SIGHUP) }).exits(0).report()
	if *r.Fixed != "1.7.0" {
		t.Errorf("got %+v", r)
	}
}

// typed returns a terminal on which a line has been typed.
func (l *lab) typed(line string) *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	l.must(err)
	l.must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	l.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	l.must(err)
	l.Cleanup(func() { _, _ = terminal.Close(), master.Close() })
	_, err = master.WriteString(line + "\n")
	l.must(err)
	return terminal
}

func TestOnlyYesConfirmsARealApply(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	answer := func(line string) *process {
		p := l.prepareWrites("--versions", "1.6.0")
		p.cmd.Stdin = l.typed(line)
		return p.begin()
	}
	for _, line := range []string{"no", "y", ""} {
		answer(line).exits(1).says("sample_queue.q will be created", "Type yes", "nothing was applied")
	}
	l.wantAPI(a, "[] false")
	if asked := strings.Count(answer("yes").exits(0).stderr.String(), "Type yes"); asked != 1 {
		t.Errorf("asked %d times", asked)
	}
	l.wantAPI(a, "[] true")
}

func TestImportedObjectIsNotDestroyedByTheCleanUp(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI("q")
	l.write(queueThenError(a))
	l.write(files{"import.tf": "import {\nto = sample_queue.q\nid = \"q\"\n}"})
	l.run("--apply", "--allow-writes").refuses()
	l.wantAPI(a, "[q] false")
}

func TestReplacementNeedsAllowReplace(t *testing.T) {
	config := token("2.0.0", `name = "a"`)
	config["it.tf"] = "resource \"sample_fault\" \"it\" {\nmode = \"error\"\nmessage = \"no\"\nuntil = \"2.1.0\"\n}"
	l := newLab(t, config)
	flags := []string{"--apply", "--allow-writes", "--reset", "true", "--versions", ">= 2.0.0, <= 2.1.0"}
	if reason := probeOf(l.finds(noRange, flags...), "2.1.0").Reason; !strings.Contains(reason, "--allow-replace") {
		t.Errorf("2.1.0: %s", reason)
	}
	r := l.run(append(flags, "--allow-replace")...).exits(0).says("With --allow-replace, a release may also destroy").report()
	if *r.Fixed != "2.1.0" {
		t.Errorf("got %+v", r)
	}
	wantNote(t, r, "sample_token.a must be replaced")
}
