package wording

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// blocks lead with the verdict and what to do. A comment folds all else.
func (u upgrade) blocks() []layout.Block {
	all := []layout.Block{
		layout.Title{Line: line(u.headline()), Subtitle: line(u.Compared)},
		u.table(),
		layout.CommentOnly{bullets(summaryOf(u.dependencies()))},
	}
	if advice := u.advice(); len(advice) > 0 {
		all = append(all, section("What to do", bullets(advice)))
	}
	all = append(all, edits(u.Write))
	if len(u.Migration) > 0 {
		all = append(all, section("To go further, make these edits in turn", bullets(u.migration())))
	}
	all = append(all, notes("Note", u.caveats()))
	all = append(all,
		folded("Own edits of the branch", symptom(u.OwnFailure, u.OwnChanges)),
		folded("Changes that are allowed", symptom(nil, u.AllowedChanges)),
	)
	var evidence []layout.Block
	for _, d := range u.dependencies() {
		evidence = append(evidence, evidenceOf(d)...)
	}
	all = append(all, layout.Optional{folded("Evidence", evidence...)}, folded("New warnings", bullets(u.warnings())))
	if u.Plans > 0 {
		all = append(all, layout.Footnote(line(u.cost())))
	}
	return all
}

// dependencies has one entry for a module, however often it is called.
func (u upgrade) dependencies() []report.Dependency {
	return slices.DeleteFunc(slices.Clone(u.Upgrades), func(d report.Dependency) bool { return d.SameAs != "" })
}

// callsOf returns a dependency's entries.
func (u upgrade) callsOf(d report.Dependency) []report.Dependency {
	return slices.DeleteFunc(slices.Clone(u.Upgrades), func(other report.Dependency) bool {
		return other.Subject != d.Subject && other.SameAs != d.Subject
	})
}

func (u upgrade) nameOf(d report.Dependency) string {
	if others := len(u.callsOf(d)) - 1; others > 0 {
		return fmt.Sprintf("%s (and %s)", subjectName(d.Subject), words.Count(others, "more call"))
	}
	return subjectName(d.Subject)
}

func (u upgrade) namesHaving(status report.Status) (names []string) {
	for _, d := range u.dependencies() {
		if d.Status == status {
			names = append(names, subjectName(d.Subject))
		}
	}
	return names
}

func (u upgrade) headline() string {
	regressed := u.namesHaving(report.Regressed)
	untestable := u.namesHaving(report.Untestable)
	dependencies := u.dependencies()
	all := countMoves(dependencies)
	switch {
	case u.Interrupted:
		return "Interrupted before the upgrades were all judged."
	case len(dependencies) == 0:
		return "There is nothing to upgrade."
	case len(regressed) == 2 && len(dependencies[0].With) == 1 && len(dependencies[1].With) == 1:
		return fmt.Sprintf("%s: %s regress only together.", all, list(regressed))
	case len(regressed) > 0 && u.UnderWay:
		return fmt.Sprintf("%s: %s regressed.", all, list(regressed))
	case len(regressed) > 0:
		return fmt.Sprintf("%s cannot go all the way to the newest release.", list(regressed))
	case u.OwnFailure != nil:
		return all + ": the branch's own edit fails, with the old versions too."
	case len(untestable) > 0:
		return fmt.Sprintf("%s: %s could not be judged.", all, list(untestable))
	case len(u.AllowedChanges) > 0:
		return all + ", and no new crash, error or replacement."
	case len(u.OwnChanges) > 0:
		return all + ", and nothing new but the branch's own changes."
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

func (u upgrade) table() layout.Table {
	table := layout.Table{Header: []string{"Dependency", "From", "To", "Result", "Use"}, Limit: layout.MaxComment / 4}
	var sketch layout.Checklist
	for _, d := range u.dependencies() {
		mark := markOfStatus(d.Status)
		table.Rows = append(table.Rows, []layout.Line{
			quoted(u.nameOf(d), maxName), short(d.From), short(d.To),
			{mark.Span(), layout.Words(statusLabel(d.Status))}, short(value(d.Recommended)),
		})
		title := inert.Line(u.nameOf(d)+" "+d.From+" to "+d.To, maxReason)
		sketch.Entries = append(sketch.Entries, layout.Entry{
			Mark: mark, Line: line(title + ": " + statusLabel(d.Status)), Details: []layout.Block{bullets(about(d))},
		})
	}
	table.Sketch = sketch
	return table
}

// summaryOf says what is behind each status in a table. What holds for several dependencies is said once.
func summaryOf(dependencies []report.Dependency) (all []layout.Line) {
	var sentences []layout.Line
	names := map[string][]string{}
	for _, d := range dependencies {
		for _, sentence := range about(d) {
			key := fmt.Sprint(sentence)
			if names[key] == nil {
				sentences = append(sentences, sentence)
			}
			names[key] = slices.Compact(append(names[key], subjectName(d.Subject)))
		}
	}
	for _, sentence := range sentences {
		all = append(all, append(say("%s:", list(names[fmt.Sprint(sentence)])), sentence...))
	}
	return all
}

// about says why a dependency has its status.
func about(d report.Dependency) (all []layout.Line) {
	const shown = 3
	for _, f := range d.Findings[:min(len(d.Findings), shown)] {
		all = append(all, gist(f))
	}
	if more := len(d.Findings) - shown; more > 0 {
		all = append(all, say("The evidence has %s.", words.Count(more, "more finding")))
	}
	if len(d.With) > 0 {
		var names []string
		for _, subject := range d.With {
			names = append(names, subjectName(subject))
		}
		all = append(all, say("It fails only together with the new version of %s.", list(names)))
	}
	if d.Reason != "" {
		all = append(all, line(d.Reason))
	}
	return append(all, lines(d.Notes)...)
}

// gist is a finding in a line: the releases that have it, and what they do.
func gist(f *report.Report) layout.Line {
	when := "On " + f.Start
	switch {
	case !f.HasRange():
	case f.Fixed != nil:
		when = "From " + *f.Introduced + " until " + *f.Fixed
	default:
		when = "From " + *f.Introduced + " on"
	}
	if f.BehindError {
		when += ", behind an error"
	}
	if f.Failure == nil || f.Failure.Kind == failure.Diff && len(f.Changes) > 0 {
		return say("%s, the plan wants to %s.", when, intent(f.Changes))
	}
	return quoting(f.Failure.Message, "%s, it %s", when, result{f}.terms().does)
}

func evidenceOf(d report.Dependency) (all []layout.Block) {
	for _, f := range d.Findings {
		r := result{f}
		if f.Outcome != report.Unsearchable {
			all = append(all, r.brief("", lines(r.caveats())))
			continue
		}
		heading := r.name() + " " + f.Start + " " + r.symptom() + "."
		all = append(all, section(heading, symptom(f.Failure, f.Changes), inFull(f.Failure, maxMessage)))
	}
	return all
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
	made := fmt.Sprintf("Made %s in %s.", words.Count(u.Plans, "plan"), duration(u.Seconds))
	if len(u.Having(report.Regressed)) == 0 {
		return made
	}
	return made + " Releases between two that agree were not all run."
}
