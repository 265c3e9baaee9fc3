package wording

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestChangelog(t *testing.T) {
	r := history("gSbg")
	for n := range 12 {
		text := fmt.Sprintf("resource/sample_thing: Add `rule` ([#%d](https://example.test/%[1]d)), thanks @someone", n)
		r.Changelog = append(r.Changelog, report.ChangelogLine{Version: "1.1.0", Text: text, End: report.Beginning})
	}
	r.Changelog = append(r.Changelog, report.ChangelogLine{Version: "1.3.0", Text: "Fix a crash", End: report.Ending})
	golden(t, "changelog", r, "text", "markdown")

	regressed := report.Case{Name: "thing", Status: report.Regressed, Baseline: "1.0.0", Failure: r.Failure, Bisect: r}
	golden(t, "changelog-check", &report.Check{Candidate: "1.1.0", Cases: []report.Case{regressed}}, "text", "markdown")

	oldest := history("Sbg")
	oldest.Changelog = []report.ChangelogLine{{Version: "1.0.0", Text: "First release", End: report.Beginning}}
	golden(t, "changelog-oldest", oldest, "text")

	for chunk := range slices.Chunk(hazards, 5) {
		r.Changelog = nil
		for _, s := range chunk {
			r.Changelog = append(r.Changelog, report.ChangelogLine{Version: "1.1.0", Text: s + "x" + s, End: report.Ending})
		}
		checkMarkdown(t, markdown(r))
	}
}
