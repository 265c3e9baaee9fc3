package investigate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Each letter is a release. n, o and x are wordings of an error on one resource, e is on another, and a dot works.
func TestAnEarlierWordingIsFollowed(t *testing.T) {
	for _, c := range []struct{ letters, want, note string }{
		{"..ooonnn", "5-7 2-4", "from acme/a 1.2.0 on. Before 1.5.0"},
		{"..ooonn.", "5-6 2-4", "from acme/a 1.2.0 on"},
		{".xoooonn", "6-7 1-1", "from acme/a 1.1.0 on. Before 1.6.0"},
		{"..eeennn", "5-7", ""},
		{"..ooennn", "5-7", ""},
		{"ooooonnn", "", ""},
		{".oo..nnn", "5-7", ""},
	} {
		tb := &table{releases: len(c.letters), atHand: true}
		tb.bugs = func(_ int, run trial.Trial) []bug {
			letter := c.letters[minorOf(run.Builds.Of(trial.Product{Provider: address("a")}).Version)]
			b := bug{provider: "a", name: "thing/" + string(letter), until: len(c.letters)}
			switch letter {
			case '.':
				return nil
			case 'e':
				b.name = "other"
			}
			return []bug{b}
		}
		r, err := tb.investigate(6, spec.Request{})
		if err != nil {
			t.Fatalf("%s: %v", c.letters, err)
		}
		var ranges []string
		for _, f := range r.Findings() {
			if !f.HasRange() {
				continue
			}
			ranges = append(ranges, fmt.Sprintf("%d-%d", minorOf(versionOf(*f.Introduced)), minorOf(versionOf(*f.LastBad))))
		}
		notes := strings.Join(r.Notes, "\n")
		if got := strings.Join(ranges, " "); got != c.want || r.Failure.Message != "thing/n" {
			t.Errorf("%s: got %s for %q, want %s", c.letters, got, r.Failure.Message, c.want)
		}
		if !strings.Contains(notes, c.note) || c.note == "" && strings.Contains(notes, "other words") {
			t.Errorf("%s: the notes are %q", c.letters, notes)
		}
	}
}
