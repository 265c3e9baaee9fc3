package wording

import (
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// ends says where the failure begins and ends, claiming no more than the verdicts show.
func (r result) ends() []layout.Line {
	if r.Outcome == report.Everywhere || r.RestsOnOtherReplies() && !r.HasRange() {
		return append(r.requestLines(), r.mayWork()...)
	}
	if !r.HasRange() {
		return nil
	}
	return slices.Concat(r.requestLines(), r.olderEnd(), commitLines("Introduced", r.IntroducedCommit),
		r.newerEnd(), commitLines(r.fixVerb(), r.FixedCommit), r.elsewhere())
}

// mayWork names the releases of which nothing shows that they have the failure.
func (r result) mayWork() (all []layout.Line) {
	if versions := having(r.Probes, bisect.Untestable); len(versions) > 0 {
		all = append(all, say("%s could not be tested, and so may work.", list(versions)))
	}
	if versions := having(r.Probes, bisect.Different); len(versions) > 0 {
		all = append(all, say("%s failed in another way, and so may be free of this %s.",
			list(versions), r.terms().noun))
	}
	return all
}

func (r result) olderEnd() []layout.Line {
	first := *r.Introduced
	older := r.olderThan(*r.Introduced)
	already := "Already " + r.terms().does + " in " + first
	var s layout.Line
	switch before := value(r.Before); {
	case before == string(bisect.Good) && r.LastGood != nil:
		return []layout.Line{say("Introduced in %s (%s %s).", first, *r.LastGood, r.works(*r.LastGood))}
	case before == report.None:
		s = say("%s, the oldest release available.", already)
	case before == report.Bounded:
		s = say("%s, the oldest release searched; older ones were left out.", already)
	case before == string(bisect.Different) && len(older) > 0:
		p := older[len(older)-1]
		s = quoting(p.Reason, "%s; %s fails in another way", already, p.Version)
	case before == string(bisect.Untestable) && len(older) > 0:
		p := older[len(older)-1]
		if len(having(older, bisect.Untestable)) == len(older) && !slices.ContainsFunc(older, notFetched) {
			already += ", the oldest release that " + ability(p.Cause)
		}
		s = quoting(p.Reason, "%s; %s could not be tested", already, p.Version)
	default:
		s = say("%s; where it begins is not known yet.", already)
	}
	if r.LastGood != nil {
		return []layout.Line{s, say("The nearest older release known %s is %s.", r.toWork(*r.LastGood), *r.LastGood)}
	}
	return []layout.Line{s}
}

// notFetched reports whether a release was left untested through no fault of its own.
func notFetched(p report.Probe) bool { return p.Cause == trial.NotFetched }

// ability names what an untestable release lacks.
func ability(cause trial.Cause) string {
	if cause == trial.Rejected {
		return "accepts this configuration"
	}
	return "gets far enough to tell"
}

func (r result) newerEnd() []layout.Line {
	last := *r.LastBad
	newer := r.newerThan(*r.LastBad)
	does := r.terms().does
	var s layout.Line
	switch after := value(r.After); {
	case after == string(bisect.Good) && r.Fixed != nil:
		return []layout.Line{say("Fixed in %s (%s still %s).", *r.Fixed, last, does)}
	case r.MajorChange:
		s = say("A major version may change behaviour on purpose, so read its upgrade guide before you report this.")
		return []layout.Line{append(s, layout.Citation("documentation", r.upgradeGuide()))}
	case after == report.None && last == *r.Introduced:
		return []layout.Line{say("That is the newest release, so there is no fix yet.")}
	case after == report.None:
		return []layout.Line{say("Not fixed as of %s, the newest release.", last)}
	case after == report.Bounded:
		return []layout.Line{say("Still %s in %s, the newest release searched; newer ones were left out.", does, last)}
	case after == string(bisect.Different) && len(newer) > 0:
		p := newer[0]
		change := "Fails in another way"
		if r.Failure != nil && r.Failure.Kind == failure.Crash && p.Cause != trial.Crashed {
			change = "Stops crashing"
		}
		s = say("%s in %s.", change, p.Version)
		if p.Reason != "" {
			s = quoting(p.Reason, "%s in %s, which reports", change, p.Version)
		}
	case after == string(bisect.Untestable) && len(newer) > 0:
		s = quoting(newer[0].Reason, "Still %s in %s; %s could not be tested", does, last, newer[0].Version)
	default:
		s = say("Still %s in %s; where it ends is not known yet.", does, last)
	}
	if r.Fixed != nil {
		return []layout.Line{s, say("The nearest newer release known %s is %s.", r.toWork(*r.Fixed), *r.Fixed)}
	}
	return []layout.Line{s}
}

// elsewhere says what the releases away from the two ends add to the answer.
func (r result) elsewhere() (all []layout.Line) {
	w := r.terms()
	newer := r.newerThan(*r.LastBad)
	if earlier := having(r.olderThan(*r.Introduced), bisect.Bad); len(earlier) > 0 {
		all = append(all, say("Also %s earlier, in %s.", w.does, list(earlier)))
	}
	if again := having(newer, bisect.Bad); len(again) > 0 {
		all = append(all, say("The %s is back in %s.", w.noun, list(again)))
	}
	if older := r.olderThan(*r.Introduced); r.Exhaustive {
		// The releases beside the range and the newest have sentences of their own.
		away := slices.Concat(older[:max(0, len(older)-1)],
			newer[min(1, len(newer)):max(min(1, len(newer)), len(newer)-1)])
		if versions := having(away, bisect.Different); len(versions) > 0 {
			all = append(all,
				quoting(r.probe(versions[0]).Reason, "%s failed in other ways, such as", list(versions)))
		}
	}
	if len(newer) < 2 {
		return all
	}
	switch p := newer[len(newer)-1]; {
	case p.Version == value(r.Fixed):
	case p.Verdict == bisect.Good:
		all = append(all, say("The newest release tried, %s, %s.", p.Version, r.works(p.Version)))
	case !p.Ran():
		all = append(all, quoting(p.Reason, "The newest release, %s, was not run", p.Version))
	case p.Verdict == newer[0].Verdict && p.Reason == newer[0].Reason:
		all = append(all, say("The newest release tried, %s, reports the same as %s.", p.Version, newer[0].Version))
	case p.Verdict == bisect.Different:
		all = append(all, quoting(p.Reason, "The newest release tried, %s, fails in another way", p.Version))
	case p.Verdict == bisect.Untestable:
		all = append(all, quoting(p.Reason, "The newest release tried, %s, could not be tested", p.Version))
	}
	return all
}

// fixVerb avoids calling a commit a fix when it leaves another failure behind.
func (r result) fixVerb() string {
	if value(r.After) == string(bisect.Different) && r.FixedCommit != nil && r.FixedCommit.Branch == "" {
		return "Ended"
	}
	return "Fixed"
}

func commitLines(verb string, c *report.Commit) []layout.Line {
	if c == nil {
		return nil
	}
	hash := func(c report.Commit) string { return c.Hash[:min(len(c.Hash), 10)] }
	s := quoting(c.Subject, "%s by commit %s", verb, hash(*c))
	if c.Branch != "" {
		s = quoting(c.Subject, "%s on %s in %s, not yet released", verb, c.Branch, hash(*c))
	} else if len(c.Candidates) > 0 {
		s = quoting(c.Subject, "%s at or before commit %s", verb, hash(*c))
	}
	all := []layout.Line{append(s, layout.Citation("commit", c.URL))}
	var hashes []string
	for _, candidate := range c.Candidates {
		hashes = append(hashes, hash(candidate))
	}
	if len(hashes) > 0 {
		all = append(all, say("It may instead be an earlier commit that could not be tested: %s.", list(hashes)))
	}
	return all
}
