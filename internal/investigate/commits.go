package investigate

import (
	"context"
	"os"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/commit"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
)

// findCommits narrows each boundary between releases to a commit.
func (s *session) findCommits(ctx context.Context, h *history, r *report.Report) error {
	if s.subject() == release.Terraform {
		s.note("--repo was not used: it searches a provider's commits, and this failure is Terraform's own.")
		return nil
	}
	scratch, err := os.MkdirTemp(s.work.Dir, "repo")
	if err != nil {
		return err
	}
	repo, err := commit.Open(ctx, commit.Options{
		Source: s.Repo, Scratch: scratch, Cache: s.env.Cache, ProviderType: s.subject().Type, BuildCommand: s.Build,
		Progress: func(line string) { s.say("%s", line) },
	})
	if err != nil {
		return err
	}
	if url := repo.WebURL(); url != "" {
		r.Repository = url
	}
	tallies := map[string]*tally{}
	probe := func(ctx context.Context, label, executable string) (bisect.Verdict, error) {
		return s.probe(ctx, tallies, target{product: s.subject(), executable: executable, name: label}, mode{tuned: s.Tuned})
	}
	keep := func(into **report.Commit) func(*report.Commit, string, error) error {
		return func(found *report.Commit, note string, err error) error {
			if *into = found; note != "" {
				s.note("%s", note)
			}
			return err
		}
	}

	known := s.known(h)
	end := func(i int) commit.End { return commit.End{Version: h.name(i), Verdict: known[i]} }
	// An untestable neighbour says nothing, so reach past it to a good release if there is one.
	outside := func(edge bisect.Edge, dir int) commit.End {
		if edge.Beside == bisect.Untestable && edge.Good >= 0 {
			return end(edge.Good)
		}
		return end(edge.Bad + dir)
	}
	older, newer := h.search.Edges(known)
	if older.Beside != "" {
		if err := keep(&r.IntroducedCommit)(repo.Boundary(ctx, outside(older, -1), end(older.Bad), probe)); err != nil {
			return err
		}
	}
	switch {
	case newer.Beside != "":
		return keep(&r.FixedCommit)(repo.Boundary(ctx, end(newer.Bad), outside(newer, +1), probe))
	case *r.After == report.None:
		return keep(&r.FixedCommit)(repo.Unreleased(ctx, h.name(newer.Bad), probe))
	}
	return nil
}
