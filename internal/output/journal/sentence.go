package journal

import (
	"fmt"
	"io"

	"github.com/tfbisect/tfbisect/internal/secret/redact"
)

// A sentence is tfbisect's own words, and the values that go into them. Only those are masked, bar counts: if a
// secret happens to be one of the words, hiding it there would spoil the sentence and give the secret away.
type sentence struct {
	format string
	args   []any
}

func (s sentence) masked(m *redact.Masker) string {
	args := make([]any, len(s.args))
	for i, arg := range s.args {
		args[i] = maskedValue{arg, m}
		if _, isCount := arg.(int); isCount {
			args[i] = arg
		}
	}
	return fmt.Sprintf(s.format, args...)
}

type maskedValue struct {
	value  any
	masker *redact.Masker
}

// Format implements fmt.Formatter.
func (v maskedValue) Format(out fmt.State, verb rune) {
	_, _ = io.WriteString(out, v.masker.Mask(fmt.Sprintf(fmt.FormatString(out, verb), v.value))) // it is a buffer
}
