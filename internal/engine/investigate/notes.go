package investigate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// notes are the caveats of one finding, not yet masked.
func (f finding) notes() []string {
	if f.worldChanged {
		return nil
	}
	switch isFound := f.outcome == report.Found; {
	case f.lead().history.setting.rangesOnly && isFound:
		return slices.Concat(f.companionNotes(), f.gapNotes())
	case f.lead().history.setting.rangesOnly:
		return f.companionNotes()
	case isFound:
		return slices.Concat(f.pinNotes(), f.companionNotes(), f.boundNotes(), f.endNotes())
	}
	return slices.Concat(f.companionNotes(), f.boundNotes())
}

// companionNotes name the other crashes and errors with the same range.
func (f finding) companionNotes() (notes []string) {
	const shown = 3
	others := slices.DeleteFunc(f.symptoms()[1:], func(s symptom.Symptom) bool { return s.Kind == failure.Diff })
	for _, s := range others[:min(len(others), shown)] {
		notes = append(notes,
			fmt.Sprintf("The same releases also fail with (%s): %s", words.List(s.Addresses), s.Message))
	}
	if more := len(others) - shown; more > 0 {
		notes = append(notes, fmt.Sprintf("They share %s, which the logs show.", words.Count(more, "more error")))
	}
	return notes
}

func (f finding) boundNotes() (notes []string) {
	q := f.lead()
	if f.outcome == report.Everywhere && q.history.Bounded() {
		notes = append(notes, "--versions or --good left releases out, and one of those may work.")
	}
	if good := q.history.Good; good >= 0 && q.history.setting.Spec.Bounds.Good != nil {
		if verdict := q.search.Known()[good]; verdict != "" && verdict != bisect.Good {
			notes = append(notes, fmt.Sprintf("--good %s does not work: it is %s.", q.history.Name(good), verdict))
		}
	}
	return notes
}

// pinNotes say what is wrong with the release that the pin selects, and why that is not the fix.
func (f finding) pinNotes() (notes []string) {
	if f.pin == nil {
		return nil
	}
	c := f.lead().history
	with := "With the pin (" + c.Name(f.pin.Selects) + "), "
	if harm := cmp.Or(f.onPin.Applied, f.onPin.Plan).Destructive(); len(harm) > 0 && !c.setting.Spec.Command.Destroy {
		notes = append(notes, with+"read the plan before you apply it: "+symptom.Describe(harm)+".")
	} else if t := f.lead().search.Evidence().Tallies[c.keys[f.pin.Selects]]; t.Cause == trial.OtherChanges {
		notes = append(notes, with+"the plan is "+t.Reason+".")
	}
	if plan := f.onPin.Plan; plan != nil && plan.Unreadable != "" {
		notes = append(notes, with+"it is not known what the plan destroys or replaces: "+plan.Unreadable+".")
	}
	if types := f.onPin.UnreadableIdentities; len(types) > 0 {
		notes = append(notes, with+"Terraform cannot decode the identities that the state holds for "+words.List(types)+
			". They were left out of the sandbox's state, and would have to be removed from yours.")
	}
	for _, s := range f.onPin.Failures[:min(len(f.onPin.Failures), maxFindings)] {
		notes = append(notes, with+"the run still fails: "+s.Message)
	}
	for _, i := range slices.Sorted(maps.Keys(c.failedApplies)) {
		if i != f.pin.Selects {
			notes = append(notes, fmt.Sprintf("The apply fails on %s, which --bad %[1]s would search for: %s",
				c.Name(i), c.failedApplies[i]))
		}
	}
	if c.onlyPlans() {
		notes = append(notes, onlyPlansNote(c.Name(f.pin.Selects), c.setting.Spec.Command, f.onPin))
	}
	switch fixed := f.newer.Good; {
	case fixed <= f.pin.Selects:
	case c.moduleAgainst(fixed) != "":
		notes = append(notes, fmt.Sprintf("%s does not allow the fix, %s, so the pin goes back to %s instead. "+
			"To use the fix, raise or replace that module.",
			c.moduleAgainst(fixed), c.Name(fixed), c.Name(f.pin.Selects)))
	case c.Major(fixed) >= c.majorCap():
		notes = append(notes, fmt.Sprintf("The fix, %s, is in a major version that your constraints exclude, "+
			"so the pin goes back to %s instead.", c.Name(fixed), c.Name(f.pin.Selects)))
	}
	return notes
}

// onlyPlansNote says what is known of the pin's apply, where the search ran only plans.
func onlyPlansNote(pin string, asked trial.Command, onPin symptom.Observation) string {
	const lead = "The failure is in the plan, so a release counts as working if its plan does. "
	switch {
	case !asked.Harmless():
		return lead + "No apply was tried, not even with the pin (" + pin + ")."
	case onPin.Phase == trial.Planning && onPin.Ended:
		return lead + "The pin (" + pin + ") was to be applied too, and its plan has no changes."
	case onPin.Phase == trial.Planning:
		return lead + "The pin (" + pin + ") was to be applied too, and its plan did not finish."
	case len(onPin.Failures) > 0 && onPin.Inconclusive == nil:
		return lead + "The pin (" + pin + ") went on to the apply, and there it fails."
	}
	return lead + "The pin (" + pin + ") went on to the apply: " + onPin.Verdict().Reason + "."
}

// endNotes say what limits the two ends of the range.
func (f finding) endNotes() (notes []string) {
	q := f.lead()
	c := q.history
	tallies := q.search.Evidence().Tallies
	for _, good := range []int{f.older.Good, f.newer.Good} {
		if good < 0 || f.pin != nil && good == f.pin.Selects {
			continue
		}
		if t := tallies[c.keys[good]]; t.Cause == trial.OtherErrors || t.Cause == trial.OtherChanges {
			notes = append(notes, fmt.Sprintf("%s is %s", c.Name(good), t.Reason))
		}
	}
	notes = append(notes, f.gapNotes()...)
	if q.Kind == failure.Diff && f.older.Good < 0 && f.newer.Good < 0 {
		causes := "an edit to the configuration, from drift"
		if c.setting.Spec.Command.Replan {
			causes = "a value that differs in every plan, such as timestamp(), from the API"
		}
		notes = append(notes, "No release that could be tested is free of this change, "+
			"so it may come from "+causes+" or from another provider.")
	}
	return notes
}

// gapNotes say where a mirror may lack the release at an end of the range.
func (f finding) gapNotes() (notes []string) {
	c := f.lead().history
	for _, older := range []int{f.older.Bad - 1, f.newer.Bad} {
		if older >= 0 && c.MayLackAfter(older) {
			notes = append(notes, fmt.Sprintf("The mirror has nothing between %s and %s. "+
				"If there were releases between them, the boundary may lie at one of those.",
				c.Name(older), c.Name(older+1)))
		}
	}
	return notes
}

func notSearchedNote(symptoms int) string {
	return fmt.Sprintf("The start release shows %s, which a report has no room for. "+
		"Pick one with --match, --provider or --target.", words.Count(symptoms, "more symptom"))
}

// noRange describes a search that found no release free of the failure.
func (q *symptomSearch) noRange(probes []report.Probe) noRange {
	c := q.history
	set := q.history.setting.Subjects
	s := noRange{bounded: c.Bounded(), core: !c.Subject.IsCLI()}
	s.rejected = q.Obstacle == trial.Rejected && !q.forced
	for _, p := range probes {
		s.causes = append(s.causes, p.Cause)
	}
	for _, p := range set.Providers {
		if p.Product != c.Subject.Product {
			s.others = append(s.others, p.Name)
		}
	}
	return s
}
