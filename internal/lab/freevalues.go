package lab

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// providersWords returns the parts of a result that a provider wrote, and may have put a value into.
func providersWords(res trial.Result) string {
	var parts []string
	if f := res.Failure; f != nil && f.Kind == failure.Crash && !runtimesOwn.MatchString(f.Message) {
		message, _, _ := strings.Cut(f.Trace, "\ngoroutine ")
		parts = append(parts, f.Message, message)
	}
	diagnostics := errorsOf(res)
	for _, warning := range warningsOf(res.Output) {
		if f := failure.Parse("Error: " + warning); f != nil && len(f.Errors) > 0 {
			diagnostics = append(diagnostics, f.Errors[0])
		}
	}
	for _, d := range diagnostics {
		if d.FromProvider && !d.PluginLost() {
			parts = append(parts, d.Summary, d.Detail)
		}
	}
	return strings.Join(parts, "\n")
}

var (
	// runtimesOwn matches the panics that Go words itself, which hold types and indexes but no values.
	runtimesOwn = lazyregexp.New(`runtime error: |interface conversion: `)
	quotation   = lazyregexp.New(`"((?:[^"\\\n]|\\.)*)"|\B'([^'\n]*)'\B`)
	// prose matches a word, a name in snake or camel case, a version and a status code.
	prose = lazyregexp.New(`^(?:[A-Za-z][a-z]{0,19}(?:_[a-z]{1,20})*(?:'[a-z]+)?|[A-Z]{1,12}|` +
		`[a-z]*(?:[A-Z]{1,4}[a-z]{2,})+[A-Z]{0,4}|v?\d+(?:\.\d+){2}|\d{1,3})$`)
)

// freeValues returns what may be a value in a provider's words: each quotation, and each word that is no prose.
func freeValues(text string) (values []string) {
	for _, m := range quotation.FindAllStringSubmatch(text, -1) {
		values = append(values, m[1]+m[2])
	}
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, `"'.,:;()[]{}`)
		if !prose.MatchString(word) {
			values = append(values, word)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return !longEnough(value) })
}
