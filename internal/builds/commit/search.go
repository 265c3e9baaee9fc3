package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
)

// maxGap is the longest stretch of untestable commits that is tried one by one,
// in case some of them can be tested after all.
const maxGap = 8

// A side says where a commit lies relative to the change that is sought.
type side int

const (
	unclear side = iota
	before
	after
)

// A search looks for the commit at which one verdict turns into another.
type search struct {
	*Repo
	older, newer bisect.Verdict
	probe        Probe
	verdicts     map[string]bisect.Verdict // "" for a commit that does not build
	notes        []string
}

func (r *Repo) newSearch(older, newer bisect.Verdict, probe Probe) *search {
	return &search{Repo: r, older: older, newer: newer, probe: probe, verdicts: map[string]bisect.Verdict{}}
}

func (s *search) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *search) verdict(ctx context.Context, hash string) (bisect.Verdict, error) {
	if verdict, ok := s.verdicts[hash]; ok {
		return verdict, nil
	}
	verdict, err := s.try(ctx, hash, s.probe)
	if err == nil {
		s.verdicts[hash] = verdict
	}
	return verdict, err
}

// side places a commit. One that works is free of the failure whatever the
// release did; one that fails as neither release did may be hiding it.
func (s *search) side(ctx context.Context, hash string) (side, error) {
	verdict, err := s.verdict(ctx, hash)
	switch {
	case err != nil:
		return unclear, err
	case verdict == s.older, verdict == bisect.Good && s.newer == bisect.Bad:
		return before, nil
	case verdict == s.newer, verdict == bisect.Good:
		return after, nil
	}
	return unclear, nil
}

// along finds the change on a line that starts before it and ends after it.
func (s *search) along(ctx context.Context, line []step) (*Commit, error) {
	first := line[0].hash
	last := line[len(line)-1].hash
	line, err := s.significant(ctx, line)
	if err != nil {
		return nil, err
	}
	if len(line) == 1 {
		return nil, unanswered(fmt.Sprintf(
			"Commits %s and %s behave differently although no code changes between them; "+
				"if the failure comes and goes, use --repeat.", short(first), short(last)))
	}
	suspects, err := s.narrow(ctx, line)
	if err != nil {
		return nil, err
	}
	for _, suspect := range suspects[max(0, len(suspects)-1-maxGap):] {
		if found, err := s.inside(ctx, suspect, len(suspects) == 1); found != nil || err != nil {
			return found, err
		}
	}
	commits := make([]Commit, len(suspects))
	for i, suspect := range suspects {
		if commits[i], err = s.describe(ctx, suspect.hash); err != nil {
			return nil, err
		}
	}
	found := commits[len(commits)-1]
	if len(commits) > 1 {
		found.Candidates = commits[:len(commits)-1]
	}
	if len(found.Candidates) > maxGap {
		s.notef("Of the %d commits before %s, only some were tried, and none of those could be tested.",
			len(found.Candidates), short(found.Hash))
	}
	return &found, nil
}

// narrow returns the first commit after the change, preceded by the unclear
// commits right before it.
func (s *search) narrow(ctx context.Context, line []step) ([]step, error) {
	last := len(line) - 1
	b := bisect.Search{Len: len(line), Start: last, Halve: true}
	// To the search, bad means after the change, whichever way the change goes.
	verdicts := map[side]bisect.Verdict{before: bisect.Good, unclear: bisect.Untestable, after: bisect.Bad}
	known := map[int]bisect.Verdict{0: bisect.Good}
	for {
		err := b.Run(ctx, known, func(ctx context.Context, i int) (bisect.Verdict, error) {
			side, err := s.side(ctx, line[i].hash)
			return verdicts[side], err
		})
		if err != nil {
			return nil, err
		}
		edge, _ := b.Edges(known)
		b.Also = nil
		for i := edge.Good + 1; i < edge.Bad; i++ {
			if known[i] == "" {
				b.Also = append(b.Also, i)
			}
		}
		if len(b.Also) == 0 || edge.Bad-edge.Good-1 > maxGap {
			return line[edge.Good+1 : edge.Bad+1], nil
		}
	}
}

// inside looks for the change in the branches that a commit merged, and returns
// nil if it is not there. certain says that the merge is known to bring it in.
func (s *search) inside(ctx context.Context, merge step, certain bool) (*Commit, error) {
	for _, tip := range merge.merged {
		tipSide, err := s.side(ctx, tip)
		if err != nil {
			return nil, err
		}
		if tipSide == before || tipSide == unclear && !certain {
			continue
		}
		base, err := s.mergeBase(ctx, merge.parent, tip)
		if err != nil {
			return nil, err
		}
		baseSide := unclear
		if base != "" {
			if baseSide, err = s.side(ctx, base); err != nil {
				return nil, err
			}
		}
		if baseSide != before {
			if certain {
				s.notef("Merge %s cannot be narrowed down, "+
					"because its branch starts from code that behaves differently from the commit before the merge.",
					short(merge.hash))
			}
			continue
		}
		line, err := s.line(ctx, base, tip)
		if err != nil {
			return nil, err
		}
		if tipSide == unclear {
			// Only the merge is known to lie after the change.
			line = slices.Concat(line, []step{{hash: merge.hash, parent: tip}})
		}
		return s.along(ctx, line)
	}
	return nil, nil
}
