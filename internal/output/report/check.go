package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Status is how one case of a check came out.
type Status string

// The statuses of a case.
const (
	Passing      Status = "passing"
	Regressed    Status = "regressed"
	Fixed        Status = "fixed"
	StillFailing Status = "still_failing"
	Untestable   Status = "untestable"
)

// A Check is the answer of `tfbisect check`.
type Check struct {
	FormatVersion string  `json:"format_version"`
	Run           string  `json:"run,omitempty"` // the id of the saved run
	Candidate     string  `json:"candidate"`     // a version or a local build's path
	Shard         string  `json:"shard,omitempty"`
	Interrupted   bool    `json:"interrupted,omitempty"`
	Cases         []Case  `json:"cases"`
	Seconds       float64 `json:"seconds"`
}

// A Case is one configuration of a check.
type Case struct {
	Name     string           `json:"name"`
	Status   Status           `json:"status"`
	Reason   string           `json:"reason"`
	Subject  string           `json:"subject"`
	Baseline string           `json:"baseline"`
	Fenced   bool             `json:"fenced"`
	Replayed bool             `json:"replayed"`
	Failure  *failure.Failure `json:"failure"`
	Changes  []Change         `json:"changes,omitempty"`
	// StoppedAtFence is set if the fence kept the candidate's apply from finishing.
	StoppedAtFence bool `json:"stopped_at_fence,omitempty"`
	// UpgradeTested is set if the upgrade test was asked for, and says whether it was made.
	UpgradeTested *bool `json:"upgrade_tested,omitempty"`
	// Bisect is the search that followed a regression.
	Bisect  *Report `json:"bisect,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Statuses lists the statuses, the most urgent first.
var Statuses = []Status{Regressed, Untestable, StillFailing, Fixed, Passing}

// Label is the status in words.
func (s Status) Label() string { return oneLine(strings.ReplaceAll(string(s), "_", " "), maxName) }

// Label is the case's status in words, with whatever keeps a success from being a plain one.
func (k Case) Label() string {
	label := k.Status.Label()
	if !k.succeeded() {
		return label
	}
	if k.StoppedAtFence {
		label += " as far as the fence"
	}
	if k.upgradeOmitted() {
		label += ", upgrade not tested"
	}
	return label
}

func (k Case) succeeded() bool { return k.Status == Passing || k.Status == Fixed }

// upgradeOmitted reports whether a success rests on less than was asked for.
func (k Case) upgradeOmitted() bool {
	return k.succeeded() && k.UpgradeTested != nil && !*k.UpgradeTested
}

// plainlyPassing reports whether there is no more to say of a case than its status.
func (k Case) plainlyPassing() bool { return k.Label() == Passing.Label() }

func (s Status) mark(style Style) string {
	switch s {
	case Passing, Fixed, Clean:
		return Mark(bisect.Good, style)
	case Regressed:
		return Mark(bisect.Bad, style)
	case StillFailing:
		return Mark(bisect.Different, style)
	}
	return Mark(bisect.Untestable, style)
}

// Finding is the check's answer in one line.
func (c *Check) Finding() string {
	tally := map[Status]int{}
	for _, k := range c.Cases {
		tally[k.Status]++
	}
	var parts []string
	for _, status := range Statuses {
		if n := tally[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status.Label()))
		}
	}
	line := "Checked " + oneLine(c.Candidate, maxReason) + " against " + words.Count(len(c.Cases), "case")
	if c.Shard != "" {
		line += " (shard " + oneLine(c.Shard, maxName) + ")"
	}
	if len(parts) > 0 {
		line += ": " + strings.Join(parts, ", ")
	}
	return line + "."
}

func (c *Check) caveats() (all []string) {
	if c.Interrupted {
		all = append(all, "The check was interrupted, so it does not cover every case.")
	}
	omitted := slices.DeleteFunc(slices.Clone(c.Cases), func(k Case) bool { return !k.upgradeOmitted() })
	if len(omitted) > 0 {
		all = append(all, fmt.Sprintf("The upgrade was not tested for %s that otherwise succeeded.",
			words.Count(len(omitted), "case")))
	}
	if slices.ContainsFunc(c.Cases, func(k Case) bool { return k.Fenced }) {
		all = append(all, fenceCaveat)
	}
	if slices.ContainsFunc(c.Cases, func(k Case) bool { return k.Replayed }) {
		all = append(all, replayCaveat)
	}
	return all
}

// byUrgency puts first what a reader, or a comment that is cut short, must not miss.
func (c *Check) byUrgency() []Case {
	return slices.SortedStableFunc(slices.Values(c.Cases), func(a, b Case) int {
		return slices.Index(Statuses, a.Status) - slices.Index(Statuses, b.Status)
	})
}

// search returns what the bisect of a regressed case found, and what limits that.
func (k Case) search() []statement {
	if k.Bisect == nil {
		return nil
	}
	all := k.Bisect.ends()
	if len(all) == 0 || k.Bisect.unfinished() {
		all = slices.Insert(all, 0, statement{text: k.Bisect.Finding()})
	}
	all = append(all, k.Bisect.pinBriefly()...)
	for _, caveat := range k.Bisect.caveats() {
		if (caveat != fenceCaveat || !k.Fenced) && caveat != replayCaveat {
			all = append(all, statement{text: caveat})
		}
	}
	for _, also := range k.Bisect.Also {
		all = append(all, say("Also: %s", strings.TrimSuffix(also.Finding(), ".")).quoting(also.Failure.Message))
	}
	return all
}

// details returns the lines that go below a case's name in text and JUnit.
func (k Case) details(prefix string, s Style) (lines []string) {
	shown := ""
	if k.Failure != nil {
		shown = oneLine(k.Failure.Message, maxMessage/2)
	}
	if reason := strings.TrimSpace(strings.TrimSuffix(oneLine(k.Reason, maxSentence), shown)); reason != "" {
		lines = append(lines, s.Wrap(prefix, reason))
	}
	return slices.Concat(lines, symptomLines(prefix, k.Failure, k.Changes, s), statementLines(prefix, k.search(), s))
}

func (c *Check) text(s Style) string {
	var p page
	var lines []string
	p.add(s.bold(s.Wrap("", c.Finding())))
	for _, k := range c.byUrgency() {
		title := oneLine(k.Name, maxReason) + ": " + k.Label()
		if k.Baseline != "" {
			title += " (baseline " + oneLine(k.Baseline, maxName) + ")"
		}
		lines = append(lines, s.Wrap(k.Status.mark(s)+" ", title))
		if !k.plainlyPassing() || k.Replayed { // a replay may have passed only as far as it was recorded
			lines = append(lines, k.details("    ", s)...)
		}
	}
	p.add(lines...)
	p.add(labelled("Note: ", c.caveats(), s)...)
	return p.String()
}

func (c *Check) markdown() string {
	var p page
	p.add("### " + prose(c.Finding(), maxSentence))
	p.add(bullets(maxSentence, c.caveats()))
	cases := c.byUrgency()
	rows := []string{header("Case", "Result", "Baseline", "Detail")}
	for _, k := range cases {
		result := k.Status.mark(Style{}) + " " + prose(k.Label(), maxName)
		rows = append(rows, row(code(k.Name, maxName), result, prose(k.Baseline, maxName), code(k.Reason, maxReason)))
	}
	if len(cases) > 0 {
		p.add(joinWithin(maxComment/2, rows))
	}
	for _, k := range cases {
		if k.Status != Regressed {
			continue
		}
		var body page
		body.add(failureBlock(k.Failure))
		body.add(changesBlock(k.Changes, maxMessage))
		body.add(statementBullets(k.search()))
		if k.Bisect != nil {
			if links := k.Bisect.links(); len(links) > 0 {
				body.add("Links:\n\n" + strings.Join(links, "\n"))
			}
		}
		if k.Failure != nil && k.Failure.Trace != "" {
			body.add(folded("Stack trace", codeBlock("text", k.Failure.Trace, maxTrace/3)))
		}
		p.section(code(k.Name, maxName), strings.Join(body, "\n\n"))
	}
	return p.comment()
}
