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

// runtimesOwn matches the panics that Go words itself, which hold types and indexes but no values.
var runtimesOwn = lazyregexp.New(`runtime error: |interface conversion: `)

var (
	// longWord is longer than any group of a UUID, and no longer than a password of eight characters in base32.
	longWord = lazyregexp.New(`[A-Za-z\d+]{13,}=*`)
	syllable = lazyregexp.New(`[A-Z]?[a-z]{3,}`)
	// plainWord is in capitals, a number or a pointer.
	plainWord = lazyregexp.New(`^(?:[A-Z]+|[\d+]+|\d{8}T\d{6}Z|0x[\da-f]+)=*$`)
)

// opaqueWords returns the long words that no one could read. Each may be a secret in an encoding that is not known.
func opaqueWords(text string) []string {
	return slices.DeleteFunc(longWord.FindAllString(text, -1), func(word string) bool {
		readable := len(strings.Join(syllable.FindAllString(word, -1), ""))
		return 5*readable >= 3*len(word) || plainWord.MatchString(word)
	})
}
