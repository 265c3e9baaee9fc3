package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// terms are the ways to speak of one kind of failure.
type terms struct{ does, noun string }

func (r result) terms() terms {
	if r.Failure != nil {
		switch r.Failure.Kind {
		case failure.Crash:
			return terms{"crashes", "crash"}
		case failure.Error:
			return terms{"fails", "error"}
		case failure.Diff:
			return terms{"plans the change", "change"}
		case failure.Warning:
			return terms{"warns", "warning"}
		case failure.Timeout:
			return terms{"times out", "timeout"}
		case failure.Script:
			return terms{"fails the script", "failure"}
		}
	}
	return terms{"fails", "failure"}
}

func (r result) headline() string {
	w := r.terms()
	name := r.name()
	start := strings.TrimSpace(name + " " + r.Start)
	switch r.Outcome {
	case report.Everywhere:
		return r.everywhere()
	case report.NotReproduced:
		return r.notReproduced()
	case report.NotTested:
		return r.notTested()
	case report.OtherFailure:
		return start + " " + r.symptom() + ", but not in the way that was asked for."
	case report.Unsearchable:
		return start + " " + r.symptom() + ", but its releases cannot be searched."
	case report.Interrupted, report.Stopped:
		if r.WorldChanged {
			return "No release can be blamed, as something else changed during the search. At first, " +
				start + " " + r.symptom() + "."
		}
		ended := "Interrupted"
		if r.Outcome == report.Stopped {
			ended = "Stopped by an error"
		}
		if r.Failure == nil {
			return ended + " before any failure was reproduced."
		}
		return ended + " before the search was done. So far: " + start + " " + r.symptom() + "."
	}
	if !r.HasRange() {
		return start + " " + r.symptom() + "."
	}
	if r.MajorChange {
		return name + " " + r.symptom() + " from " + *r.Introduced +
			" on, a new major version, so this may be intended."
	}
	older := "already in " + *r.Introduced
	if value(r.Before) == string(bisect.Good) {
		older = "introduced in " + *r.Introduced
	} else if r.LastGood != nil {
		older = "introduced after " + *r.LastGood + " and by " + *r.Introduced
	}
	newer := "last seen in " + *r.LastBad
	later := r.newerThan(*r.LastBad)
	alone := *r.LastBad == *r.Introduced
	if alone {
		newer = "and it is not known where it ends"
	}
	switch after := value(r.After); {
	case after == string(bisect.Good) && r.Fixed != nil:
		newer = "fixed in " + *r.Fixed
	case r.Fixed != nil && alone:
		newer = r.againIn(*r.Fixed)
	case r.Fixed != nil:
		newer += ", " + r.againIn(*r.Fixed)
	case after == report.None && alone:
		newer = "the newest release"
	case after == report.None:
		newer = "not fixed as of " + *r.LastBad
	case after == report.Bounded && alone:
		newer = "the newest release searched"
	case after == report.Bounded:
		newer = "still in " + *r.LastBad
	case after == string(bisect.Different) && len(later) > 0:
		newer = "replaced by another failure in " + later[0].Version
	}
	if again := having(later, bisect.Bad); len(again) > 0 {
		newer += ", but " + w.does + " again in " + again[0]
	}
	return name + " " + r.symptom() + ": " + older + ", " + newer + "."
}

// everywhere clears the subject only on evidence, and never speaks for releases that were not tested.
func (r result) everywhere() string {
	switch {
	case len(r.RequestChanges) > 0:
		return r.requestChanged()
	case !r.Cleared:
		return "No release of " + r.name() + " was seen to work: each that got far enough " + r.symptom() + "."
	case len(having(r.Probes, bisect.Untestable)) > 0:
		return "Each release that runs here " + r.symptom() + ", so " + r.name() + " is probably not at fault."
	}
	return "Every release tested " + r.symptom() + ", so " + r.name() + " is probably not at fault."
}

func (r result) notReproduced() string {
	const lead = "The failure did not reproduce"
	p := r.probe(r.Start)
	with := r.withStart()
	switch {
	case len(r.Changes) > 0:
		return "The plan succeeds" + with + ", but wants to " + intent(r.Changes) + "."
	case p.Verdict == bisect.Good && r.Replayed:
		return lead + " from the recording" + with + "."
	case p.Verdict == bisect.Good && (p.Fenced || r.Fenced):
		return lead + " behind the fence" + with + "."
	case p.Verdict == bisect.Good:
		return lead + ": the " + cmp.Or(r.Command, "run") + " succeeds" + with + "."
	case p.Verdict == bisect.Different:
		return lead + ": the " + cmp.Or(r.Command, "run") + " fails in another way" + with + "."
	case p.Verdict == bisect.Untestable:
		return r.notTested()
	}
	return lead + with + "."
}

func (r result) notTested() string {
	if r.RestsOnOtherReplies() {
		return r.repliesDoNotHold()
	}
	if len(r.Withdrawn) > 0 {
		return "The failure did not show" + r.withStart() + ", but a locked release is not available."
	}
	return "The run did not get far enough to show the failure" + r.withStart() + "."
}

func (r result) withStart() string {
	if r.Subject == "" {
		return ""
	}
	return strings.TrimRight(" with "+r.name()+" "+r.Start, " ")
}

// symptom says what a bad release does, as in "crashes during apply".
func (r result) symptom() string {
	does := r.terms().does
	if r.Failure != nil && r.Failure.Kind == failure.Diff {
		does = "plans an unwanted change"
		if r.Command == "apply" {
			does = "still plans a change after apply"
		}
	} else if r.InPlan {
		does += " during plan"
	} else if r.Command != "" && r.Command != "script" {
		does += " during " + r.Command
	}
	if r.Intermittent != nil && r.Outcome != report.Everywhere {
		return "sometimes " + does
	}
	return does
}

func (r result) name() string { return subjectName(r.Subject) }

func subjectName(subject string) string {
	switch subject {
	case report.Terraform:
		return "Terraform"
	case report.OpenTofu:
		return "OpenTofu"
	case "":
		return "The configuration"
	}
	return strings.TrimPrefix(strings.TrimPrefix(subject, "registry.terraform.io/"), "registry.opentofu.org/")
}

func (r result) is(kind report.Kind) bool { return report.KindOf(r.Subject) == kind }

func (r result) index(version string) int {
	return slices.IndexFunc(r.Probes, func(p report.Probe) bool { return p.Version == version })
}

// probe returns what a release did, or a probe with no verdict.
func (r result) probe(version string) report.Probe {
	if i := r.index(version); i >= 0 {
		return r.Probes[i]
	}
	return report.Probe{}
}

func (r result) olderThan(version string) []report.Probe { return r.Probes[:max(0, r.index(version))] }

func (r result) newerThan(version string) []report.Probe {
	if i := r.index(version); i >= 0 {
		return r.Probes[i+1:]
	}
	return nil
}

// having returns the versions of the probes with a verdict.
func having(probes []report.Probe, verdict bisect.Verdict) (versions []string) {
	for _, p := range probes {
		if p.Verdict == verdict {
			versions = append(versions, p.Version)
		}
	}
	return versions
}

func value(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
