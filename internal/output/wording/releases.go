package wording

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// releases shows what each release did.
func (r result) releases() layout.Table {
	table := layout.Table{Header: []string{"Release", "Verdict", "Detail"}, Rows: r.rows(), Limit: layout.MaxComment / 6}
	if r.HasRange() {
		table.Sketch = r.strip()
	} else if r.Outcome != report.OtherFailure {
		table.Sketch = r.tried()
	}
	return table
}

// rows has one for each release, or in a long table for each series of releases with one verdict.
func (r result) rows() (rows [][]layout.Line) {
	const long = 40
	for rest := r.Probes; len(rest) > 0; {
		p := rest[0]
		n := 1
		for len(r.Probes) > long && n < len(rest) && rest[n].Verdict == p.Verdict {
			n++
		}
		release := inert.Line(p.Version, maxName)
		verdict := inert.Line(string(p.Verdict), maxName)
		detail := quoted(p.Reason, maxReason/2)
		if n > 1 {
			release += fmt.Sprintf(" to %s (%d tried)", inert.Line(rest[n-1].Version, maxName), n)
			if slices.ContainsFunc(rest[:n], func(q report.Probe) bool { return q.Reason != p.Reason }) && p.Reason != "" {
				detail = append(detail, layout.Words("and others"))
			}
		} else if p.Runs > 1 {
			verdict += fmt.Sprintf(" (%d runs)", p.Runs)
		}
		if p.Fenced && !r.Replayed && p.Verdict == bisect.Good {
			verdict += ", fenced"
		}
		rows = append(rows, []layout.Line{line(release), {markOf(p).Span(), layout.Words(verdict)}, detail})
		rest = rest[n:]
	}
	return rows
}

func (r result) strip() layout.Strip {
	marks := map[string]layout.Mark{}
	for _, p := range r.Probes {
		marks[p.Version] = markOf(p)
	}
	strip := Strip(r.Releases, func(version string) layout.Mark { return marks[version] })
	strip.Key = []layout.Meaning{
		{Mark: layout.Passed, Text: r.goodMeaning()},
		{Mark: layout.PassedSoFar, Text: "works until stopped"},
		{Mark: layout.Failed, Text: r.terms().does},
		{Mark: layout.FailedOtherwise, Text: "other failure"},
		{Mark: layout.Undecided, Text: "untestable"},
		{Mark: layout.Untried, Text: "not run"},
	}
	return strip
}

// tried lists the releases, for an answer that has no range to draw.
func (r result) tried() (tried layout.Checklist) {
	const shown = 12
	for _, p := range r.Probes[:min(len(r.Probes), shown)] {
		text := inert.Line(p.Version+" "+string(p.Verdict), maxReason)
		if p.Reason != "" && p.Verdict != bisect.Bad {
			text += ": " + inert.Line(p.Reason, maxReason)
		}
		tried.Entries = append(tried.Entries, layout.Entry{Mark: markOf(p), Line: line(text)})
	}
	if more := len(r.Probes) - shown; more > 0 {
		tried.Entries = append(tried.Entries, layout.Entry{Line: say("and %d more", more)})
	}
	return tried
}
