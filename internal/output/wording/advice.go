package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// advice is what to do about an upgrade. There is none for one that is under way and clean.
func (u upgrade) advice() (all []layout.Line) {
	if u.Interrupted {
		return nil
	}
	if u.OwnFailure != nil {
		all = append(all, placed("Correct the branch's own edit", u.OwnFailure))
	}
	var kept []string
	for _, d := range u.dependencies() {
		staysAsItIs := d.Recommended != nil && len(u.placesOf(d)) == 0 && *d.Recommended == u.present(d)
		switch {
		case staysAsItIs:
			kept = append(kept, subjectName(d.Subject)+" "+*d.Recommended)
		case d.Recommended != nil:
			all = append(all, u.use(d))
		case d.Status == report.Regressed && u.UnderWay:
			all = append(all, say("No release of %s runs this code with nothing new. "+
				"Change the code until the findings are gone, or accept them.", subjectName(d.Subject)))
		}
	}
	if len(all) == 0 && u.UnderWay || len(all)+len(kept) == 0 {
		return nil
	}
	if len(kept) > 0 {
		all = append(all, say("Keep %s.", list(kept)))
	}
	all = append(all, u.afterEditing()...)
	recommends := slices.ContainsFunc(u.Upgrades, func(d report.Dependency) bool { return d.Recommended != nil })
	if u.Verified {
		all = append(all, say("Those versions were planned together, and showed nothing new."))
	} else if recommends {
		all = append(all, say("Those versions were not shown to work together."))
	}
	return all
}

// present returns the version that the work tree has.
func (u upgrade) present(d report.Dependency) string {
	if u.UnderWay {
		return d.To
	}
	return d.From
}

func (u upgrade) placesOf(d report.Dependency) (places []string) {
	for _, call := range u.callsOf(d) {
		for _, edit := range call.Edits {
			places = append(places, strings.TrimSpace(fmt.Sprintf("%s %s:%d", edit.Module, edit.File, edit.Line)))
		}
	}
	return places
}

// allowsAlready reports whether every constraint admits the recommended version. Then the lock file may be all to edit.
func (u upgrade) allowsAlready(d report.Dependency) bool {
	return !slices.ContainsFunc(u.callsOf(d), func(call report.Dependency) bool {
		return slices.ContainsFunc(call.Edits, func(edit report.PinFile) bool { return edit.Excludes })
	})
}

func (u upgrade) use(d report.Dependency) layout.Line {
	name := subjectName(d.Subject)
	places := u.placesOf(d)
	switch {
	case len(places) == 0 || canWrite(u.Write) && u.allowsAlready(d):
		return say("Use %s %s.", name, *d.Recommended)
	case !isRelease(*d.Recommended):
		return quoting(*d.Recommended, "Put %s back, in %s, to", name, list(places))
	case canWrite(u.Write):
		return say("Use %s %s, in %s.", name, cmp.Or(d.Tag, *d.Recommended), list(places))
	}
	return quoting(cmp.Or(d.Tag, *d.Recommended), "Use %s %s: edit %s to say exactly", name, *d.Recommended, list(places))
}

// afterEditing says how to install the edited versions, and no others.
func (u upgrade) afterEditing() []layout.Line {
	edited := slices.DeleteFunc(slices.Clone(u.Upgrades), func(d report.Dependency) bool { return len(d.Edits) == 0 })
	var providers []string
	for _, d := range edited {
		if report.KindOf(d.Subject) == report.Provider {
			providers = append(providers, subjectName(d.Subject))
		}
	}
	switch {
	case canWrite(u.Write):
	case len(providers) > 0:
		return []layout.Line{say("Then take %s out of the lock file, and run init without -upgrade.", list(providers))}
	case len(edited) > 0:
		return []layout.Line{say("Then run init without -upgrade.")}
	}
	return nil
}

// migration has a line for each step. Of those that one release asks for, the last says what they unlock.
func (u upgrade) migration() (all []layout.Line) {
	const shown = 12
	for i, step := range u.Migration[:min(len(u.Migration), shown)] {
		item := placed(fmt.Sprintf("For %s %s", subjectName(step.Subject), step.MetAt), step.Failure)
		isLast := i+1 == len(u.Migration) || u.Migration[i+1].MetAt != step.MetAt ||
			u.Migration[i+1].Subject != step.Subject
		if isLast && step.Unlocks != "" {
			item = append(item, layout.Words("That unlocks "+step.Unlocks+"."))
		}
		all = append(all, item)
	}
	if more := len(u.Migration) - shown; more > 0 {
		all = append(all, say("And %s, which `--format json` lists.", words.Count(more, "more edit")))
	}
	return all
}

// placed ends a sentence with where an error is, the code there and its message.
func placed(lead string, f *failure.Failure) layout.Line {
	message := layout.Quote(inert.Line(f.Message, maxReason))
	if len(f.Locations) == 0 {
		return append(line(lead+":"), message)
	}
	var places []string
	for _, at := range f.Locations {
		places = append(places, fmt.Sprintf("%s:%d", at.File, at.Line))
	}
	code := layout.Quote(inert.Line(strings.TrimSpace(f.Locations[0].Code), maxValue))
	return append(say("%s, at %s,", lead, list(places)), code.Then(":"), message)
}
