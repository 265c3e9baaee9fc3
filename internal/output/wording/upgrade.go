package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

func subjectNames(subjects []string) (names []string) {
	for _, subject := range subjects {
		names = append(names, subjectName(subject))
	}
	return names
}

func (u upgrade) headline() string {
	regressed := subjectNames(u.Having(report.Regressed))
	untestable := subjectNames(u.Having(report.Untestable))
	all := countMoves(u.Upgrades)
	switch {
	case u.Interrupted:
		return "Interrupted before the upgrades were all judged."
	case len(u.Upgrades) == 0:
		return "There is nothing to upgrade."
	case len(regressed) == 2 && len(u.Upgrades[0].With) == 1 && len(u.Upgrades[1].With) == 1:
		return fmt.Sprintf("%s: %s regress only together.", all, list(regressed))
	case len(regressed) > 0 && u.UnderWay:
		return fmt.Sprintf("%s: %s regressed.", all, list(regressed))
	case len(regressed) > 0:
		return fmt.Sprintf("%s cannot go all the way to the newest release.", list(regressed))
	case len(untestable) > 0:
		return fmt.Sprintf("%s: %s could not be judged.", all, list(untestable))
	}
	return all + ", and nothing new in the plan."
}

// countMoves counts the upgrades and the downgrades.
func countMoves(all []report.Dependency) string {
	down := 0
	for _, d := range all {
		if isRelease(d.From) && isRelease(d.To) && semver.Compare("v"+d.To, "v"+d.From) < 0 {
			down++
		}
	}
	switch down {
	case 0:
		return words.Count(len(all), "upgrade")
	case len(all):
		return words.Count(down, "downgrade")
	}
	return words.Count(len(all)-down, "upgrade") + " and " + words.Count(down, "downgrade")
}

// about says why a dependency has its status.
func about(d report.Dependency) (all []layout.Line) {
	if len(d.With) > 0 {
		all = append(all, say("It fails only together with the new version of %s.", list(subjectNames(d.With))))
	}
	if d.Reason != "" {
		all = append(all, line(d.Reason))
	}
	return append(all, lines(d.Notes)...)
}

// advice is the versions to use, and where to write them.
func (u upgrade) advice() (all []layout.Line) {
	for _, d := range u.Upgrades {
		var places []string
		for _, edit := range d.Edits {
			places = append(places, strings.TrimSpace(fmt.Sprintf("%s %s:%d", edit.Module, edit.File, edit.Line)))
		}
		switch {
		case d.Recommended == nil:
			all = append(all, say("%s: no version can be recommended.", subjectName(d.Subject)))
		case len(places) > 0:
			all = append(all, quoting(cmp.Or(d.Tag, *d.Recommended), "%s %s: edit %s to say exactly",
				subjectName(d.Subject), *d.Recommended, list(places)))
		default:
			all = append(all, say("%s %s.", subjectName(d.Subject), *d.Recommended))
		}
	}
	if u.Verified {
		all = append(all, say("Those ran together with no new symptom."))
	} else {
		all = append(all, say("Those were not shown to work together."))
	}
	return append(all, u.afterEditing()...)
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
	case len(providers) > 0:
		return []layout.Line{say("Then take %s out of the lock file, and run init. "+
			"Without -upgrade, it leaves the other providers as they were tested.", list(providers))}
	case len(edited) > 0:
		return []layout.Line{say("Then run init. Without -upgrade, it leaves the providers as they were tested.")}
	}
	return nil
}

func (u upgrade) warnings() (all []layout.Line) {
	const shown = 10
	for _, w := range u.Warnings[:min(len(u.Warnings), shown)] {
		all = append(all, quoting(w.Message, "%s", cmp.Or(list(w.Addresses), "The configuration")))
	}
	if more := len(u.Warnings) - shown; more > 0 {
		all = append(all, say("And %s.", words.Count(more, "more warning")))
	}
	return all
}

func (u upgrade) caveats() []string {
	if u.Interrupted {
		return append(slices.Clone(u.Notes),
			"Run the same command with --resume to go on without repeating finished plans.")
	}
	return u.Notes
}

func (u upgrade) cost() string {
	return fmt.Sprintf("Made %s in %s. Releases between two that agree were not all run.",
		words.Count(u.Plans, "plan"), duration(u.Seconds))
}

func (u upgrade) blocks() []layout.Block {
	table := layout.Table{Header: []string{"Dependency", "From", "To", "Result", "Use"}, Limit: layout.MaxComment / 4}
	var dependencies layout.Checklist
	var findings layout.Optional
	for _, d := range u.Upgrades {
		mark := markOfStatus(d.Status)
		table.Rows = append(table.Rows, []layout.Line{
			quoted(subjectName(d.Subject), maxName), short(d.From), short(d.To),
			{mark.Span(), layout.Words(statusLabel(d.Status))}, short(value(d.Recommended)),
		})
		title := inert.Line(subjectName(d.Subject)+" "+d.From+" to "+d.To, maxReason)
		why := bullets(about(d))
		dependencies.Entries = append(dependencies.Entries,
			layout.Entry{Mark: mark, Line: line(title + ": " + statusLabel(d.Status)), Details: []layout.Block{why}})
		findings = append(findings, layout.CommentOnly{part(title, why)})
		for _, f := range d.Findings {
			findings = append(findings, result{f}.brief("", lines(result{f}.caveats())))
		}
	}
	table.Sketch = dependencies
	all := []layout.Block{layout.Title{Line: line(u.headline()), Subtitle: line(u.Compared)}, table, findings}
	if len(u.Warnings) > 0 {
		all = append(all, section("New warnings, which are no regression", bullets(u.warnings())))
	}
	all = append(all, part("Caveats", notes("Note", u.caveats())))
	if len(u.Upgrades) > 0 && !u.Interrupted {
		all = append(all, layout.Footnote(line(u.cost())), section("Versions to use", bullets(u.advice())))
	}
	return all
}
