package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// answer reports what is known. stopped is the error that ended the comparison early, if one did.
func (c *comparison) answer(stopped error, interrupted bool) *report.Upgrade {
	j := c.Journal
	u := &report.Upgrade{
		FormatVersion: report.FormatVersion, Compared: j.Mask(c.compared), UnderWay: c.underWay,
		Verified: c.recommended != nil, Interrupted: interrupted, Notes: j.Notes(), Plans: c.workshop.plans(),
		OwnChanges:     publish.Changes(j, symptom.ChangesOf(c.verdict.own)),
		AllowedChanges: publish.Changes(j, symptom.ChangesOf(c.verdict.allowed)),
		CLI:            c.Info.CLI, Tool: c.Info.Tool, Invocation: publish.CommandLine(j, c.Info.Args),
		Seconds: publish.Seconds(time.Since(c.Info.Began)),
	}
	if own := c.verdict.own; len(own) > 0 && own[0].Kind != failure.Diff {
		u.OwnFailure = publish.Failure(j, own[0].Failure)
	}
	unjudged := fmt.Sprint("The run ended before it was judged: ", stopped)
	if interrupted {
		unjudged = "The run was interrupted before it was judged."
	}
	byHarm := func(a, b dependency) int { return c.outcomes[a.Product].rank() - c.outcomes[b.Product].rank() }
	for _, d := range slices.SortedStableFunc(slices.Values(c.raised), byHarm) {
		o := c.outcomes[d.Product]
		if o.status == "" {
			o.status = report.Untestable
			o.addReason(unjudged)
		}
		u.Upgrades = append(u.Upgrades, c.entriesOf(d)...)
	}
	u.Upgrades = append(u.Upgrades, c.unjudged...)
	for _, d := range slices.SortedStableFunc(slices.Values(c.raised), c.inTurn) {
		u.Migration = append(u.Migration, c.migrationOf(d)...)
	}
	for _, w := range c.warnings {
		u.Warnings = append(u.Warnings, publish.Failure(j, w.Failure))
	}
	return u
}

func (f finding) harm() int { return symptom.Harm(f.Symptoms[0]) }

// rank puts the most harmful dependency first, and the clean ones last.
func (o *outcome) rank() int {
	rank := map[report.Status]int{report.Regressed: 100, "": 200, report.Untestable: 200, report.Clean: 300}[o.status]
	for _, f := range o.findings {
		rank = min(rank, f.harm())
	}
	return rank
}

// entriesOf returns one entry, or for a module one for each call.
func (c *comparison) entriesOf(d dependency) (entries []report.Dependency) {
	entry := c.entryOf(d)
	if len(d.calls) == 0 {
		entry.Edits = editsOf(d, d.places, c.outcomes[d.Product].recommended)
		return []report.Dependency{entry}
	}
	for i, call := range d.calls {
		entry.Subject = call.Address
		entry.Edits = editsOf(d, d.requirements()[i:i+1], c.outcomes[d.Product].recommended)
		entries = append(entries, entry)
		entry.SameAs = d.ID
	}
	return entries
}

func (c *comparison) entryOf(d dependency) report.Dependency {
	o := c.outcomes[d.Product]
	mask := c.Journal.Mask
	entry := report.Dependency{
		Subject: d.ID, From: mask(d.fromName), To: mask(d.toName), Status: o.status,
		Reason: mask(strings.Join(o.reasons, " ")),
	}
	if d.withdrawn != nil {
		entry.To = d.withdrawn.String()
	}
	for _, partner := range o.partners {
		entry.With = append(entry.With, partner.ID)
	}
	for _, end := range o.deadEnds {
		entry.Notes = append(entry.Notes, mask(end.String()))
	}
	for _, note := range o.notes {
		entry.Notes = append(entry.Notes, mask(note))
	}
	if !o.walked && slices.ContainsFunc(o.findings, finding.lastsAsFailure) {
		entry.Notes = append(entry.Notes, "Whatever lies behind that failure, in the releases that have it, was not seen.")
	}
	byHarm := func(a, b finding) int { return a.harm() - b.harm() }
	for _, f := range slices.SortedStableFunc(slices.Values(o.findings), byHarm) {
		entry.Findings = append(entry.Findings, c.reportOf(d, f))
	}
	switch {
	case o.recommended == nil:
	case o.recommended.Version != nil:
		entry.Recommended = new(o.recommended.String())
		entry.Tag = d.Tag(o.recommended.Version)
	case o.recommended.Name == d.from.Name:
		entry.Recommended = new(mask(d.fromName))
	default:
		entry.Recommended = new(mask(d.toName))
	}
	return entry
}

// lastsAsFailure reports whether a finding is a crash or an error that no later release was seen to end.
func (f finding) lastsAsFailure() bool {
	return f.Symptoms[0].Kind != failure.Diff && (!f.placed || f.Report.Fixed == nil)
}

// reportOf returns the search's report, or for a finding without a range one that has only its symptoms.
func (c *comparison) reportOf(d dependency, f finding) *report.Report {
	j := c.Journal
	r := f.Report
	if !f.placed {
		r = &report.Report{
			FormatVersion: report.FormatVersion, Outcome: report.Unsearchable, Command: c.Spec.Command.Name(),
			Subject: d.ID, Start: j.Mask(d.toName), CLI: c.Info.CLI, Platform: c.Info.Platform, Tool: c.Info.Tool,
			Failure: publish.Failure(j, symptom.Summary(f.Symptoms)),
			Changes: publish.Changes(j, symptom.ChangesOf(f.Symptoms)),
		}
	}
	r.BehindError = f.behindError
	return r
}

// requirements are the places that name the dependency's version: for a module, one for each call.
func (d dependency) requirements() []workspace.Requirement {
	places := slices.Clone(d.places)
	for _, call := range d.calls {
		constraints, _ := version.NewConstraint(call.Constraint) // none for a git ref
		if constraints == nil && call.Installed != nil {
			constraints = subject.Exactly(call.Installed)
		}
		places = append(places, workspace.Requirement{File: call.File, Line: call.Line, Constraints: constraints})
	}
	return places
}

// editsOf returns the places to change for a build. None is in a downloaded module, as no such set is recommended.
func editsOf(d dependency, places []workspace.Requirement, build *trial.Build) []report.PinFile {
	places = slices.DeleteFunc(slices.Clone(places), func(r workspace.Requirement) bool { return r.Module != "" })
	switch {
	case build == nil || len(places) == 0:
		return nil
	case build.Version == nil && build.Name != d.to.Name:
		return []report.PinFile{{File: places[0].File, Line: places[0].Line, Excludes: true}}
	case build.Version == nil || build.Version.Equal(d.present):
		return nil
	}
	return publish.PinFiles(subject.ToEdit(places, build.Version), build.Version)
}
