package upgrade

import (
	"cmp"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// answer reports what is known. stopped is the error that ended the comparison early, if one did.
func (c *comparison) answer(stopped error, interrupted bool) *report.Upgrade {
	u := &report.Upgrade{
		FormatVersion: report.FormatVersion, Compared: c.Journal.Mask(c.compared), UnderWay: c.underWay,
		Verified: c.verified, Interrupted: interrupted, Notes: c.Journal.Notes(),
		CLI: c.Info.CLI, Tool: c.Info.Tool, Invocation: publish.CommandLine(c.Journal, c.Info.Args),
		Seconds: publish.Seconds(time.Since(c.Info.Began)),
	}
	raised := c.raised()
	byHarm := func(a, b dependency) int { return c.outcomes[a.Product].rank() - c.outcomes[b.Product].rank() }
	slices.SortStableFunc(raised, byHarm)
	for _, d := range raised {
		entry := c.outcomes[d.Product].entry(d)
		if entry.Status == "" && interrupted {
			entry.Status = report.Untestable
			entry.Reason = "The run was interrupted before it was judged."
		} else if entry.Status == "" {
			entry.Status = report.Untestable
			entry.Reason = "The run ended before it was judged: " + stopped.Error()
		}
		entry.Reason = c.Journal.Mask(entry.Reason)
		for i, note := range entry.Notes {
			entry.Notes[i] = c.Journal.Mask(note)
		}
		u.Upgrades = append(u.Upgrades, entry)
	}
	for _, entry := range c.unjudged {
		entry.From = c.Journal.Mask(entry.From)
		entry.To = c.Journal.Mask(entry.To)
		u.Upgrades = append(u.Upgrades, entry)
	}
	for _, w := range c.warnings {
		u.Warnings = append(u.Warnings, publish.Failure(c.Journal, w.Failure))
	}
	return u
}

func harmOf(r investigate.Range) int { return symptom.Harm(r.Symptoms[0]) }

// rank puts the most harmful dependency first, and the clean ones last.
func (o *outcome) rank() int {
	rank := map[report.Status]int{report.Regressed: 100, "": 200, report.Untestable: 200, report.Clean: 300}[o.status]
	for _, f := range o.findings {
		rank = min(rank, harmOf(f))
	}
	return rank
}

func (o *outcome) entry(d dependency) report.Dependency {
	entry := report.Dependency{
		Subject: d.ID, From: d.from.String(), To: d.to.String(),
		Status: o.status, Reason: o.reason, Notes: slices.Clone(o.notes),
	}
	for _, partner := range o.partners {
		entry.With = append(entry.With, partner.ID)
	}
	for _, f := range slices.SortedStableFunc(slices.Values(o.findings), func(a, b investigate.Range) int {
		return cmp.Compare(harmOf(a), harmOf(b))
	}) {
		entry.Findings = append(entry.Findings, f.Report)
	}
	if o.recommended != nil {
		entry.Recommended = new(o.recommended.String())
		entry.Tag = d.Tag(o.recommended)
		if !o.recommended.Equal(d.present) {
			entry.Edits = publish.PinFiles(subject.ToEdit(d.places, o.recommended), o.recommended)
		}
	}
	return entry
}
