package investigate

import (
	"context"
	"fmt"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/commit"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// Commits opens the repository of a provider, given its type.
type Commits func(ctx context.Context, providerType string) (*commit.Repo, error)

// findCommits narrows each end of a range of releases to a commit.
func findCommits(ctx context.Context, s Setting, open Commits, q *symptomSearch, r *report.Report) error {
	if q.subject.IsCLI() {
		s.Journal.Note("--repo was not used: it searches a provider's commits, and this failure is %s's own.", q.subject.Name)
		return nil
	}
	repo, err := open(ctx, q.subject.Product.Provider.Type)
	if err != nil {
		return err
	}
	if url := repo.WebURL(); url != "" {
		r.Repository = url
	}
	noted := func(found *commit.Commit, note string, err error) (*report.Commit, error) {
		if note != "" {
			s.Journal.Note("%s", note)
		}
		return publish.Commit(found), err
	}

	known := q.search.Known()
	end := func(i int) commit.End { return commit.End{Version: q.history.Name(i), Verdict: known[i]} }
	// An untestable neighbour says nothing, so reach past it to a good release if there is one.
	outside := func(edge bisect.Edge, direction int) commit.End {
		if edge.Beside == bisect.Untestable && edge.Good >= 0 {
			return end(edge.Good)
		}
		return end(edge.Bad + direction)
	}
	older, newer := q.search.Walk.Edges(known)
	if older.Beside != "" {
		r.IntroducedCommit, err = noted(repo.Boundary(ctx, outside(older, -1), end(older.Bad), q.commitProbe(true)))
		if err != nil {
			return err
		}
	}
	switch {
	case newer.Beside != "":
		r.FixedCommit, err = noted(repo.Boundary(ctx, end(newer.Bad), outside(newer, +1), q.commitProbe(false)))
	case *r.After == report.None:
		r.FixedCommit, err = noted(repo.Unreleased(ctx, q.history.Name(newer.Bad), q.commitProbe(false)))
	}
	return err
}

// commitProbe judges a commit's build as strictly as the releases were. Its runs stay out of
// the saved ledger, as the next run may build the commits otherwise. older says on which side of the start they lie.
func (q *symptomSearch) commitProbe(older bool) commit.Probe {
	s := q.history.setting
	e := q.search.Evidence()
	ledger := &probe.Ledger{}
	return func(ctx context.Context, label, executable string) (bisect.Verdict, error) {
		builds := q.history.start.Builds.With(q.subject.Local(label, executable))
		return search.Search[symptom.Observation]{
			Ledger: ledger, Keys: []string{builds.Key()}, Judge: q.Judge,
			Policy: search.Policy{Repeat: e.Repeats, MayTune: e.Tuned},
			Try: func(ctx context.Context, _ int, c search.Conditions) (probe.Entry, error) {
				run, err := s.Prober.Try(ctx, probe.Request{
					Label: label, Builds: builds, Subject: q.subject.Product, Conditions: c, Older: older,
				})
				if err == nil {
					run, err = q.ruleOutOutage(ctx, run)
				}
				return run.Entry(), err
			},
			OnVerdict: func(_ int, e search.Evidence) {
				tally := e.Tallies[builds.Key()]
				s.Journal.Verdict(builds.Of(q.subject.Product), label, tally.Verdict, tally.Took)
			},
		}.Settle(ctx, 0)
	}
}

// ruleOutOutage runs a commit that a transient error has left untested in turn with a good release.
func (q *symptomSearch) ruleOutOutage(ctx context.Context, run probe.Run) (probe.Run, error) {
	c := q.history
	if !q.Judge(run.Seen).Cause.Temporary() && !q.isTransientIn(run) {
		return run, nil
	}
	good := nearestGood(q.search.Known(), c.Start, c.Start)
	run, err := q.alternate(ctx, run, good)
	if verdict := q.Judge(run.Seen); err == nil && !c.sealed() && (verdict.Cause.Temporary() || q.isTransientIn(run)) {
		err = fmt.Errorf("commit %s could not be tested now (%s), and that could change the answer. "+
			"Try again with --resume", run.Label, c.setting.Journal.Reason(verdict))
	}
	return run, err
}
