package wording

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/changelog"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// changelog quotes up to shown lines for each end. It never says that one of them is the cause.
func (r result) changelog(shown int) []layout.Block {
	beginning := "Where it begins, the changelog mentions:"
	if r.LastGood == nil {
		beginning = "For the oldest release seen with it, the changelog mentions:"
	}
	return slices.Concat(
		r.mentions(report.Beginning, beginning, shown),
		r.mentions(report.Ending, "Where it ends, the changelog mentions:", shown),
	)
}

func (r result) mentions(end report.End, caption string, shown int) []layout.Block {
	var items []layout.Line
	for _, l := range r.Changelog {
		if l.End == end {
			release := layout.Words(inert.Line(l.Version, maxName)).Then(":")
			items = append(items, append(layout.Line{release}, quoted(changelog.WithoutLinks(l.Text), maxReason)...))
		}
	}
	if len(items) == 0 {
		return nil
	}
	if more := len(items) - shown; more > 1 {
		items = append(items[:shown], say("and %d more, which `--format json` lists.", more))
	}
	return []layout.Block{layout.Captioned{Caption: line(caption), Items: items}}
}
