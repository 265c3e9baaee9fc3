package failure

import (
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	// conditionSummaries head the errors whose detail is an error_message, which may quote any value.
	conditionSummaries = []string{
		"Test assertion failed", "Check block assertion failed", "Resource precondition failed",
		"Resource postcondition failed", "Module output value precondition failed",
	}
	sourceLine     = lazyregexp.New(`^\s*\d+:(.*)$`)
	validationRule = lazyregexp.New(`This was checked by the validation rule at (.+:\d+,[\d,-]+)\.$`)
)

// conditionOf names the user's own condition that an error is about, or returns "". body follows the summary.
// It goes by the block and the source rather than the line, which moves when a file is edited or reduced.
func conditionOf(d Diagnostic, body []string) string {
	block, source := snippetIn(body)
	if blockAddress(block) != "" {
		block = "" // addresses are compared apart, as a paste has other names
	}
	// A validation's snippet shows where the value comes from, and not the rule.
	if m := validationRule.FindStringSubmatch(d.Detail); m != nil {
		source = path.Base(strings.ReplaceAll(m[1], `\`, "/"))
	} else if source == "" || !slices.Contains(conditionSummaries, d.Summary) {
		return ""
	}
	return strings.Join([]string{d.Summary, block, source}, "|")
}

// snippetIn returns the block that the first snippet is in, and its source without white space.
func snippetIn(body []string) (block, source string) {
	at := slices.IndexFunc(body, onLine.MatchString)
	if at < 0 {
		return "", ""
	}
	for _, line := range body[at+1:] {
		if m := sourceLine.FindStringSubmatch(line); m != nil {
			source += strings.Join(strings.Fields(m[1]), "")
		} else if hasText(line) {
			break
		}
	}
	return onLine.FindStringSubmatch(body[at])[3], source
}

// identity is equal for errors that say the same, or that come from one condition.
func (d Diagnostic) identity() string {
	if d.Condition != "" {
		return d.Condition
	}
	return gist(d.String())
}

// identity is that of the error behind Message.
func (f *Failure) identity() string {
	if f.Kind == Error && len(f.Errors) > 0 && f.Errors[0].Condition != "" {
		return f.Errors[0].Condition
	}
	return gist(f.Message)
}
