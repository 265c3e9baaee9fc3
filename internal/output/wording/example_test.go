package wording

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestExample(t *testing.T) {
	r := history("gSg")
	r.Example = &report.Example{
		Files:      []report.File{{Name: "main.tf", Text: "resource \"sample_thing\" \"a\" {\n  rule {}\n}\n"}},
		OtherFiles: []string{"terraform.tfstate"}, Variables: []string{"token"}, NeedsSecrets: true,
		Commands: []string{"terraform init", "terraform plan"}, Search: "tfbisect run .",
	}
	golden(t, "example", r, "text", "markdown")

	for _, s := range hazards {
		r.Example = &report.Example{
			Files: []report.File{{Name: s, Text: s + "x\n" + s}}, OtherFiles: []string{s}, Variables: []string{s},
			Commands: []string{s}, Search: s,
		}
		checkMarkdown(t, markdown(r))
	}
}

func TestExampleIsShownWholeOrNotAtAll(t *testing.T) {
	r := history("gSg")
	long := strings.Repeat("# filler\n", 4000)
	r.Example = &report.Example{Files: []report.File{{Name: "a.tf", Text: long + "# end"}}}
	if got := markdown(r); !strings.Contains(got, long+"# end") {
		t.Error("a file that fits was cut")
	}
	r.Example.Files = append(r.Example.Files, r.Example.Files...)
	got := markdown(r)
	checkMarkdown(t, got)
	if strings.Contains(got, "filler") || !strings.Contains(got, "left out") || !strings.Contains(got, "goroutine 7") {
		t.Errorf("an example that does not fit gave:\n%.3000s", got)
	}
}
