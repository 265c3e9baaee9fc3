package wording

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

type roots struct{ *report.Roots }

// maxItems bounds each list in the answer for many roots.
const maxItems = 12

func (r roots) headline() string {
	regressed := r.Having(report.Regressed)
	untestable := r.Having(report.Untestable)
	all := words.Count(len(r.Roots.Roots), "root")
	switch {
	case r.Interrupted:
		return "Interrupted before the roots were all judged."
	case len(r.Roots.Roots) == 0:
		return "No dependency has changed."
	case len(regressed) > 0 && len(untestable) > 0:
		return fmt.Sprintf("%s: %s regressed, and %s could not be judged.", all, list(regressed), list(untestable))
	case len(regressed) > 0:
		return fmt.Sprintf("%s: %s regressed.", all, list(regressed))
	case len(untestable) > 0:
		return fmt.Sprintf("%s: %s could not be judged.", all, list(untestable))
	case slices.ContainsFunc(r.Roots.Roots, func(root report.Root) bool { return len(root.AllowedChanges) > 0 }):
		return all + " upgraded, and no new crash, error or replacement."
	case slices.ContainsFunc(r.Roots.Roots, func(root report.Root) bool { return len(root.OwnChanges) > 0 }):
		return all + " upgraded, and nothing new but the branch's own changes."
	}
	return all + " upgraded, and nothing new in the plans."
}

// blocks say once what several roots have in common.
func (r roots) blocks() []layout.Block {
	title := layout.Title{Line: line(r.headline())}
	if r.Unchanged > 0 {
		title.Subtitle = say("Not planned, as nothing is raised there: %s.", words.Count(r.Unchanged, "root"))
	}
	all := []layout.Block{title, r.table(), bullets(r.perRoot(findingsOf))}
	if advice := slices.Concat(r.sharedAdvice(), r.perRoot(r.adviceFor)); len(advice) > 0 && !r.Interrupted {
		all = append(all, section("What to do", bullets(advice, r.afterEditing())))
	}
	all = append(all, edits(r.Write))
	caveats := r.Notes[:min(len(r.Notes), maxItems)]
	if r.Interrupted {
		caveats = append(slices.Clip(caveats), "Run the same command with --resume to go on without repeating plans.")
	}
	all = append(all, notes("Note", caveats), layout.Optional{folded("Notes", bullets(r.perRoot(notesOf)))})
	if r.Plans > 0 {
		all = append(all, layout.Footnote(say("Made %s in %s. `tfbisect report DIR` has a root's whole answer.",
			words.Count(r.Plans, "plan"), duration(r.Seconds))))
	}
	return all
}

// A group is the roots of which one thing is said.
type group[T any] struct {
	said        T
	directories []string
}

// grouped lists what is said of the roots, those that regressed first and the clean ones last.
func grouped[T any](all []report.Root, of func(report.Root) []T) (groups []group[T]) {
	rank := map[report.Status]int{report.Untestable: 1, report.Clean: 2}
	index := map[string]int{}
	for _, root := range slices.SortedStableFunc(slices.Values(all), func(a, b report.Root) int {
		return rank[a.Status] - rank[b.Status]
	}) {
		for _, said := range of(root) {
			key := fmt.Sprint(said)
			if _, known := index[key]; !known {
				index[key] = len(groups)
				groups = append(groups, group[T]{said: said})
			}
			g := &groups[index[key]]
			g.directories = slices.Compact(append(g.directories, root.Directory))
		}
	}
	return groups
}

func (r roots) perRoot(of func(report.Root) []layout.Line) (all []layout.Line) {
	groups := grouped(r.Roots.Roots, of)
	for _, g := range groups[:min(len(groups), maxItems)] {
		all = append(all, append(layout.Line{layout.Quote(inert.Line(list(g.directories), maxReason)).Then(":")}, g.said...))
	}
	if more := len(groups) - maxItems; more > 0 {
		all = append(all, say("And %d more, which `--format json` lists.", more))
	}
	return all
}

// A move is a row of the table, but for its roots.
type move struct {
	name, from, to, use string
	status              report.Status
}

func movesOf(root report.Root) (moves []move) {
	for _, d := range (upgrade{&root.Upgrade}).dependencies() {
		moves = append(moves, move{subjectName(d.Subject), d.From, d.To, value(d.Recommended), d.Status})
	}
	if len(moves) == 0 {
		return []move{{status: root.Status}}
	}
	return moves
}

func (r roots) table() layout.Table {
	table := layout.Table{
		Header: []string{"Roots", "Dependency", "From", "To", "Result", "Use"}, Limit: layout.MaxComment / 4,
	}
	var sketch layout.Checklist
	for _, g := range grouped(r.Roots.Roots, movesOf) {
		m := g.said
		mark := markOfStatus(m.status)
		table.Rows = append(table.Rows, []layout.Line{
			quoted(list(g.directories), maxReason), quoted(m.name, maxName), short(m.from), short(m.to),
			{mark.Span(), layout.Words(statusLabel(m.status))}, short(m.use),
		})
		title := list(g.directories)
		if m.name != "" {
			title += ", " + m.name + " " + m.from + " to " + m.to
		}
		sketch.Entries = append(sketch.Entries,
			layout.Entry{Mark: mark, Line: line(inert.Line(title, maxSentence) + ": " + statusLabel(m.status))})
	}
	table.Sketch = sketch
	return table
}

func findingsOf(root report.Root) (all []layout.Line) {
	if root.Error != "" {
		all = append(all, layout.Line{layout.Words("Not judged:"), layout.Quote(inert.Line(root.Error, 2*maxReason))})
	}
	dependencies := upgrade{&root.Upgrade}.dependencies()
	for i := range dependencies {
		dependencies[i].Notes = nil
	}
	return append(all, summaryOf(dependencies)...)
}

func notesOf(root report.Root) (all []layout.Line) {
	u := upgrade{&root.Upgrade}
	if len(u.OwnChanges) > 0 {
		all = append(all, say("By the branch's own edit, the plan wants to %s.", intent(u.OwnChanges)))
	}
	if len(u.AllowedChanges) > 0 {
		all = append(all, say("As is allowed, the plan wants to %s.", intent(u.AllowedChanges)))
	}
	for _, d := range u.dependencies() {
		for _, note := range d.Notes {
			all = append(all, say("%s: %s", subjectName(d.Subject), note))
		}
	}
	return slices.Concat(all, u.migration(), lines(u.Notes), u.warnings())
}

func (r roots) sharedAdvice() (all []layout.Line) {
	for _, e := range r.Shared[:min(len(r.Shared), maxItems)] {
		item := say("Use %s %s, in %s:%d.", subjectName(e.Subject), e.Recommended, e.File, e.Line)
		if len(e.Verified) > 0 {
			item = append(item, say("It showed nothing new in %s.", list(e.Verified))...)
		}
		if len(e.Unverified) > 0 {
			item = append(item, say("That file also counts for %s, where it was not shown to work.", list(e.Unverified))...)
		}
		all = append(all, item)
	}
	if more := len(r.Shared) - maxItems; more > 0 {
		all = append(all, say("And %d more, which `--format json` lists.", more))
	}
	return all
}

// adviceFor leaves out the edits to shared files.
func (r roots) adviceFor(root report.Root) (all []layout.Line) {
	u := upgrade{&root.Upgrade}
	if u.OwnFailure != nil {
		all = append(all, placed("Correct the branch's own edit", u.OwnFailure))
	}
	for _, d := range u.dependencies() {
		name := subjectName(d.Subject)
		var places []string
		for _, call := range u.callsOf(d) {
			for _, edit := range call.Edits {
				if !slices.ContainsFunc(r.Shared, func(e report.SharedEdit) bool {
					return e.File == path.Join(root.Directory, edit.File) && e.Line == edit.Line
				}) {
					places = append(places, fmt.Sprintf("%s:%d", edit.File, edit.Line))
				}
			}
		}
		switch {
		case d.Recommended == nil && d.Status == report.Regressed:
			all = append(all, say("No release of %s runs this code with nothing new.", name))
		case len(places) > 0:
			all = append(all, say("Use %s %s, in %s.", name, cmp.Or(d.Tag, value(d.Recommended)), list(places)))
		case d.Recommended != nil && *d.Recommended != d.To && len(u.placesOf(d)) == 0:
			all = append(all, say("Use %s %s.", name, *d.Recommended))
		}
	}
	if len(all) > 0 && !u.Verified && u.OwnFailure == nil {
		all = append(all, say("No set of versions was shown to work together."))
	}
	return all
}

func (r roots) afterEditing() []layout.Line {
	together := report.Upgrade{Write: r.Write}
	for _, root := range r.Roots.Roots {
		for _, d := range root.Upgrades {
			isKnown := func(other report.Dependency) bool { return other.Subject == d.Subject }
			if len(d.Edits) > 0 && !slices.ContainsFunc(together.Upgrades, isKnown) {
				together.Upgrades = append(together.Upgrades, d)
			}
		}
	}
	return upgrade{&together}.afterEditing()
}
