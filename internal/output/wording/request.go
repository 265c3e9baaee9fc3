package wording

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// requestChanged is the headline where no release was seen to work, and some send another request.
func (r result) requestChanged() string {
	return r.name() + " " + r.symptom() + ", as the API rejects a request that changed " + r.whereRequestChanged() + "."
}

// repliesDoNotHold is the headline where a release beside the range got the replies to another request than its own.
func (r result) repliesDoNotHold() string {
	return r.name() + " " + r.Start + " " + r.symptom() + " after a request that changed " + r.whereRequestChanged() +
		". The recording cannot show whether the other request works."
}

func (r result) whereRequestChanged() (text string) {
	for i, c := range r.RequestChanges {
		if i > 0 {
			text += ", and again "
		}
		text += whereChanged(c)
	}
	return text
}

func whereChanged(c report.RequestChange) string {
	before := c.Other
	after := c.Rejected
	if c.Newer {
		before = c.Rejected
		after = c.Other
	}
	if c.Exact {
		return "in " + after
	}
	return "after " + before + " and by " + after
}

// requestLines names the fields in which each other request differs.
func (r result) requestLines() (all []layout.Line) {
	for _, c := range r.RequestChanges {
		fields := layout.Words("its body.")
		if len(c.Fields) > 0 {
			fields = layout.Quote(words.List(c.Fields)).Then(".")
		}
		which := "rejected"
		if c.Accepted {
			which = "recorded"
		}
		all = append(all, layout.Line{
			layout.Words(c.Rejected + " sends the " + which), layout.Quote(c.Request).Then("."),
			layout.Words("That of " + c.Other + " differs in"), fields,
		})
	}
	return all
}

// differenceCaveats name the releases whose verdicts rest on the replies to a write that is not quite theirs.
func (r result) differenceCaveats() (all []string) {
	releases := map[string][]string{}
	for _, p := range r.Probes {
		if p.DiffersIn != "" {
			releases[p.DiffersIn] = append(releases[p.DiffersIn], p.Version)
		}
	}
	for _, fields := range slices.Sorted(maps.Keys(releases)) {
		all = append(all, "A write of "+list(releases[fields])+" differs from the recorded one in "+
			inert.Line(fields, maxReason)+". One leaves out what the other sends as false, 0 or empty, which counts as the same.")
	}
	return all
}
