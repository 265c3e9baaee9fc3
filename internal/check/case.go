package check

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// runCase compares the two builds on one configuration, and bisects a regression.
// Whatever goes wrong before there is a status makes the case untestable.
func runCase(ctx context.Context, name string, shared spec.Flags, p pair, env investigate.Env) report.Case {
	began, j := time.Now(), env.NewJournal(name+": ")
	result := report.Case{Name: name}
	err := func() error {
		shared.Dir = filepath.Join(shared.Dir, name)
		file, err := spec.ReadCaseFile(shared.Dir)
		if err != nil {
			return err
		}
		sp, err := spec.New(file.Over(shared))
		if err != nil {
			return err
		}
		result.Replayed = sp.Recording != nil
		result.Fenced = sp.Command.Kind == trial.FencedApply && !result.Replayed
		s, l, err := investigate.Open(ctx, sp, env, j)
		if err != nil {
			return err
		}
		defer l.Close()
		return openCase{s, l, env.Cache}.compare(ctx, p, &result)
	}()
	if err != nil && result.Status == report.Regressed {
		result.Reason += " (the search for its first release stopped: " + err.Error() + ")"
	} else if err != nil {
		result.Status, result.Reason = report.Untestable, err.Error()
	}
	result.Reason, result.Seconds = j.Mask(result.Reason), investigate.Seconds(time.Since(began))
	return result
}

// An openCase is a configuration that is ready to run.
type openCase struct {
	investigate.Setting
	lab   *lab.Lab
	cache *cache.Cache
}

func (c openCase) compare(ctx context.Context, p pair, out *report.Case) error {
	provider, err := p.subjectIn(ctx, c.Setting)
	if err != nil {
		return err
	}
	candidate, err := p.candidateOf(ctx, c.lab, provider)
	if err != nil {
		return err
	}
	baseline, err := p.baselineOf(ctx, provider)
	if err != nil {
		return err
	}
	out.Subject, out.Baseline = provider.ID, baseline.String()

	now, err := c.worstOf(ctx, c.Prober, candidate, false)
	if err != nil {
		return err
	}
	last := now[len(now)-1]
	older := candidate.Version == nil || release.Compare(baseline.Version, candidate.Version) < 0
	before, err := c.worstOf(ctx, c.Prober.Beside(last), baseline, older)
	if err != nil {
		return err
	}
	status := statusOf(before[len(before)-1].Seen, last.Seen)
	if status.Status == report.Passing && last.Seen.Replay != nil && !last.Seen.Ended && provider.Pinned != nil {
		recorded, err := c.worstOf(ctx, c.Prober.Beside(last), provider.At(provider.Pinned), false)
		if err != nil {
			return err
		}
		status = statusOfStopped(status, recorded[len(recorded)-1].Seen, last.Seen)
	}
	out.Status, out.Reason = status.Status, status.reason
	if len(status.symptoms) > 0 {
		out.Failure = investigate.Publishable(c.Journal, symptom.Summary(status.symptoms))
		out.Changes = investigate.PublishableChanges(c.Journal, symptom.ChangesOf(status.symptoms))
	}
	if status.Status != report.Regressed {
		return nil
	}
	return c.bisect(ctx, provider, baseline, now, status.symptoms, out)
}

// worstOf runs a build until it fails, or --repeat is used up.
func (c openCase) worstOf(
	ctx context.Context, prober probe.Prober, build trial.Build, older bool,
) ([]probe.Run, error) {
	request, err := investigate.RequestFor(c.Setting, build)
	if err != nil {
		return nil, err
	}
	request.ReadChanges, request.Older = true, older
	failed := func(seen symptom.Observation) bool { return len(seen.Failures) > 0 }
	return prober.Until(ctx, request, c.Spec.Flags.Repeat, failed)
}

// bisect searches the releases for the symptoms that the candidate's runs have and the baseline lacks.
func (c openCase) bisect(ctx context.Context, provider subject.Subject, baseline trial.Build, runs []probe.Run,
	worse []symptom.Symptom, out *report.Case,
) error {
	last := runs[len(runs)-1]
	start := last.Builds.Of(provider.Product).Version
	if start == nil { // a local build: has any release got the regression yet?
		var err error
		if start, err = provider.Newest(ctx, subject.Bounds{}.Offers); start == nil || start.Equal(baseline.Version) {
			return err
		}
		if runs, err = c.worstOf(ctx, c.Prober.Beside(last), provider.At(start), false); err != nil {
			return err
		}
		if symptom.Seek(last.Seen, worse[0])[0].Judge(runs[len(runs)-1].Seen).Is != bisect.Bad {
			out.Reason += fmt.Sprintf(" (the newest release, %s, does not have this)", start)
			return nil
		}
	}

	flags := c.Spec.Flags
	if worse[0].Kind == failure.Diff {
		flags = flags.OfPlan(investigate.FailOnFor(symptom.ChangesOf(worse)))
	}
	flags.Provider, flags.Bad, flags.Good = provider.Name, start.String(), baseline.String()
	sp, err := spec.New(flags)
	if err != nil || len(sp.Rule.Pick(runs[len(runs)-1].Seen)) == 0 {
		return err
	}
	s := c.Asking(sp)
	s.About.Args = flags.RunArgs()
	out.Bisect, err = investigate.RunIn(ctx, s, c.lab, c.cache, runs)
	return err
}
