package wording

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

const fenceCaveat = "Verdicts were reached behind the fence, which lets no change out. A release that works " +
	"there only shows no failure before its first refused call; what follows that was not tested."

const replayCaveat = "Verdicts were reached on a recording, with no API. " +
	"A fix that sends another request than the recorded one was not checked against the API."

// fenced reports whether the fence, and not a recording, limits the verdicts.
func (r result) fenced() bool {
	return !r.Replayed && (r.Fenced || slices.ContainsFunc(r.Probes, func(p report.Probe) bool { return p.Fenced }))
}

// caveats lists what limits the answer.
func (r result) caveats() []string {
	switch {
	case r.Replayed:
		return r.caveatsWith(replayCaveat)
	case r.fenced():
		return r.caveatsWith(fenceCaveat)
	}
	return r.caveatsWith()
}

// caveatsWith lists the caveats of this finding alone, and among them some that hold for the whole run.
func (r result) caveatsWith(general ...string) (all []string) {
	if r.HasRange() {
		var inside []report.Probe
		from := r.index(*r.Introduced)
		to := r.index(*r.LastBad)
		if 0 <= from && from < to {
			inside = r.Probes[from:to]
		}
		if versions := having(inside, bisect.Untestable); len(versions) > 0 {
			all = append(all, "Inside the range, "+list(versions)+" could not be tested.")
		}
		if versions := having(inside, bisect.Different); len(versions) > 0 {
			all = append(all, "Inside the range, "+list(versions)+" failed in another way.")
		}
	}
	all = append(all, general...)
	all = append(all, r.differenceCaveats()...)
	for _, end := range []*string{r.LastGood, r.Fixed} {
		if p := r.probe(value(end)); end != nil && markOf(p) == layout.PassedSoFar {
			all = append(all, inert.Line(p.Version+" was stopped: "+p.Reason, 2*maxReason)+".")
		}
	}
	if in := r.Intermittent; in != nil {
		kind := "is intermittent"
		if in.DataRace {
			kind = "is a data race"
		}
		all = append(all, fmt.Sprintf("The %s %s: it showed in %d of %s (%s) on the releases that have it. "+
			"A release had to pass %s to count as working; the chance that a bad one does so is %s.",
			r.terms().noun, kind, in.Failures, words.Count(in.Runs, "run"), percent(in.Rate),
			words.Count(in.Repeats, "run"), percent(in.FalseGood)))
	}
	return append(all, r.Notes...)
}

// next lists what to try next.
func (r result) next() []string {
	if r.WorldChanged && r.Unfinished() {
		return append(slices.Clone(r.Next),
			"Run it again once the infrastructure is steady. If the failure is only rare, add --repeat 50.")
	}
	if r.Unfinished() && len(r.Probes) > 0 && r.LeftBehind == "" && !r.InCheck {
		return append(slices.Clone(r.Next),
			"Run the same command with --resume to go on without repeating finished probes.")
	}
	if missed := r.unfetched(); len(missed) > 0 && !r.InCheck {
		return append([]string{list(missed) + " could not be fetched, and may change the range and the pin. " +
			"Once the source is back, run the same command with --resume."}, r.Next...)
	}
	return r.Next
}

// unfetched lists the releases that a search wanted while their source was out of reach.
func (r result) unfetched() (releases []string) {
	for _, f := range r.Findings() {
		for _, p := range f.Probes {
			name := p.Version
			if f.Subject != r.Subject {
				name = subjectName(f.Subject) + " " + name
			}
			if notFetched(p) && !slices.Contains(releases, name) {
				releases = append(releases, name)
			}
		}
	}
	return releases
}

// coverage says how much of the history was run, if there was a search.
func (r result) coverage() string {
	ran := 0
	all := len(r.Releases)
	whose := ""
	for _, p := range r.Probes {
		if p.Ran() {
			ran++
		}
	}
	if slices.ContainsFunc(r.Also, func(also *report.Report) bool { return also.Subject != r.Subject }) {
		whose = " of " + r.name()
	}
	releases := words.Count(all, "release") + whose
	switch {
	case ran == 0 || all == 0 || !r.HasRange() && r.Outcome != report.Everywhere && !r.RestsOnOtherReplies():
		return ""
	case r.Exhaustive && ran == all:
		return fmt.Sprintf("Ran every release%s in the search (%d) in %s.", whose, all, duration(r.Seconds))
	case r.Exhaustive:
		return fmt.Sprintf("Ran %d of %s in %s. The rest have no build that runs here.", ran, releases,
			duration(r.Seconds))
	case r.InCheck && !r.Unfinished():
		return fmt.Sprintf("Ran %d of %s in %s. Those between two equal verdicts are assumed to agree.",
			ran, releases, duration(r.Seconds))
	case r.Unfinished() || len(r.unfetched()) > 0:
		return fmt.Sprintf("Ran %d of %s in %s.", ran, releases, duration(r.Seconds))
	}
	return fmt.Sprintf("Ran %d of %s in %s. "+
		"Those between two equal verdicts are assumed to agree; --all runs them all.",
		ran, releases, duration(r.Seconds))
}

func percent(share float64) string {
	switch {
	case share < 0.001:
		return "under 0.1%"
	case share < 0.1:
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func duration(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
