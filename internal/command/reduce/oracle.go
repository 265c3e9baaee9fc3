package reduce

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// An oracle says whether a configuration has the symptom that the example must keep.
type oracle struct {
	session.Session
	start   probe.Run
	sought  symptom.Matcher
	subject subject.Subject
	// evidence says how often a configuration must pass, and whether it may be tuned.
	evidence search.Evidence
	// bounds are other releases, on which a configuration must have the verdict that the user's has.
	bounds []edge
}

// newOracle reproduces the failure, or returns the report of how that missed.
func newOracle(ctx context.Context, s session.Session) (oracle, *report.Report, error) {
	o := oracle{Session: s}
	ledger := &probe.Ledger{}
	s.Prober.Lab = withoutPrefetch{s.Lab}
	tried, err := investigate.Reproduce(ctx, s.Setting)
	if err != nil {
		return o, nil, err
	}
	o.start = tried.Tried[0]
	wanted := func(seen symptom.Observation) bool { return len(s.Spec.Rule.Pick(seen)) > 0 }
	if tried.Start != nil {
		if err := tried.Record(ctx, s.Setting, ledger); err != nil {
			return o, nil, err
		}
		if o.sought, o.subject, err = investigate.MainSymptom(ctx, o.Setting, *tried.Start, ledger); err != nil {
			return o, nil, err
		}
		o.start = *tried.Start
		wanted = o.shows
	}

	alone, targets, err := isolate(ctx, s.Prober, o.start, s.Lab.Snapshot.Addresses(), wanted)
	switch {
	case err != nil:
		return o, nil, err
	case targets != nil:
		o.start = alone
		ledger = search.NewLedger([]probe.Entry{alone.Entry()}, nil)
		if o.sought, o.subject, err = investigate.MainSymptom(ctx, o.Setting, alone, ledger); err != nil {
			return o, nil, err
		}
	case tried.Start == nil:
		return o, investigate.MissReport(s.Setting, tried), nil
	default:
		targets = s.Spec.Command.Targets
	}
	o.Prober = o.Prober.After(o.start)
	o.evidence, err = o.weigh(ctx, ledger, targets)
	return o, nil, err
}

// withoutPrefetch is a lab that downloads no neighbours of the start release, which a reduction seldom runs.
type withoutPrefetch struct{ *lab.Lab }

func (withoutPrefetch) Prefetch(context.Context, []trial.Build) {}

func (o oracle) shows(seen symptom.Observation) bool { return o.sought.Judge(seen).Is == bisect.Bad }

func (o oracle) request(tuned bool) probe.Request {
	return probe.Request{
		Label: o.start.Builds.Of(o.subject.Product).String(), Builds: o.start.Builds, Subject: o.subject.Product,
		Conditions: search.Conditions{Tuned: tuned},
	}
}

// weigh finds out whether the symptom is steady, by a search of the start release alone.
func (o oracle) weigh(ctx context.Context, ledger *probe.Ledger, targets []string) (search.Evidence, error) {
	steadiness := search.Search[symptom.Observation]{
		Ledger: ledger, Keys: []string{o.start.Builds.Key()}, Walk: bisect.Search{Len: 1, Jobs: o.Spec.Jobs},
		Policy: investigate.PolicyFor(o.Setting, o.sought.Symptom), Judge: o.sought.Judge,
		Try: func(ctx context.Context, _ int, c search.Conditions) (probe.Entry, error) {
			run, err := o.Prober.Targeting(targets).Try(ctx, o.request(c.Tuned))
			return run.Entry(), err
		},
	}
	err := steadiness.Run(ctx)
	if _, changed := errors.AsType[*search.EnvironmentChanged](err); changed {
		err = fmt.Errorf("the configuration %w: reduce it once it fails steadily, or add --repeat", err)
	}
	return steadiness.Evidence(), err
}

// failsAlike runs another configuration at the start release. One that cannot be read does not fail alike.
func (o oracle) failsAlike(ctx context.Context, dir string, varFiles []string, tuned bool) (bool, error) {
	input := workspace.Options{Dir: dir}
	for _, file := range varFiles {
		input.Vars = append(input.Vars, workspace.Var{File: file})
	}
	snapshot, err := o.Lab.SnapshotOf(ctx, input)
	if err != nil {
		return false, ctx.Err()
	}
	defer func() { _ = snapshot.Close() }() // closing the lab removes what this cannot
	for _, p := range snapshot.Providers {
		if _, known := o.Subjects.Named(p.Addr.String()); !known {
			return false, nil // it needs a provider that the user's configuration does not have
		}
	}
	request := o.request(tuned)
	request.Config = snapshot
	runs, err := o.Prober.Until(ctx, request, o.evidence.Repeats, o.shows)
	first := runs[len(runs)-1]
	if err != nil || !o.shows(first.Seen) {
		return false, err
	}
	for _, bound := range o.bounds {
		if got, err := o.tryBeside(ctx, first, bound.run.Request); err != nil || got.verdict != bound.verdict {
			return false, err
		}
	}
	return true, nil
}
