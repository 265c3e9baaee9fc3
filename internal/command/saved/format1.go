package saved

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// findings1 is format 1, which held one failure, and a verdict on it for each release rather than the runs.
type findings1 struct {
	Subject       string            `json:"subject"` // "" for the CLI
	Start         *version.Version  `json:"start"`
	Want          *failure.Failure  `json:"want"`
	FailedInApply bool              `json:"failed_in_apply"`
	Watched       []string          `json:"watched"`
	StartTook     time.Duration     `json:"start_took"`
	ApplyTook     time.Duration     `json:"apply_took"`
	Tuned         bool              `json:"tuned"`
	Tallies       map[string]tally1 `json:"tallies"`
	Notes         []string          `json:"notes"`
}

type tally1 struct {
	Verdict  bisect.Verdict   `json:"verdict"`
	Reason   string           `json:"reason"`
	Runs     int              `json:"runs"`
	Failures int              `json:"failures"`
	Took     time.Duration    `json:"took"`
	Narrow   bool             `json:"narrow"`
	Diff     *failure.Failure `json:"diff"`
}

// CopiedAsFormat1 reports whether the last run of a directory began in format 1. Its fingerprint then covers
// the files that were copied at the time: all that lie beside the configuration, and none for a script's sake.
func CopiedAsFormat1(c *cache.Cache, dir string) bool {
	_, f, _ := newest(c, func(f findings) bool { return sameFile(f.Folder, dir) })
	return f.Format == 1 || f.Migrated
}

// migrate reads a run of format 1.
func (r *Run) migrate(subjects subject.Set) (Progress, error) {
	var old findings1
	if err := readJSON(r.Run, findingsFile, &old); err != nil {
		return Progress{}, err
	}
	r.head.Migrated = true
	return old.progress(subjects)
}

// progress makes up runs that give the stored verdicts.
func (old findings1) progress(subjects subject.Set) (Progress, error) {
	p := Progress{Notes: old.Notes}
	if old.Want == nil || old.Start == nil {
		return p, nil
	}
	tested, err := subjectNamed(subjects, old.Subject)
	if err != nil {
		return p, err
	}
	builds, err := subjects.Builds(tested.At(old.Start))
	if err != nil {
		return p, err
	}
	if old.recognisable() {
		request := probe.Request{Label: old.Start.String(), Builds: builds, Subject: tested.Product}
		p.Start = &probe.Run{Request: request, Seen: old.failing(old.Want), Took: old.StartTook}
	}
	for _, name := range slices.Sorted(maps.Keys(old.Tallies)) {
		v, err := version.NewVersion(name)
		if err != nil {
			return p, err
		}
		t := old.Tallies[name]
		if !old.recognisable() && (t.Verdict == bisect.Bad || t.Verdict == bisect.Different) {
			continue
		}
		entry := probe.Entry{
			Key: builds.With(tested.At(v)).Key(), Took: t.Took,
			Conditions: search.Conditions{Tuned: old.Tuned && !v.Equal(old.Start), Narrow: t.Narrow},
		}
		for i := range t.Runs {
			entry.Seen = old.seen(t, i < t.Failures)
			p.Entries = append(p.Entries, entry)
			entry.Took = 0
		}
	}
	return p, nil
}

// recognisable reports whether new runs can be held against the stored failure. They cannot if it was only
// a script's exit code, or an error with masked text. The releases that failed then have to run again.
func (old findings1) recognisable() bool {
	masked := strings.Contains(old.Want.Message, "[redacted]") || strings.Contains(old.Want.Message, "~")
	return old.Want.Kind != failure.Script && (old.Want.Kind != failure.Error || !masked)
}

func (old findings1) phase() trial.Phase {
	switch {
	case old.Want.Kind == failure.Script:
		return trial.Scripting
	case old.FailedInApply:
		return trial.Applying
	}
	return trial.Planning
}

func (old findings1) seen(t tally1, failed bool) symptom.Observation {
	switch {
	case t.Diff != nil && (failed || t.Verdict != bisect.Bad):
		return old.failing(t.Diff)
	case failed:
		f := *old.Want
		seen := old.failing(&f)
		for i := range seen.Failures {
			seen.Failures[i].Message = t.Reason
		}
		return seen
	}
	verdict := trial.Verdict{Is: t.Verdict, Cause: causeOfReason(t.Verdict, t.Reason), Reason: t.Reason}
	if t.Verdict == bisect.Bad {
		verdict = trial.Good(trial.Ended, "passed")
	}
	return symptom.Observation{Phase: old.phase(), Inconclusive: &verdict}
}

// failing makes up a run that shows a failure to any rule that format 1 knew.
func (old findings1) failing(f *failure.Failure) symptom.Observation {
	seen := symptom.Observation{Phase: old.phase(), Took: old.ApplyTook}
	if f.Kind == failure.Diff {
		seen.Ended = true
		seen.Plan = &symptom.Plan{}
		action := runner.Update
		if !strings.Contains(old.Want.Message, " will be ") && !strings.Contains(old.Want.Message, "wants to change") {
			action = runner.Replace
		}
		for _, address := range slices.Sorted(slices.Values(f.Addresses)) {
			seen.Plan.Changes = append(seen.Plan.Changes, symptom.Change{Address: address, Action: action})
		}
		return seen
	}
	s := symptom.Of(*f)
	s.MatchesRule = true
	seen.Matches = true
	seen.Failures = []symptom.Symptom{s}
	if old.ApplyTook > 0 { // which was set only behind the fence
		seen.Fence = &symptom.Fence{Started: map[string]bool{}}
		for _, address := range old.Watched {
			seen.Fence.Started[address] = true
		}
	}
	return seen
}

// causeOfReason gives a cause to a verdict from before there were any, as far as a report's words depend on it.
func causeOfReason(verdict bisect.Verdict, reason string) trial.Cause {
	switch {
	case verdict == bisect.Bad:
		return trial.Shown
	case verdict == bisect.Good:
		return trial.Ended
	case verdict == bisect.Different &&
		(strings.Contains(reason, "panic: ") || strings.Contains(reason, "fatal error: ")):
		return trial.Crashed
	case verdict == bisect.Different:
		return trial.Failed
	}
	summary, detail, _ := strings.Cut(reason, ": ")
	s := symptom.Of(*failure.FromErrors([]failure.Diagnostic{{Summary: summary, Detail: detail}}))
	if s.Obstacle == "" {
		return trial.Inconclusive
	}
	return s.Obstacle
}
