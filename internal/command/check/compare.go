package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/run"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An openCase is a configuration that is ready to run, with its command and the two builds.
type openCase struct {
	session.Session
	builds
	// reach is what the candidate's runs have got to so far.
	reach reach
}

// ownReach leaves out the blocks of other providers.
func (c openCase) ownReach() reach {
	own := maps.Clone(c.reach)
	maps.DeleteFunc(own, func(address string, _ depth) bool {
		provider, _ := c.Lab.Snapshot.ProviderOf(address)
		return provider != c.provider.Product.Provider
	})
	return own
}

// isOwn reports whether a failure may be that of the provider under test.
func (c openCase) isOwn(f failure.Failure) bool {
	named := c.Subjects.PointedAt(f)
	return len(named) == 0 || slices.ContainsFunc(named, func(s subject.Subject) bool { return s.Product == c.provider.Product })
}

// A comparison is the runs of one command on both builds, and what they come to.
type comparison struct {
	status
	of            openCase
	before, now   []probe.Run
	upgradeTested bool
}

func lastOf(runs []probe.Run) probe.Run { return runs[len(runs)-1] }

// compare runs the candidate, and then the baseline in the lab given.
func (c openCase) compare(ctx context.Context, baselines probe.Lab) (found comparison, err error) {
	found.of = c
	watched := c.Prober
	watched.Lab = watchedLab{c.Prober.Lab, c.reach}
	if found.now, err = c.worstOf(ctx, watched, c.candidate, false); err != nil {
		return found, err
	}
	last := lastOf(found.now)
	prober := c.Prober.WithBaseline(last)
	prober.Lab = baselines
	older := c.candidate.Version == nil || release.Compare(c.baseline.Version, c.candidate.Version) < 0
	if found.before, err = c.worstOf(ctx, prober, c.baseline, older); err != nil {
		return found, err
	}
	if err := found.ruleOutOutage(ctx, c.Prober, prober); err != nil {
		return found, err
	}
	last = lastOf(found.now)
	found.status = statusOf(lastOf(found.before).Seen, last.Seen)
	if found.Status == report.Passing && last.Seen.Replay != nil && !last.Seen.Ended && c.provider.Pinned != nil {
		recorded, err := c.worstOf(ctx, c.Prober.WithBaseline(last), c.provider.At(c.provider.Pinned), false)
		if err != nil {
			return found, err
		}
		found.status = statusOfStopped(found.status, lastOf(recorded).Seen, last.Seen)
	}
	return found, nil
}

// ruleOutOutage runs the two builds in turn if one has transient errors, and replaces its last run by what that shows.
// ofCandidate and ofBaseline are the probers that made their runs.
func (found comparison) ruleOutOutage(ctx context.Context, ofCandidate, ofBaseline probe.Prober) (err error) {
	now := &found.now[len(found.now)-1]
	before := &found.before[len(found.before)-1]
	if *now, err = ofCandidate.Alternate(ctx, *now, before.Request); err != nil {
		return err
	}
	*before, err = ofBaseline.Alternate(ctx, *before, now.Request)
	return err
}

// worstOf runs a build until it fails, or --repeat is used up.
func (c openCase) worstOf(
	ctx context.Context, prober probe.Prober, build trial.Build, older bool,
) ([]probe.Run, error) {
	request, err := c.Request(build)
	if err != nil {
		return nil, err
	}
	request.ReadChanges = true
	request.Older = older
	failed := func(seen symptom.Observation) bool { return len(seen.Failures) > 0 }
	return prober.Until(ctx, request, c.Spec.Repeat, failed)
}

// bisect searches the releases for the symptoms that the candidate's runs have and the baseline lacks.
// args is the command that repeats the search, or nil if a `tfbisect run` does.
func (c openCase) bisect(
	ctx context.Context, runs []probe.Run, worse []symptom.Symptom, args []string, out *report.Case,
) error {
	last := lastOf(runs)
	start := c.candidate.Version
	if start == nil { // a local build: has any release got the regression yet?
		var err error
		start, err = c.provider.Newest(ctx, subject.Bounds{}.Offers)
		if start == nil || start.Equal(c.baseline.Version) {
			return err
		}
		if runs, err = c.worstOf(ctx, c.Prober.WithBaseline(last), c.provider.At(start), false); err != nil {
			return err
		}
		verdict := symptom.MatchersFor(last.Seen, worse[0])[0].Judge(lastOf(runs).Seen)
		if verdict.Cause.Temporary() {
			return fmt.Errorf("the newest release, %s, could not be tested now: %s", start, verdict.Reason)
		}
		if verdict.Is != bisect.Bad {
			out.Reason += fmt.Sprintf(" (the newest release, %s, does not have this)", start)
			return nil
		}
	}

	request := c.Spec.Request
	if worse[0].Kind == failure.Diff {
		request = request.OfPlan(symptom.RuleFor(symptom.ChangesOf(worse)))
	}
	request.Subject = spec.Subject{Provider: c.provider.Name}
	request.Start = spec.Start{Version: start}
	request.Bounds.Good = c.baseline.Version
	s, err := c.Asking(request)
	if err != nil || len(s.Spec.Rule.Pick(lastOf(runs).Seen)) == 0 {
		return err
	}
	s.Info.Args = args
	if args == nil {
		s.Info.Args = s.RunArgs(request)
	}
	out.Bisect, err = run.In(ctx, s, runs)
	return err
}
