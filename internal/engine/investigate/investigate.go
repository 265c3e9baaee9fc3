// Package investigate reproduces a failure, searches the releases for each of its symptoms,
// confirms that the answers hold, and fills in a report.
//
// Investigate is the whole of it, and needs nothing but a Setting.
package investigate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A Setting is all that an investigation is given. It never changes.
type Setting struct {
	Spec     spec.Spec
	Prober   probe.Prober
	Subjects subject.Set
	Journal  *journal.Journal
	// Resources is how many instances the configuration has, and Stored lists those in the state.
	Resources int
	Stored    []string
	Info      RunInfo
	// Outage, if set, says why the list of a provider's or Terraform's releases is not today's.
	Outage func(context.Context, tfaddr.Provider) error
	// LockedBefore, if set, returns what the lock file held before a release.
	LockedBefore func(context.Context, tfaddr.Provider, *version.Version) (_ tflang.LockEntry, found bool)

	// rangesOnly is set for a caller that chooses the version to use by itself, and so needs no pin.
	rangesOnly bool
}

// NewestUnknown returns why a subject may have newer releases than those listed, or nil.
func (s Setting) NewestUnknown(ctx context.Context, of subject.Subject) error {
	if s.Outage == nil || of.IsModule() { // whose list is never an old one
		return nil
	}
	return s.Outage(ctx, of.Product.Provider)
}

// RunInfo is what a report says of the run itself.
type RunInfo struct {
	CLI, Platform, Tool string
	Args                []string
	Began               time.Time
	// RunArgs returns the command line that asks another question about the same input.
	RunArgs func(spec.Request) []string
}

// Asking returns the setting for another question about the same configuration.
func (s Setting) Asking(other spec.Spec) Setting {
	s.Spec = other
	s.Prober.Rule = other.Rule
	s.Prober.Command = other.Command
	return s
}

// Checkpoint is what an investigation starts from, and where it keeps what it learns.
type Checkpoint struct {
	Ledger *probe.Ledger
	// Start is the run that showed the symptoms, if the ledger has it already.
	Start *probe.Run
	// Shown are runs that the caller has made, and the ledger lacks. The last one is the start, and failed.
	Shown []probe.Run
	// OnStart, if set, is told of that run once there is one.
	OnStart func(probe.Run) error
	// Commits, if set, narrows the main finding's ends to commits.
	Commits Commits
}

// Investigate finds the releases that have each symptom of the start release. If
// it stops early, it returns the error together with what is known, if anything is.
func Investigate(ctx context.Context, s Setting, m Checkpoint) (*report.Report, error) {
	if n := len(m.Shown); n > 0 {
		m.Start = &m.Shown[n-1]
		if err := (Reproduction{Start: m.Start, runs: m.Shown}).remember(ctx, s, m); err != nil {
			return nil, err
		}
	}
	if m.Start == nil {
		s.Prober.HeadStart = &probe.HeadStart{}
		defer s.Prober.HeadStart.Stop()
		tried, err := Reproduce(ctx, s)
		if err != nil {
			return stoppedAtStart(ctx, s, tried), err
		}
		if tried.Start == nil {
			return MissReport(s, tried), nil
		}
		if err := tried.remember(ctx, s, m); err != nil {
			return stoppedAtStart(ctx, s, tried), err
		}
		m.Start = tried.Start
	}

	questions, err := questionsAbout(s, *m.Start)
	if err != nil {
		return nil, err
	}
	searches, err := prepareSearches(ctx, s, *m.Start, m.Ledger, questions)
	if err != nil {
		return withNotes(s, startReport(s, endedEarly(ctx), *m.Start, questions[0])), err
	}

	findings, err := settle(ctx, searches, m.Ledger)
	if err == nil {
		searches, findings, err = followEarlierWordings(ctx, searches, findings, m.Ledger)
	}
	findings[0].stopIfOutage(s)
	r := findingsReport(ctx, s, findings, slices.DeleteFunc(slices.Clone(searches), (*symptomSearch).superseded))
	if main := findings[0]; err == nil && main.outcome == report.Found && m.Commits != nil {
		err = findCommits(ctx, s, m.Commits, main.lead(), r)
	} else if err == nil {
		err = main.lead().stopped
	}
	if err != nil && !r.WorldChanged {
		r.Outcome = endedEarly(ctx)
	}
	return withNotes(s, r), cmp.Or(err, firstUnreached(searches))
}

// settle searches for every symptom, tests the pins, and runs the controls. Any of those
// may add a run that reopens another's answer, so it goes round until none does.
func settle(ctx context.Context, searches []*symptomSearch, ledger *probe.Ledger) ([]finding, error) {
	for {
		searched := ledger.Len()
		if err := searchAll(ctx, searches); err != nil {
			return unconfirmed(searches, err), err
		}
		if ledger.Len() > searched {
			continue
		}
		findings := findingsOf(searches)
		if err := choosePins(ctx, findings); err != nil {
			return unconfirmed(searches, err), err
		}
		if ledger.Len() > searched {
			continue
		}
		held, err := control(ctx, findings)
		if err != nil {
			return unconfirmed(searches, err), err
		}
		if held && !learnFailedApplies(findings) {
			return findings, nil
		}
	}
}

// unconfirmed returns what is known when a fault or a signal has ended the investigation.
func unconfirmed(searches []*symptomSearch, err error) []finding {
	for _, q := range searches {
		if q.stopped == nil {
			q.stopped = err
		}
	}
	return findingsOf(searches)
}

func endedEarly(ctx context.Context) report.Outcome {
	if errors.Is(ctx.Err(), context.Canceled) {
		return report.Interrupted
	}
	return report.Stopped
}
