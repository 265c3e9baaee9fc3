package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// An Outcome is what one command did.
type Outcome struct {
	// Complete is set if the command ran to its end, as its own summary shows.
	Complete bool
	Failure  *failure.Failure
	// Cut says why the command was stopped, if it hung or flooded its output.
	Cut string
	// Hang is set if that was for the timeout. It names the resources in flight and, with Job.Stacks, the functions.
	Hang     *failure.Failure
	ExitCode int
	// Output is stdout and then stderr, each without its middle if it is long.
	Output string
	// Started and Finished hold the resources whose changes began and succeeded.
	Started, Finished map[string]bool
	// Tests holds the run blocks of a test that were not skipped, and whether each passed.
	Tests map[string]bool
	// Changed is set if a plan has anything to do, and Destroys if that includes destroying or replacing.
	Changed, Destroys bool
	// UnreadableIdentities are the resource types whose stored identities the providers cannot decode, if the
	// command met any. With Job.DropIdentities it went on without them, which a run on the real state would not.
	UnreadableIdentities []string
	Took                 time.Duration
	// Fence is set for a command behind the fence.
	Fence *Fenced

	stopped bool // early, on purpose
}

const (
	providerLog = "providers.log"
	// maxOutput is the most that a command may print or log. terraform-exec holds
	// all of stderr in memory, hence the lower limit there.
	maxOutput, maxStderr = 512 << 20, 16 << 20
	pollEvery            = 20 * time.Millisecond
)

// A cut is a reason to stop a command that leaves it without a verdict.
type cut string

func (c cut) Error() string { return string(c) }

const flooded = cut("flooded its output")

// errEnough stops a command whose verdict is certain.
var errEnough = errors.New("the verdict is certain")

// afterCrash is how long Terraform gets to name the resources that a crash hit.
const afterCrash = time.Second

// trueFor returns a function that reports whether a condition has been true for so long.
func trueFor(delay time.Duration, condition func() bool) func() bool {
	var since time.Time
	return func() bool {
		if since.IsZero() && condition() {
			since = time.Now()
		}
		return !since.IsZero() && time.Since(since) >= delay
	}
}

// watching says how execute follows a command.
type watching struct {
	// enough, if set, is asked now and then for a reason to stop.
	enough func(*events) error
	// plansFirst is set for an apply that makes its own plan.
	plansFirst bool
	// script is set for a command that may print errors on stdout.
	script bool
	// realChanges is set for a command whose success must be passed on, whatever else went wrong.
	realChanges bool
	// outsideSandbox is set for a command that does not use the run's disks.
	outsideSandbox bool
}

// execute runs a command within the job's limits. If a disk is full, the outcome comes with an error.
func (r *Run) execute(ctx context.Context, run command, how watching) (*Outcome, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timedOut := cut(fmt.Sprintf("timed out after %s", r.Timeout))
	timer := time.AfterFunc(r.Timeout, func() { stop(timedOut) })
	defer timer.Stop()

	seen := newEvents()
	stdout := &capture{limit: maxOutput, stop: stop, copyTo: r.Log, line: seen.read}
	stderr := &capture{limit: maxStderr, stop: stop, copyTo: r.Log}
	if how.enough != nil || r.Tofu {
		go r.poll(limited, stop, seen, how.enough)
	}
	disks := r.watchDisks(limited)
	began := time.Now()
	err := run(limited, stdout, stderr)
	cause := context.Cause(limited)
	stdout.flush()
	stderr.flush()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	o := &Outcome{Output: stdout.String() + "\n" + stderr.String(), Took: time.Since(began)}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		o.ExitCode = exit.ExitCode()
	} else if err != nil && cause == nil {
		return nil, fmt.Errorf("running %s: %w", r.Terraform, err)
	}
	printed := stderr.String()
	if how.script {
		printed = failure.Clean(o.Output)
	}
	o.Failure = failure.Parse(printed)
	if o.Failure != nil && o.Failure.LostTrace() {
		o.addTrace(printed, r.loggedTrace())
	}
	if reason, ok := errors.AsType[cut](cause); ok && err != nil {
		o.Cut = string(reason)
	}
	seen.fill(o, how.plansFirst)
	if o.Cut == string(timedOut) {
		o.Hang = hangOf(o, r.dumpedStacks())
	}
	o.stopped = errors.Is(cause, errEnough)
	o.Complete = o.Complete && err == nil && o.Failure == nil
	// Even a success proves nothing on a full disk: Terraform may save half a plan and exit with 0.
	if how.outsideSandbox || how.realChanges && o.Complete {
		return o, nil
	}
	return o, disks.err()
}

func (r *Run) poll(ctx context.Context, stop context.CancelCauseFunc, seen *events, enough func(*events) error) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if info, err := os.Stat(r.path(providerLog)); err == nil && info.Size() > maxOutput {
			stop(flooded)
		} else if enough != nil {
			if reason := enough(seen); reason != nil {
				stop(reason)
			}
		}
	}
}

// loggedTrace returns the end of the providers' log, as they wrote it.
func (r *Run) loggedTrace() string {
	file, err := os.Open(r.path(providerLog))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-keep, io.SeekEnd) // fails for a shorter file, which is then read whole
	text, _ := io.ReadAll(file)
	return failure.Clean(string(text))
}

// addTrace takes the failure from a trace that reached us by another way than Terraform's output.
func (o *Outcome) addTrace(printed, trace string) {
	if crash := failure.Parse("\n" + trace); crash != nil && crash.Kind == failure.Crash {
		if f := failure.Parse(printed); f != nil {
			crash.Blame(f.Errors)
		}
		o.Failure = crash
		o.Output += "\n" + crash.Trace + "\n"
	}
}
