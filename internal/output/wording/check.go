package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

func statusLabel(s report.Status) string {
	return inert.Line(strings.ReplaceAll(string(s), "_", " "), maxName)
}

// Label is the case's status in words, with whatever keeps a success from being a plain one.
func Label(k report.Case) string {
	label := statusLabel(k.Status)
	if succeeded(k) && k.StoppedAtFence {
		label += " as far as the fence"
	}
	if upgradeOmitted(k) {
		label += ", upgrade not tested"
	}
	if changesOf(k) != nil {
		label += ", in a changed copy"
	}
	return label
}

// changesOf says how the copy of an example differs. It is nil for a case that ran as it is.
func changesOf(k report.Case) (said layout.Line) {
	if len(k.LeftOut) > 0 {
		said = append(said, layout.Words("Left out:"), layout.Quote(inert.Line(words.List(k.LeftOut), maxSentence)).Then("."))
	}
	if len(k.StandIns) > 0 {
		said = append(said, layout.Words("Stand-in values for:"),
			layout.Quote(inert.Line(words.List(k.StandIns), maxSentence)).Then("."))
	}
	return said
}

func succeeded(k report.Case) bool { return k.Status == report.Passing || k.Status == report.Fixed }

// upgradeOmitted reports whether a success rests on less than was asked for.
func upgradeOmitted(k report.Case) bool {
	return succeeded(k) && k.UpgradeTested != nil && !*k.UpgradeTested
}

// plainlyPassing reports whether there is no more to say of a case than its status.
func plainlyPassing(k report.Case) bool {
	return k.Status == report.Passing && !k.StoppedAtFence && !upgradeOmitted(k) && changesOf(k) == nil
}

func (c check) headline() string {
	tally := map[report.Status]int{}
	for _, k := range c.Cases {
		tally[k.Status]++
	}
	var parts []string
	for _, status := range report.Statuses {
		if n := tally[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", statusLabel(status)))
		}
	}
	line := "Checked " + inert.Line(c.Candidate, maxReason) + " against " + words.Count(len(c.Cases), "case")
	if c.Shard != "" {
		line += " (shard " + inert.Line(c.Shard, maxName) + ")"
	}
	if len(parts) > 0 {
		line += ": " + strings.Join(parts, ", ")
	}
	return line + "."
}

const interruptedCaveat = "The check was interrupted, so it does not cover every case."

func (c check) caveats() (all []string) {
	if c.Interrupted {
		all = append(all, interruptedCaveat)
	}
	omitted := slices.DeleteFunc(slices.Clone(c.Cases), func(k report.Case) bool { return !upgradeOmitted(k) })
	if len(omitted) > 0 {
		all = append(all, fmt.Sprintf("The upgrade was not tested for %s that otherwise succeeded.",
			words.Count(len(omitted), "case")))
	}
	if slices.ContainsFunc(c.Cases, func(k report.Case) bool { return k.Fenced }) {
		all = append(all, fenceCaveat)
	}
	if slices.ContainsFunc(c.Cases, func(k report.Case) bool { return k.Replayed }) {
		all = append(all, replayCaveat)
	}
	return all
}

// byUrgency puts first what a reader, or a comment that is cut short, must not miss.
func (c check) byUrgency() []report.Case {
	return slices.SortedStableFunc(slices.Values(c.Cases), func(a, b report.Case) int {
		return slices.Index(report.Statuses, a.Status) - slices.Index(report.Statuses, b.Status)
	})
}

// search returns what the bisect of a regressed case found, and what limits that.
func search(k report.Case) []layout.Line {
	if k.Bisect == nil {
		return nil
	}
	r := result{k.Bisect}
	all := r.ends()
	if len(all) == 0 || r.Unfinished() {
		all = slices.Insert(all, 0, line(r.headline()))
	}
	caveats := r.caveatsWith()
	if r.fenced() && !k.Fenced {
		caveats = r.caveatsWith(fenceCaveat)
	}
	all = slices.Concat(all, r.pinBriefly(), lines(caveats))
	for _, also := range r.Also {
		all = append(all, append(line("Also: "+result{also}.headline()), quoted(also.Failure.Message, maxReason)...))
	}
	return all
}

// details is what goes below a case's name. The reason stops short of a message that follows in full.
func details(k report.Case) []layout.Block {
	reason := inert.Line(k.Reason, maxSentence)
	if k.Failure != nil {
		reason = strings.TrimSuffix(reason, inert.Line(k.Failure.Message, maxMessage/2))
	}
	all := []layout.Block{
		layout.Paragraph(line(reason)), symptom(k.Failure, k.Changes), layout.Paragraph(changesOf(k)), bullets(search(k)),
	}
	if k.Bisect != nil {
		all = append(all, result{k.Bisect}.changelog(3)...)
		all = append(all, layout.CommentOnly{bullets(result{k.Bisect}.links())})
	}
	return append(all, inFull(k.Failure, maxTrace/3))
}

func (c check) blocks() []layout.Block {
	table := layout.Table{Header: []string{"Case", "Result", "Baseline", "Detail"}, Limit: layout.MaxComment / 2}
	cases := layout.Checklist{Flush: true}
	var regressions layout.CommentOnly
	for _, k := range c.byUrgency() {
		mark := markOfStatus(k.Status)
		table.Rows = append(table.Rows, []layout.Line{
			quoted(k.Name, maxName), {mark.Span(), layout.Words(Label(k))}, short(k.Baseline),
			append(quoted(k.Reason, maxReason), changesOf(k)...),
		})
		entry := layout.Entry{Mark: mark, Line: line(inert.Line(k.Name, maxReason) + ": " + Label(k))}
		if k.Baseline != "" {
			entry.Line = append(entry.Line, layout.Words("(baseline "+inert.Line(k.Baseline, maxName)+")"))
		}
		if !plainlyPassing(k) || k.Replayed { // a replay may have passed only as far as it was recorded
			entry.Details = details(k)
		}
		cases.Entries = append(cases.Entries, entry)
		if k.Status == report.Regressed {
			regressions = append(regressions, layout.Part{Heading: quoted(k.Name, maxName), Body: entry.Details})
		}
	}
	table.Sketch = cases
	all := []layout.Block{layout.Title{Line: line(c.headline())}, table, notes("Note", c.caveats()), regressions}
	for _, covered := range c.Coverage {
		all = append(all, coverage(covered))
	}
	return all
}

// coverage says which of a provider's types the check has reached.
func coverage(c report.Coverage) layout.Block {
	reached := len(c.Applied) + len(c.Planned)
	heading := fmt.Sprintf("Reached %d of %s of %s", reached,
		words.Count(reached+len(c.NotReached)+len(c.NoCase), "resource type"), inert.Line(c.Subject, maxReason))
	if c.SchemaUnread {
		heading = fmt.Sprintf("Reached %s of %s, whose schema could not be read",
			words.Count(reached, "resource type"), inert.Line(c.Subject, maxReason))
	}
	var items []layout.Line
	add := func(label string, types []string) {
		if len(types) > 0 {
			items = append(items, append(line(label), quoted(words.List(types), maxSentence)...))
		}
	}
	add("Applied:", c.Applied)
	add("Only planned or read:", c.Planned)
	add("In a case, but not reached by this run:", c.NotReached)
	add("With no case:", c.NoCase)
	return section(heading, bullets(items))
}
