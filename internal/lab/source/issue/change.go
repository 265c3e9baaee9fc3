package issue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A PlannedChange is what a pasted plan shows: its replacements, or if it has none, its updates.
type PlannedChange struct {
	// Heading is the first, in Terraform's words. It is empty if the text shows no such change.
	Heading  string
	Replaces bool
	Lines    []trial.PlanLine
}

const (
	replaced, updated = "must be replaced", "will be updated in-place"
	forces            = "# forces replacement"
	notYetKnown       = "(known after apply)"
)

var (
	planHeading = lazyregexp.New(`(\S+\.\S+) (` + replaced + `|` + updated + `|will be \w+)`)
	// attributeLine has a sign, a name, and a value unless it opens a block.
	attributeLine = lazyregexp.New(`(?:^|[\s\x60])([~+!-]) +"?([^\s"=]+)"? *(?:= *(.*)|\{\s*)$`)
)

// A pastedResource is one heading of a plan, and the lines below it that matter.
type pastedResource struct {
	heading, action, resourceType string
	lines                         []trial.PlanLine
}

func findChange(prose []passage) (found PlannedChange) {
	var resources []*pastedResource
	for _, p := range prose {
		resources = append(resources, resourcesIn(p)...)
	}
	found.Replaces = slices.ContainsFunc(resources, func(r *pastedResource) bool { return r.action == replaced })
	// Prose repeats a heading without its lines, which must not make every change to that type count.
	hasLines := func(r *pastedResource) bool { return len(r.lines) > 0 }
	resources = slices.DeleteFunc(resources, func(r *pastedResource) bool {
		return r.action != replaced && (found.Replaces || r.action != updated)
	})
	detailed := slices.ContainsFunc(resources, hasLines)
	for _, r := range resources {
		found.Heading = cmp.Or(found.Heading, r.heading)
		found.Lines = append(found.Lines, r.lines...)
		if !detailed {
			found.Lines = append(found.Lines, trial.PlanLine{Type: r.resourceType})
		}
	}
	// What is not yet known mostly follows from what is.
	isUnknown := func(l trial.PlanLine) bool { return l.After == notYetKnown }
	if known := slices.DeleteFunc(slices.Clone(found.Lines), isUnknown); len(known) > 0 && !found.Replaces {
		found.Lines = known
	}
	return found
}

func resourcesIn(p passage) (all []*pastedResource) {
	current := &pastedResource{}
	for _, l := range p.lines {
		if isWishedFor(l) || !strings.Contains(l.text, " be ") && !strings.ContainsAny(l.text, "={#") {
			continue
		}
		text, _, forced := strings.Cut(strings.TrimSpace(failure.Clean(l.text)), forces)
		line, isAttribute := planLineOf(text)
		switch m := planHeading.FindStringSubmatch(text); {
		case forced && isAttribute && current.action != replaced: // its heading was cut off
			current = &pastedResource{heading: line.Name + " forces a replacement", action: replaced}
			all = append(all, current)
		case m != nil && !isAttribute:
			steps := tflang.AddressSteps(strings.Trim(m[1], "#`*\""))
			current = &pastedResource{heading: m[0], action: m[2]}
			if len(steps) > 1 {
				current.resourceType = steps[len(steps)-2]
			}
			all = append(all, current)
		}
		if isAttribute && (forced || current.action == updated) {
			line.Type = current.resourceType
			current.lines = append(current.lines, line)
		}
	}
	return all
}

func planLineOf(text string) (_ trial.PlanLine, is bool) {
	m := attributeLine.FindStringSubmatch(text)
	if m == nil {
		return trial.PlanLine{}, false
	}
	value := strings.TrimSpace(m[3])
	if at := strings.LastIndex(value, " -> "); at >= 0 {
		value = value[at+len(" -> "):]
	} else if m[1] == "-" {
		value = "null"
	}
	return trial.PlanLine{Name: m[2], After: value}, true
}
