package publish

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestEndsReachToTheNearestReleaseWithoutTheFailure(t *testing.T) {
	verdicts := map[rune]bisect.Verdict{'g': bisect.Good, 'b': bisect.Bad, 'd': bisect.Different, 'u': bisect.Untestable}
	for _, c := range []struct{ letters, before, want string }{
		{"ggbbgg", "good", "introduced 1.1.0 1.2.0, fixed 1.3.0 1.4.0"},
		{"gubbug", "untestable", "introduced 1.0.0 1.2.0, fixed 1.3.0 1.5.0"},
		{"gdbdg", "different", "introduced 1.1.0 1.2.0, fixed 1.2.0 1.3.0"},
		{"ubb", "untestable", "introduced <nil> 1.1.0"},
		{"bbg", report.Bounded, "fixed 1.1.0 1.2.0"},
	} {
		name := func(i int) *string { return new(fmt.Sprintf("1.%d.0", i)) }
		r := &report.Report{
			Outcome: report.Found, Failure: &failure.Failure{}, Before: &c.before,
			Introduced: name(strings.Index(c.letters, "b")), LastBad: name(strings.LastIndex(c.letters, "b")),
		}
		for i, letter := range c.letters {
			r.Probes = append(r.Probes, report.Probe{Version: *name(i), Verdict: verdicts[letter]})
		}
		var got []string
		for _, e := range endsOf(r) {
			got = append(got, fmt.Sprintf("%s %v %v", e.which, e.span.After, e.span.Through))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.letters, got, c.want)
		}
		r.Outcome = report.Stopped
		if ends := endsOf(r); ends != nil {
			t.Errorf("%s: an unfinished search has the ends %v", c.letters, ends)
		}
	}
}

func TestTypesIn(t *testing.T) {
	got := typesIn([]string{
		"acme_a.x", "acme_a.y[0]", `module.m["a.b"].module.data.data.acme_b.x["c.d"]`, "ephemeral.acme_c.x",
		"output.name", "module.m", "module.m.output.name", `provider["registry.terraform.io/acme/acme"]`,
	})
	if want := []string{"acme_a", "acme_b", "acme_c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
