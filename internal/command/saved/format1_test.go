package saved

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestFormat1KeepsItsVerdicts(t *testing.T) {
	const all = "1.0.0 good 4, 1.1.0 bad 3, 1.2.0 bad 1, 1.3.0 different 4, 1.4.0 untestable 1"
	start := version.Must(version.NewVersion("1.2.0"))
	for name, c := range map[string]struct {
		old  findings1
		rule symptom.Rule
		want string
	}{
		"an error": {findings1{Want: &failure.Failure{Kind: failure.Error, Message: "no"}}, symptom.AnyFailure{}, all},
		"--match":  {findings1{Want: &failure.Failure{Kind: failure.Error, Message: "no"}}, symptom.Match{}, all},
		"a fenced crash": {findings1{
			Want:          &failure.Failure{Kind: failure.Crash, Message: "panic: [redacted]", Frames: []string{"main.f"}},
			FailedInApply: true, ApplyTook: 1, Watched: []string{"a.b"},
		}, symptom.Like{}, all},
		"a replacement": {findings1{
			Want: &failure.Failure{Kind: failure.Diff, Message: "a.b must be replaced", Addresses: []string{"a.b"}},
		}, symptom.Replacement{}, all},
		"a change": {findings1{
			Want: &failure.Failure{Kind: failure.Diff, Message: "a.b will be updated in place", Addresses: []string{"a.b"}},
		}, symptom.AnyChange{}, all},
		"a masked error": {findings1{Want: &failure.Failure{Kind: failure.Error, Message: "no [redacted]"}}, nil, "1.0.0 good 4, 1.4.0 untestable 1"},
		"a script":       {findings1{Want: &failure.Failure{Kind: failure.Script}}, nil, "1.0.0 good 4, 1.4.0 untestable 1"},
	} {
		bad := tally1{Verdict: bisect.Bad, Runs: 1, Failures: 1}
		if c.old.Want.Kind == failure.Diff {
			bad.Diff = c.old.Want
		}
		flaky := bad
		flaky.Runs = 3
		c.old.Start, c.old.Tallies = start, map[string]tally1{
			"1.0.0": {Verdict: bisect.Good, Runs: 4}, "1.1.0": flaky, "1.2.0": bad,
			"1.3.0": {Verdict: bisect.Different, Runs: 4}, "1.4.0": {Verdict: bisect.Untestable, Runs: 1},
		}
		p, err := c.old.progress(subject.Set{CLI: subject.CLI(start, false, nil)})
		if err != nil || (p.Start == nil) != (c.rule == nil) {
			t.Fatalf("%s: got %+v and %v", name, p, err)
		}
		judge := symptom.Observation.Verdict
		if p.Start != nil {
			judge = symptom.MatchersFor(p.Start.Seen, c.rule.Pick(p.Start.Seen)...)[0].Judge
		}
		var judged []search.Run[trial.Verdict]
		for _, entry := range p.Entries {
			judged = append(judged, search.Run[trial.Verdict]{Key: entry.Key, Seen: judge(entry.Seen)})
		}
		e := search.Weigh(judged, "", search.Policy{Repeat: 4})
		var got []string
		for _, key := range slices.Sorted(maps.Keys(e.Tallies)) {
			got = append(got, fmt.Sprintf("%s %s %d", strings.TrimPrefix(key, "cli "), e.Settled(key), e.Tallies[key].Runs))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
