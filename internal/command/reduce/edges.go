package reduce

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An edge is a release at an end of the failure's range, with what it does on the real values.
type edge struct {
	run     probe.Run
	verdict bisect.Verdict
}

// tryBeside runs other builds on the configuration of a run that has shown the symptom.
func (o oracle) tryBeside(ctx context.Context, first probe.Run, request probe.Request) (edge, error) {
	request.Config = first.Config
	request.Conditions = search.Conditions{}
	sought := symptom.MatchersFor(first.Seen, o.sought.Symptom)[0]
	runs, err := o.Prober.After(first).Until(ctx, request, o.evidence.Repeats, o.shows)
	if err != nil {
		return edge{}, err
	}
	last := runs[len(runs)-1]
	return edge{last, sought.Judge(last.Seen).Is}, nil
}

// movedEdges returns what the whole recording does at the draft's edges, where that is clear and the draft differs.
func (d *draft) movedEdges(ctx context.Context) (moved []edge, err error) {
	for _, e := range d.edges {
		whole, err := d.tryBeside(ctx, d.start, e.run.Request)
		if err != nil {
			return nil, fmt.Errorf("the whole recording was not tried on the other releases (%w)", err)
		}
		if whole.verdict != e.verdict && (whole.verdict == bisect.Good || whole.verdict == bisect.Bad) {
			moved = append(moved, whole)
		}
	}
	return moved, nil
}

// findEdges searches the releases with the draft. The start release stops at the failure, so it cannot show
// which values the good ones go on to read. An error says why some edges may be missing.
func (d *draft) findEdges(ctx context.Context) error {
	edges, err := d.edgesAround(ctx, d.first)
	d.edges = append(d.edges, edges...)
	return err
}

// goodBound returns a release that does not plan the unwanted change, if that is the symptom and there is one.
// Taking an argument away from a resource in the state brings a change too, but on every release.
func (o oracle) goodBound(ctx context.Context) []edge {
	if o.sought.Kind != failure.Diff || o.subject.IsCLI() {
		return nil
	}
	edges, err := o.edgesAround(ctx, o.start)
	if i := slices.IndexFunc(edges, func(e edge) bool { return e.verdict == bisect.Good }); i >= 0 {
		return edges[i : i+1]
	}
	if err != nil {
		o.Journal.Note("The example may plan its change on any release, as %v.", err)
	}
	return nil
}

// edgesAround searches the releases with the configuration of a run that has shown the symptom.
func (o oracle) edgesAround(ctx context.Context, first probe.Run) (edges []edge, _ error) {
	start := o.start.Builds.Of(o.subject.Product).Version
	if start == nil {
		return nil, nil
	}
	o.Journal.Say("Finding the releases at which the failure begins and ends")
	history, err := o.subject.History(ctx, start, o.Spec.Bounds)
	if err != nil {
		return nil, fmt.Errorf("the other releases were not tried (%w)", err)
	}
	var (
		mu        sync.Mutex
		runs      = map[int]edge{}
		unfetched error
	)
	walk := history.Walk()
	walk.Jobs = o.Spec.Jobs
	known := map[int]bisect.Verdict{history.Start: bisect.Bad}
	err = walk.Run(ctx, known, func(ctx context.Context, i int) (bisect.Verdict, error) {
		if history.Releases[i].Unusable != "" {
			return bisect.Untestable, nil
		}
		request := first.Request
		request.Label = history.Name(i)
		request.Builds = request.Builds.With(o.subject.At(history.Releases[i].Version))
		request.Older = i < history.Start
		tried, err := o.tryBeside(ctx, first, request)
		mu.Lock()
		defer mu.Unlock()
		if errors.Is(err, release.ErrOutOfReach) {
			unfetched = err
			return bisect.Untestable, nil
		} else if err != nil {
			return "", err
		}
		runs[i] = tried
		return tried.verdict, nil
	})

	ends := endsOf(walk, known)
	for _, i := range slices.Sorted(maps.Keys(runs)) {
		if slices.Contains(ends, i) {
			edges = append(edges, runs[i])
		}
	}
	if err := errors.Join(err, unfetched); err != nil {
		return edges, fmt.Errorf("not all the other releases were tried (%w)", err)
	}
	return edges, nil
}

// endsOf returns the candidates that a report on a search would name.
func endsOf(walk bisect.Search, known map[int]bisect.Verdict) []int {
	older, newer := walk.Edges(known)
	return []int{older.Good, older.Bad - 1, older.Bad, newer.Bad, newer.Bad + 1, newer.Good}
}
