package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A statement is a sentence that may end in a quotation and have a link. Each
// format makes all three inert in its own way.
type statement struct{ text, quote, url, urlText string }

func say(format string, args ...any) statement { return statement{text: fmt.Sprintf(format, args...)} }

// quoting ends the sentence with foreign text, or with a full stop if there is none.
func (s statement) quoting(quote string) statement {
	s.quote = oneLine(quote, maxReason)
	if s.quote == "" {
		s.text = strings.TrimSuffix(s.text, ", which reports") + "."
	} else {
		s.text += ":"
	}
	return s
}

// ends says where the failure begins and ends, claiming no more than the verdicts show.
func (r *Report) ends() []statement {
	if r.Outcome == Everywhere {
		return r.mayWork()
	}
	if !r.hasRange() {
		return nil
	}
	return slices.Concat(r.olderEnd(), r.IntroducedCommit.describe("Introduced"),
		r.newerEnd(), r.FixedCommit.describe(r.fixVerb()), r.elsewhere())
}

// mayWork names the releases of which nothing shows that they have the failure.
func (r *Report) mayWork() (all []statement) {
	if versions := having(r.Probes, bisect.Untestable); len(versions) > 0 {
		all = append(all, say("%s could not be tested, and so may work.", list(versions)))
	}
	if versions := having(r.Probes, bisect.Different); len(versions) > 0 {
		all = append(all, say("%s failed in another way, and so may be free of this %s.",
			list(versions), r.terms().noun))
	}
	return all
}

func (r *Report) olderEnd() []statement {
	first := *r.Introduced
	older := r.olderThan(*r.Introduced)
	already := "Already " + r.terms().does + " in " + first
	var s statement
	switch before := value(r.Before); {
	case before == string(bisect.Good) && r.LastGood != nil:
		return []statement{say("Introduced in %s (%s %s).", first, *r.LastGood, r.works(*r.LastGood))}
	case before == None:
		s = say("%s, the oldest release available.", already)
	case before == Bounded:
		s = say("%s, the oldest release searched; older ones were left out.", already)
	case before == string(bisect.Different) && len(older) > 0:
		p := older[len(older)-1]
		s = say("%s; %s fails in another way", already, p.Version).quoting(p.Reason)
	case before == string(bisect.Untestable) && len(older) > 0:
		p := older[len(older)-1]
		if len(having(older, bisect.Untestable)) == len(older) && !slices.ContainsFunc(older, notFetched) {
			already += ", the oldest release that " + ability(p.Cause)
		}
		s = say("%s; %s could not be tested", already, p.Version).quoting(p.Reason)
	default:
		s = say("%s; where it begins is not known yet.", already)
	}
	if r.LastGood != nil {
		return []statement{s, say("The nearest older release known %s is %s.", r.toWork(*r.LastGood), *r.LastGood)}
	}
	return []statement{s}
}

// notFetched reports whether a release was left untested through no fault of its own.
func notFetched(p Probe) bool { return p.Cause == trial.NotFetched }

// ability names what an untestable release lacks.
func ability(cause trial.Cause) string {
	if cause == trial.Rejected {
		return "accepts this configuration"
	}
	return "gets far enough to tell"
}

func (r *Report) newerEnd() []statement {
	last := *r.LastBad
	newer := r.newerThan(*r.LastBad)
	does := r.terms().does
	var s statement
	switch after := value(r.After); {
	case after == string(bisect.Good) && r.Fixed != nil:
		return []statement{say("Fixed in %s (%s still %s).", *r.Fixed, last, does)}
	case r.MajorChange:
		s = say("A major version may change behaviour on purpose, so read its upgrade guide before you report this.")
		s.url = r.upgradeGuide()
		s.urlText = "documentation"
		return []statement{s}
	case after == None && last == *r.Introduced:
		return []statement{say("That is the newest release, so there is no fix yet.")}
	case after == None:
		return []statement{say("Not fixed as of %s, the newest release.", last)}
	case after == Bounded:
		return []statement{say("Still %s in %s, the newest release searched; newer ones were left out.", does, last)}
	case after == string(bisect.Different) && len(newer) > 0:
		p := newer[0]
		change := "Fails in another way"
		if r.Failure != nil && r.Failure.Kind == failure.Crash && p.Cause != trial.Crashed {
			change = "Stops crashing"
		}
		s = say("%s in %s, which reports", change, p.Version).quoting(p.Reason)
	case after == string(bisect.Untestable) && len(newer) > 0:
		s = say("Still %s in %s; %s could not be tested", does, last, newer[0].Version).quoting(newer[0].Reason)
	default:
		s = say("Still %s in %s; where it ends is not known yet.", does, last)
	}
	if r.Fixed != nil {
		return []statement{s, say("The nearest newer release known %s is %s.", r.toWork(*r.Fixed), *r.Fixed)}
	}
	return []statement{s}
}

// elsewhere says what the releases away from the two ends add to the answer.
func (r *Report) elsewhere() (all []statement) {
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
				say("%s failed in other ways, such as", list(versions)).quoting(r.probe(versions[0]).Reason))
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
		all = append(all, say("The newest release, %s, was not run", p.Version).quoting(p.Reason))
	case p.Verdict == newer[0].Verdict && p.Reason == newer[0].Reason:
		all = append(all, say("The newest release tried, %s, reports the same as %s.", p.Version, newer[0].Version))
	case p.Verdict == bisect.Different:
		all = append(all, say("The newest release tried, %s, fails in another way", p.Version).quoting(p.Reason))
	case p.Verdict == bisect.Untestable:
		all = append(all, say("The newest release tried, %s, could not be tested", p.Version).quoting(p.Reason))
	}
	return all
}

// fixVerb avoids calling a commit a fix when it leaves another failure behind.
func (r *Report) fixVerb() string {
	if value(r.After) == string(bisect.Different) && r.FixedCommit != nil && r.FixedCommit.Branch == "" {
		return "Ended"
	}
	return "Fixed"
}

func (c *Commit) describe(verb string) []statement {
	if c == nil {
		return nil
	}
	short := func(c Commit) string { return c.Hash[:min(len(c.Hash), 10)] }
	s := say("%s by commit %s", verb, short(*c))
	if c.Branch != "" {
		s = say("%s on %s in %s, not yet released", verb, c.Branch, short(*c))
	} else if len(c.Candidates) > 0 {
		s = say("%s at or before commit %s", verb, short(*c))
	}
	s.url = c.URL
	s.urlText = "commit"
	all := []statement{s.quoting(c.Subject)}
	var hashes []string
	for _, candidate := range c.Candidates {
		hashes = append(hashes, short(candidate))
	}
	if len(hashes) > 0 {
		all = append(all, say("It may instead be an earlier commit that could not be tested: %s.", list(hashes)))
	}
	return all
}

// list joins the first few items, and counts the rest.
func list(items []string) string {
	const shown = 5
	n := len(items)
	switch {
	case n > shown+1:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), n-shown)
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}
