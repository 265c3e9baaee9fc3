package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Limits, in bytes, on foreign text in the formats for people. JSON has it whole.
const (
	maxName     = 80
	maxReason   = 300
	maxSentence = 1500
	maxMessage  = 2000
	maxTrace    = 12000
)

// terms are the ways to speak of one kind of failure.
type terms struct{ does, noun string }

func (r *Report) terms() terms {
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

// Finding returns the answer in one line.
func (r *Report) Finding() string { return oneLine(r.finding(), maxSentence) }

func (r *Report) finding() string {
	w := r.terms()
	name := r.name()
	start := strings.TrimSpace(name + " " + r.Start)
	switch r.Outcome {
	case Everywhere:
		return r.everywhere()
	case NotReproduced:
		return r.notReproduced()
	case NotTested:
		return r.notTested()
	case OtherFailure:
		return start + " " + r.symptom() + ", but not in the way that was asked for."
	case Unsearchable:
		return start + " " + r.symptom() + ", but its releases cannot be searched."
	case Interrupted, Stopped:
		if r.WorldChanged {
			return "No release can be blamed, as something else changed during the search. At first, " +
				start + " " + r.symptom() + "."
		}
		ended := "Interrupted"
		if r.Outcome == Stopped {
			ended = "Stopped by a fault"
		}
		if r.Failure == nil {
			return ended + " before any failure was reproduced."
		}
		return ended + " before the search was done. So far: " + start + " " + r.symptom() + "."
	}
	if !r.hasRange() {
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
	case after == None && alone:
		newer = "the newest release"
	case after == None:
		newer = "not fixed as of " + *r.LastBad
	case after == Bounded && alone:
		newer = "the newest release searched"
	case after == Bounded:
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
func (r *Report) everywhere() string {
	switch {
	case !r.Cleared:
		return "No release of " + r.name() + " was seen to work: each that got far enough " + r.symptom() + "."
	case len(having(r.Probes, bisect.Untestable)) > 0:
		return "Each release that runs here " + r.symptom() + ", so " + r.name() + " is probably not at fault."
	}
	return "Every release tested " + r.symptom() + ", so " + r.name() + " is probably not at fault."
}

func (r *Report) notReproduced() string {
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

func (r *Report) notTested() string {
	return "The run did not get far enough to show the failure" + r.withStart() + "."
}

func (r *Report) withStart() string {
	if r.Subject == "" {
		return ""
	}
	return strings.TrimRight(" with "+r.name()+" "+r.Start, " ")
}

// symptom says what a bad release does, as in "crashes during apply".
func (r *Report) symptom() string {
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
	if r.Intermittent != nil && r.Outcome != Everywhere {
		return "sometimes " + does
	}
	return does
}

func (r *Report) name() string { return subjectName(r.Subject) }

func subjectName(subject string) string {
	switch subject {
	case Terraform:
		return "Terraform"
	case OpenTofu:
		return "OpenTofu"
	case "":
		return "The configuration"
	}
	return strings.TrimPrefix(strings.TrimPrefix(subject, "registry.terraform.io/"), "registry.opentofu.org/")
}

func (r *Report) core() bool { return r.Subject == Terraform || r.Subject == OpenTofu }

func (r *Report) module() bool { return strings.HasPrefix(r.Subject, "module.") }

func (r *Report) unfinished() bool { return r.Outcome == Interrupted || r.Outcome == Stopped }

// hasRange reports whether the answer is a run of bad releases, or a part of one.
func (r *Report) hasRange() bool {
	return (r.Outcome == Found || r.unfinished()) && r.Introduced != nil && r.LastBad != nil
}

func (r *Report) index(version string) int {
	return slices.IndexFunc(r.Probes, func(p Probe) bool { return p.Version == version })
}

// probe returns what a release did, or a probe with no verdict.
func (r *Report) probe(version string) Probe {
	if i := r.index(version); i >= 0 {
		return r.Probes[i]
	}
	return Probe{}
}

func (r *Report) olderThan(version string) []Probe { return r.Probes[:max(0, r.index(version))] }

func (r *Report) newerThan(version string) []Probe {
	if i := r.index(version); i >= 0 {
		return r.Probes[i+1:]
	}
	return nil
}

// having returns the versions of the probes with a verdict.
func having(probes []Probe, verdict bisect.Verdict) (versions []string) {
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
