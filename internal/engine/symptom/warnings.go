package symptom

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var (
	// endOfWarning is what Terraform prints after a warning, with nothing else to mark its end.
	endOfWarning = lazyregexp.New(`(?m)^(Error: |─────|\(and \S+ more similar|` +
		`\S+: (Refreshing state|Reading|Creating)\.\.\.|` +
		`Terraform (used|will|has)|OpenTofu (used|will|has)|No changes\.|` +
		`Changes to Outputs|Note: |Saved the plan|Planning failed)`)
	// ownWarning is one that comes from how tfbisect runs Terraform.
	ownWarning = lazyregexp.New(`^(Provider development overrides|Resource targeting is in effect|` +
		`Applied changes may be incomplete)`)
)

// warningsIn reads the warnings of an uncoloured output.
func warningsIn(output string) []Symptom {
	var diagnostics []failure.Diagnostic
	for _, text := range strings.Split("\n"+output, "\nWarning: ")[1:] {
		if end := endOfWarning.FindStringIndex(text); end != nil {
			text = text[:end[0]]
		}
		if f := failure.Parse("Error: " + text); f != nil && !ownWarning.MatchString(text) {
			diagnostics = append(diagnostics, f.Errors...)
		}
	}
	warnings := ofErrors(diagnostics)
	for i, w := range warnings {
		warnings[i] = Symptom{Failure: w.Failure, Key: "warning " + w.Key}
		warnings[i].Kind = failure.Warning
	}
	return warnings
}

// NewWarnings returns the warnings of a run that another lacks.
func NewWarnings(before, now Observation) []Symptom {
	return slices.DeleteFunc(slices.Clone(now.Warnings), func(w Symptom) bool {
		return slices.ContainsFunc(before.Warnings, w.same)
	})
}
