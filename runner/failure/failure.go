// Package failure turns what Terraform printed into a failure, and says whether
// two failures are the same.
package failure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Kind is a class of failure.
type Kind string

const (
	// Crash is a panic or fatal error in a provider or in Terraform.
	Crash Kind = "crash"
	// Error is an ordinary error diagnostic.
	Error Kind = "error"
	// Diff is a plan that replaces or changes something.
	Diff Kind = "diff"
	// Warning is a warning diagnostic, which fails nothing.
	Warning Kind = "warning"
	// Script is a failing exit code from the user's script.
	Script Kind = "script"
	// Timeout is a command that outlasted its limit.
	Timeout Kind = "timeout"
)

// A Failure is the signature of one failed run.
type Failure struct {
	Kind Kind `json:"kind"`
	// Message is the panic line, or an error's summary and detail.
	Message string `json:"message"`
	// Frames are the crashed program's own functions, innermost first.
	Frames    []string `json:"frames"`
	RPC       string   `json:"rpc"`
	Addresses []string `json:"addresses"`
	// Locations are the lines at fault. Those of a crash are the crashed resources'.
	Locations []Location `json:"locations,omitempty"`
	// Trace is the panic with the stack of its goroutine.
	Trace string `json:"trace,omitempty"`
	// Plugin is the file name of the provider that crashed, if the output gave it.
	Plugin string `json:"plugin,omitempty"`
	// Core is set when Terraform or OpenTofu itself crashed.
	Core bool `json:"core,omitempty"`

	// Errors are all of the run's error diagnostics, the one behind Message first.
	Errors []Diagnostic `json:"-"`
}

var (
	rpcInError = lazyregexp.New(`GRPCProvider\)\.(\w+)`)
	rpcInStack = lazyregexp.New(`\._Provider_(\w+)_Handler`)
)

// Parse reads the uncoloured output of one run. It returns nil if that holds
// neither a crash nor an error.
func Parse(output string) *Failure {
	lines := strings.Split(output, "\n")
	diagnostics, outside := parseDiagnostics(lines)
	crash := parseCrash(lines, outside)
	// Before 0.15, Terraform shows a provider's trace as a piece of its log.
	if crash == nil && slices.ContainsFunc(diagnostics, Diagnostic.hidesCrash) {
		lines = strings.Split(Clean(output), "\n")
		crash = parseCrash(lines, nil)
	}
	if crash == nil {
		return FromErrors(diagnostics)
	}
	crash.Blame(diagnostics)
	return crash
}

// Blame adds to a crash the resources, their locations and the call that the run's errors name.
// Every resource that meets the dead plugin reports an error, so those that were
// in the call that crashed come first, and the rest count only in their absence.
func (f *Failure) Blame(diagnostics []Diagnostic) {
	f.Errors = diagnostics
	var others []string
	for _, d := range diagnostics {
		m := rpcInError.FindStringSubmatch(d.Detail)
		switch {
		case !d.PluginLost():
		case m != nil && (f.RPC == "" || f.RPC == m[1]):
			f.RPC = m[1]
			f.Addresses = append(f.Addresses, d.Address)
		default:
			others = append(others, d.Address)
		}
	}
	f.Addresses = addressSet(f.Addresses)
	if len(f.Addresses) == 0 {
		f.Addresses = addressSet(others)
	}
	f.Locations = LocationsOf(slices.DeleteFunc(slices.Clone(diagnostics), func(d Diagnostic) bool {
		_, crashed := slices.BinarySearch(f.Addresses, d.Address)
		return !crashed || !d.PluginLost()
	}))
}

// FromErrors makes a failure of a run's errors, or returns nil if there are none.
func FromErrors(diagnostics []Diagnostic) *Failure {
	if len(diagnostics) == 0 {
		return nil
	}
	type sortable struct {
		Diagnostic
		gist string
	}
	sorted := make([]sortable, len(diagnostics))
	for i, d := range diagnostics {
		sorted[i] = sortable{d, d.identity()}
	}
	// Terraform prints errors in no fixed order, so fix one. Those of one resource
	// do have an order, in which the first explains the rest.
	slices.SortStableFunc(sorted, func(a, b sortable) int {
		order := cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Address, b.Address))
		if order == 0 && a.Address == "" {
			return cmp.Compare(a.gist, b.gist)
		}
		return order
	})
	f := &Failure{Kind: Error, Message: sorted[0].String()}
	var alike []Diagnostic
	for _, d := range sorted {
		f.Errors = append(f.Errors, d.Diagnostic)
		if d.gist == sorted[0].gist {
			f.Addresses = append(f.Addresses, d.Address)
			alike = append(alike, d.Diagnostic)
		}
	}
	f.Addresses = addressSet(f.Addresses)
	f.Locations = LocationsOf(alike)
	return f
}

// rank orders a run's errors. One for which Terraform blames the provider is the
// likeliest cause of the others, and one that names no place may be another program's.
func (d Diagnostic) rank() int {
	switch {
	case d.BlamesProvider():
		return 0
	case d.located():
		return 1
	}
	return 2
}

// addressSet sorts addresses, and leaves out repeats and empty ones.
func addressSet(addresses []string) []string {
	addresses = slices.DeleteFunc(slices.Clone(addresses), blank)
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

// LostTrace reports whether a plugin died and its trace did not arrive.
func (f *Failure) LostTrace() bool {
	if f.Kind == Crash {
		return len(f.Frames) == 0
	}
	return slices.ContainsFunc(f.Errors, Diagnostic.PluginLost)
}

// DataRace reports whether the crash is one that depends on timing.
func (f *Failure) DataRace() bool {
	return f.Kind == Crash && panicKind(f.Message) == dataRace
}
