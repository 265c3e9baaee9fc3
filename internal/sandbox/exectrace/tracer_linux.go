package exectrace

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A process is one that is being followed.
type process struct {
	rule Rule // nil once it is to be let go
	// forked is set until it starts a program of its own.
	forked  bool
	mayExec bool
	// starting is the file of the execve that it has begun.
	starting string
}

// A tracer follows the command's processes. All of its methods must run on one thread.
type tracer struct {
	job       Job
	root      int
	processes map[int]*process // by the id of the first thread
	threads   map[int]*process
	// suspended is set while the command is stopped, or stops without the tracer.
	suspended *atomic.Bool
}

// run returns the command's status when that ends, or nil if the command is followed no further.
func (t *tracer) run() (status *syscall.WaitStatus) {
	defer t.suspended.Store(true)
	defer func() {
		if cause := recover(); cause != nil { // no fault here may end the command
			t.job.Failed("", fmt.Errorf("a bug in tfbisect: %v", cause))
		}
	}()
	for t.processes[t.root].rule != nil {
		// These options leave the other children of this program alone.
		id, status, err := wait4(-1, unix.WCLONE|unix.WNOTHREAD)
		switch {
		case err != nil:
			return nil
		case status.Stopped():
			t.stopped(id, status)
		case id == t.root:
			return &status
		default:
			t.forget(id)
		}
	}
	return nil
}

func (t *tracer) forget(id int) {
	delete(t.threads, id)
	if id != t.root {
		delete(t.processes, id)
	}
}

// stopped handles one stop, and lets the thread go on. Requests that fail are for a thread that has been killed.
func (t *tracer) stopped(id int, status syscall.WaitStatus) {
	const syscallStop = unix.SIGTRAP | 0x80
	p := t.processOf(id)
	event := int(status >> 16)
	var deliver syscall.Signal
	signal := status.StopSignal()
	suspends := event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP
	if id == t.root {
		t.suspended.Store(suspends)
	}
	switch {
	case suspends && p.rule != nil:
		_ = ptrace(unix.PTRACE_LISTEN, id, 0) // it stays stopped, as after Ctrl-Z, until it is continued
		return
	case event == unix.PTRACE_EVENT_EXEC:
		t.executed(id, p)
	case event != 0: // a new thread or process, which reports by itself
	case signal == syscallStop:
		t.inSyscall(id, p)
	default:
		deliver = signal
	}
	switch {
	case p.rule == nil:
		_ = ptrace(unix.PTRACE_DETACH, id, uintptr(deliver))
		t.forget(id)
	case p.forked || p.mayExec:
		_ = ptrace(unix.PTRACE_SYSCALL, id, uintptr(deliver))
	default:
		_ = ptrace(unix.PTRACE_CONT, id, uintptr(deliver))
	}
}

// processOf returns a thread's process. A new process takes its parent's rule.
func (t *tracer) processOf(id int) *process {
	if known := t.threads[id]; known != nil {
		return known
	}
	leader, parent := familyOf(id)
	p := t.processes[leader]
	switch {
	case leader == id && t.processes[parent] != nil:
		p = &process{rule: t.processes[parent].rule, forked: true}
		t.processes[id] = p
	case p == nil:
		p = &process{}
	}
	t.threads[id] = p
	return p
}

// inSyscall looks out for an execve, as a privileged program has to be let go before that.
func (t *tracer) inSyscall(id int, p *process) {
	path, isExec := execPathOf(id)
	if !isExec || p.rule == nil {
		return
	}
	p.starting = path
	if !filepath.IsAbs(path) {
		path = procFile(id, "cwd") + "/" + path
	}
	if isPrivileged(path) {
		p.rule = nil
		t.job.Privileged(p.starting)
	}
}

func (t *tracer) executed(id int, p *process) {
	// A thread that executes takes the id of the first, and its own ends unreported.
	if former, err := unix.PtraceGetEventMsg(id); err == nil && int(former) != id {
		delete(t.threads, int(former))
	}
	if p.rule != nil {
		t.decide(id, p, p.starting)
	}
}

// decide applies a process's rule to the program that it is about to run.
func (t *tracer) decide(id int, p *process, path string) {
	program := Program{
		PID:        id,
		Path:       path,
		Executable: procFile(id, "exe"),
		Args:       procStrings(id, "cmdline"),
		Env:        procStrings(id, "environ"),
		Replaces:   !p.forked,
	}
	decision := p.rule(program)
	*p = process{rule: decision.Follow, mayExec: decision.MayExec}
	if decision.Env == nil {
		return
	}
	if err := replaceEnv(id, program.Env, decision.Env); err != nil {
		t.job.Failed(path, err)
	}
}
