package wording

import (
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// requestChanged is the headline where no release was seen to work, and some send another request.
func (r result) requestChanged() string {
	text := r.name() + " " + r.symptom() + ", as the API rejects a request that changed "
	for i, c := range r.RequestChanges {
		if i > 0 {
			text += ", and again "
		}
		text += whereChanged(c)
	}
	return text + "."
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
		all = append(all, layout.Line{
			layout.Words(c.Rejected + " sends the rejected"), layout.Quote(c.Request).Then("."),
			layout.Words("That of " + c.Other + " differs in"), fields,
		})
	}
	return all
}
