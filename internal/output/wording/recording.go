package wording

import (
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// recording tells a provider's maintainer how to see the failure.
func (r result) recording() []layout.Block {
	if r.Recording == nil {
		return nil
	}
	if !r.Recording.Reduced {
		return []layout.Block{layout.Paragraph{
			layout.Words("This was replayed from a recording that holds secrets, and must not be posted."),
			layout.Quote(shellquote.Join("tfbisect", "reduce", r.Recording.File, "--out", "small.tfrec")),
			layout.Words("makes one that can be attached."),
		}}
	}
	run := []string{"tfbisect", "run", r.Recording.File}
	if r.Subject != "" && !r.is(report.CLI) {
		run = append(run, "--provider", r.Subject)
	}
	for _, address := range slices.Sorted(maps.Keys(r.Providers)) {
		if !strings.Contains(address, "/hashicorp/") {
			run = append(run, "--trust-provider", address)
		}
	}
	caption := layout.Line{
		layout.Words("With"), layout.Quote(r.Recording.File).Then(","),
		layout.Words("this runs on Linux with no cloud account and no network access for the provider. " +
			"Add `--repo .` in a clone of the provider to find the commit."),
	}
	return []layout.Block{
		layout.Code{Caption: caption, Language: "sh", Text: shellquote.Join(run...), Limit: maxMessage},
		layout.Paragraph(line("To keep it as a regression test, put the file in a directory " +
			"and run `tfbisect check DIR --candidate BUILD`.")),
	}
}
