package investigate

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestAnErrorInEverNewWordsIsNoOutage(t *testing.T) {
	for want, later := range map[string]func(run int) string{
		"--match":        func(run int) string { return strings.Repeat("x", run) },
		"infrastructure": func(int) string { return "down" },
	} {
		tb := &table{releases: 4, bugs: func(run int, _ trial.Trial) []bug {
			if run == 0 {
				return []bug{{provider: "a", name: "first", until: 4}}
			}
			return []bug{{provider: "a", name: later(run), until: 4}}
		}}
		r, err := tb.investigate(2, spec.Request{})
		if advised := slices.Contains(r.Next, rewordedStep); advised != (want == "--match") {
			t.Errorf("want %q, got %q", want, r.Next)
		}
		if err == nil || !strings.Contains(err.Error(), want) || r.Introduced != nil {
			t.Errorf("want %q, got %v and %+v", want, err, r)
		}
	}
}
