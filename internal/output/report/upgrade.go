package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Clean is the status of a dependency that brings no new symptom. The others are Regressed and Untestable.
const Clean Status = "clean"

// An Upgrade is the answer of `tfbisect upgrade`.
type Upgrade struct {
	FormatVersion string `json:"format_version"`
	Run           string `json:"run,omitempty"`
	// Compared says in a sentence which two sets of dependencies those were.
	Compared string `json:"compared"`
	// UnderWay is set if the new set is the configuration's own, rather than the newest releases.
	UnderWay bool         `json:"under_way"`
	Upgrades []Dependency `json:"upgrades"`
	// Verified is set if the recommended versions ran together with no new symptom.
	Verified bool `json:"verified"`
	// Warnings are those that the new set prints and the old does not.
	Warnings    []*failure.Failure `json:"warnings,omitempty"`
	Notes       []string           `json:"notes,omitempty"`
	Interrupted bool               `json:"interrupted,omitempty"`

	Plans      int     `json:"plans"`
	CLI        string  `json:"cli"`
	Invocation string  `json:"invocation"`
	Tool       string  `json:"tfbisect"`
	Seconds    float64 `json:"seconds"`
}

// A Dependency is a provider, a module or the CLI, and what raising it does.
type Dependency struct {
	Subject string `json:"subject"`
	From    string `json:"from"`
	To      string `json:"to"`
	Status  Status `json:"status"`
	Reason  string `json:"reason,omitempty"`
	// With names the other subjects that have to be raised too for it to fail.
	With []string `json:"with,omitempty"`
	// Recommended is the newest release that ran with no new symptom, or nil if none did.
	Recommended *string `json:"recommended"`
	// Tag is its git tag, for a module that is chosen by one.
	Tag string `json:"tag,omitempty"`
	// Edits are the places to change for that. There are none if it is in use already.
	Edits    []PinFile `json:"edits,omitempty"`
	Findings []*Report `json:"findings"`
	Notes    []string  `json:"notes,omitempty"`
}

// Write writes the answer as text, markdown or json. Only text has a style.
func (u *Upgrade) Write(w io.Writer, format string, style Style) error {
	switch format {
	case "text":
		return put(w, u.text(style))
	case "markdown":
		return put(w, u.markdown())
	case "json":
		return writeJSON(w, u.forJSON())
	}
	return fmt.Errorf("an upgrade has no %q format: use text, markdown or json", format)
}

func (u *Upgrade) forJSON() *Upgrade {
	out := *u
	out.FormatVersion = FormatVersion
	out.Upgrades = []Dependency{}
	out.Warnings = nil
	for _, d := range u.Upgrades {
		findings := []*Report{}
		for _, f := range d.Findings {
			findings = append(findings, f.forJSON())
		}
		d.Findings = findings
		out.Upgrades = append(out.Upgrades, d)
	}
	for _, w := range u.Warnings {
		out.Warnings = append(out.Warnings, failureForJSON(w))
	}
	return &out
}

// Having names the dependencies with a status.
func (u *Upgrade) Having(status Status) (names []string) {
	for _, d := range u.Upgrades {
		if d.Status == status {
			names = append(names, subjectName(d.Subject))
		}
	}
	return names
}

// Finding returns the answer in one line.
func (u *Upgrade) Finding() string {
	regressed := u.Having(Regressed)
	untestable := u.Having(Untestable)
	all := countMoves(u.Upgrades)
	var line string
	switch {
	case u.Interrupted:
		line = "Interrupted before the upgrades were all judged."
	case len(u.Upgrades) == 0:
		line = "There is nothing to upgrade."
	case len(regressed) == 2 && len(u.Upgrades[0].With) == 1 && len(u.Upgrades[1].With) == 1:
		line = fmt.Sprintf("%s: %s regress only together.", all, list(regressed))
	case len(regressed) > 0 && u.UnderWay:
		line = fmt.Sprintf("%s: %s regressed.", all, list(regressed))
	case len(regressed) > 0:
		line = fmt.Sprintf("%s cannot go all the way to the newest release.", list(regressed))
	case len(untestable) > 0:
		line = fmt.Sprintf("%s: %s could not be judged.", all, list(untestable))
	default:
		line = all + ", and nothing new in the plan."
	}
	return oneLine(line, maxSentence)
}

// countMoves counts the upgrades and the downgrades.
func countMoves(all []Dependency) string {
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
func (d Dependency) about() (all []statement) {
	if len(d.With) > 0 {
		var names []string
		for _, other := range d.With {
			names = append(names, subjectName(other))
		}
		all = append(all, say("It fails only together with the new version of %s.", list(names)))
	}
	if d.Reason != "" {
		all = append(all, statement{text: d.Reason})
	}
	for _, note := range d.Notes {
		all = append(all, statement{text: note})
	}
	return all
}

// advice is the versions to use, and where to write them.
func (u *Upgrade) advice() (all []statement) {
	for _, d := range u.Upgrades {
		var places []string
		for _, edit := range d.Edits {
			places = append(places, strings.TrimSpace(fmt.Sprintf("%s %s:%d", edit.Module, edit.File, edit.Line)))
		}
		switch {
		case d.Recommended == nil:
			all = append(all, say("%s: no version can be recommended.", subjectName(d.Subject)))
		case len(places) > 0:
			edit := say("%s %s: edit %s to say exactly", subjectName(d.Subject), *d.Recommended, list(places))
			all = append(all, edit.quoting(cmp.Or(d.Tag, *d.Recommended)))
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
func (u *Upgrade) afterEditing() []statement {
	edited := slices.DeleteFunc(slices.Clone(u.Upgrades), func(d Dependency) bool { return len(d.Edits) == 0 })
	var providers []string
	for _, d := range edited {
		if strings.Contains(d.Subject, "/") {
			providers = append(providers, subjectName(d.Subject))
		}
	}
	switch {
	case len(providers) > 0:
		return []statement{say("Then take %s out of the lock file, and run init. "+
			"Without -upgrade, it leaves the other providers as they were tested.", list(providers))}
	case len(edited) > 0:
		return []statement{say("Then run init. Without -upgrade, it leaves the providers as they were tested.")}
	}
	return nil
}

func (u *Upgrade) warnings() (all []statement) {
	const shown = 10
	for _, w := range u.Warnings[:min(len(u.Warnings), shown)] {
		all = append(all, statement{text: cmp.Or(list(w.Addresses), "The configuration")}.quoting(w.Message))
	}
	if more := len(u.Warnings) - shown; more > 0 {
		all = append(all, say("And %s.", words.Count(more, "more warning")))
	}
	return all
}

func (u *Upgrade) caveats() []string {
	if u.Interrupted {
		return append(slices.Clone(u.Notes),
			"Run the same command with --resume to go on without repeating finished plans.")
	}
	return u.Notes
}

func (u *Upgrade) cost() string {
	return fmt.Sprintf("Made %s in %s. Releases between two that agree were not all run.",
		words.Count(u.Plans, "plan"), duration(u.Seconds))
}

func (d Dependency) title() string { return subjectName(d.Subject) + " " + d.From + " to " + d.To }

// steps is what a finding says within an upgrade, which has its own advice.
func (r *Report) steps() []statement {
	all := r.ends()
	for _, caveat := range r.caveats() {
		all = append(all, statement{text: caveat})
	}
	return all
}

func (u *Upgrade) text(s Style) string {
	var p page
	p.add(s.bold(s.Wrap("", u.Finding())), s.Wrap("", oneLine(u.Compared, maxSentence)))
	var lines []string
	for _, d := range u.Upgrades {
		lines = append(lines, s.Wrap("  "+d.Status.mark(s)+" ", oneLine(d.title()+": "+d.Status.Label(), maxReason)))
		lines = append(lines, statementLines("      ", d.about(), s)...)
	}
	p.add(lines...)
	for _, d := range u.Upgrades {
		for _, f := range d.Findings {
			p.add(slices.Concat([]string{s.bold(s.Wrap("", f.Finding()))},
				symptomLines("  ", f.Failure, f.Changes, s), statementLines("  ", f.steps(), s))...)
		}
	}
	if len(u.Warnings) > 0 {
		p.add(append([]string{s.bold("New warnings, which are no regression:")},
			statementLines("  ", u.warnings(), s)...)...)
	}
	p.add(labelled("Note: ", u.caveats(), s)...)
	if len(u.Upgrades) > 0 && !u.Interrupted {
		p.add(s.faint(s.Wrap("", u.cost())))
		p.add(append([]string{s.bold("Versions to use:")}, statementLines("  ", u.advice(), s)...)...)
	}
	return p.String()
}

func (u *Upgrade) markdown() string {
	var p, findings page
	p.add("### " + prose(u.Finding(), maxSentence))
	p.add(prose(u.Compared, maxSentence))
	rows := []string{header("Dependency", "From", "To", "Result", "Use")}
	for _, d := range u.Upgrades {
		rows = append(rows, row(code(subjectName(d.Subject), maxName), prose(d.From, maxName), prose(d.To, maxName),
			d.Status.mark(Style{})+" "+prose(d.Status.Label(), maxName), prose(value(d.Recommended), maxName)))
		findings.section(prose(d.title(), maxReason), statementBullets(d.about()))
		for _, f := range d.Findings {
			var body page
			if len(f.Changes) == 0 {
				body.add(failureBlock(f.Failure))
			}
			body.add(changesBlock(f.Changes, 2*maxMessage))
			body.add(statementBullets(f.steps()))
			body.add(strings.Join(f.links(), "\n"))
			findings.section(prose(f.Finding(), maxSentence), strings.Join(body, "\n\n"))
		}
	}
	var end page
	end.section("New warnings, which are no regression", statementBullets(u.warnings()))
	end.section("Caveats", bullets(6000, u.caveats()))
	if len(u.Upgrades) > 0 {
		p.add(joinWithin(maxComment/4, rows))
		if !u.Interrupted {
			end.section("Versions to use", statementBullets(u.advice()))
			end.add(prose(u.cost(), maxSentence))
		}
	}
	// The findings get the room that the table and the advice leave.
	findings = findings.fitting(maxComment - len(p.String()) - len(end.String()))
	return slices.Concat(p, findings, end).String()
}
