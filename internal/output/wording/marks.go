package wording

import (
	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// goodSoFar is how a good release is shown if it was stopped before its end.
const goodSoFar bisect.Verdict = "good so far"

// Shown is the verdict whose mark a run gets. It is the run's own, unless that is good and the run was stopped.
func Shown(v trial.Verdict) bisect.Verdict {
	if v.Is == bisect.Good && (v.Cause == trial.AtFence || v.Cause == trial.EndOfRecording) {
		return goodSoFar
	}
	return v.Is
}

// Mark returns the mark of a verdict that Shown gave; "" is a release that was not run.
func Mark(verdict bisect.Verdict) layout.Mark {
	switch verdict {
	case bisect.Good:
		return layout.Passed
	case goodSoFar:
		return layout.PassedSoFar
	case bisect.Bad:
		return layout.Failed
	case bisect.Different:
		return layout.FailedOtherwise
	case bisect.Untestable:
		return layout.Undecided
	}
	return layout.Untried
}

func markOf(p report.Probe) layout.Mark {
	return Mark(Shown(trial.Verdict{Is: p.Verdict, Cause: p.Cause}))
}

func markOfStatus(s report.Status) layout.Mark {
	switch s {
	case report.Passing, report.Fixed, report.Clean:
		return layout.Passed
	case report.Regressed:
		return layout.Failed
	case report.StillFailing:
		return layout.FailedOtherwise
	}
	return layout.Undecided
}

// Strip returns the marks of releases, oldest first.
func Strip(releases []string, mark func(version string) layout.Mark) (strip layout.Strip) {
	for _, version := range releases {
		strip.First = releases[0]
		strip.Last = version
		strip.Marks = append(strip.Marks, mark(version))
	}
	return strip
}
