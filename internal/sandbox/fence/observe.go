package fence

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
)

// Refusals says when the fence turned away a dial, a lookup or a datagram. The
// times may be late by the 25 ms between two looks at the kernel's counters.
type Refusals struct{ First, Last time.Time }

// Refusals is zero if there were none. It is cheap to call during the apply.
// A refusal may come before FirstChange, as when a provider looks for a
// metadata service while it is configured.
func (f *Fence) Refusals() Refusals {
	first := f.readMark(firstRefusal)
	if first.IsZero() {
		return Refusals{}
	}
	return Refusals{First: first, Last: f.readMark(lastRefusal)}
}

// FirstChange is when a provider was first handed a call that is not a read,
// or zero if none was.
func (f *Fence) FirstChange() time.Time { return f.readMark(firstChangeMark) }

// RefusedInPlan reports whether anything was refused between the providers' first work on a resource and their
// first change. What they are refused while being configured does not count: an apply meets that too.
func (f *Fence) RefusedInPlan() bool { return !f.readMark(refusalInPlan).IsZero() }

// LastRead is when the gate last passed a read that it had not seen before, or zero.
func (f *Fence) LastRead() time.Time { return f.readMark(lastRead) }

// RefusedRequests names the first requests that the gate turned away, each once, in order.
func (f *Fence) RefusedRequests() (requests []string) {
	const most = 100
	for line := range strings.Lines(plugin.ReadKept(f.Control, refusedFile)) {
		request, whole := strings.CutSuffix(line, "\n")
		if whole && len(requests) < most && !slices.Contains(requests, request) {
			requests = append(requests, request)
		}
	}
	return requests
}

// Crashes returns the providers' traces, oldest first. During the apply, a
// trace may still be growing.
func (f *Fence) Crashes() []plugin.Crash { return plugin.Crashes(f.path(crashesDir)) }

// Err is not nil if the fence or a shim could not be set up. Nothing ran
// unconfined, but the run's outcome says nothing about the release.
func (f *Fence) Err() error {
	if cause := plugin.ReadKept(f.Control, brokenFile); cause != "" {
		return errors.New(cause)
	}
	return nil
}

// A mark is a time kept as a symlink's target, which a reader in another
// process never sees half written.
func (f *Fence) readMark(name string) time.Time {
	target, _ := os.Readlink(f.path(name))
	nanos, err := strconv.ParseInt(target, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
