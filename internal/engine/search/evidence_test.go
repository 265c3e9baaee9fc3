package search

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// runsOf reads runs written as KEY:VERDICT, with t after the verdict's letter for tuned,
// n for narrow and h for hidden. The start's key is s.
func runsOf(text string) (runs []Run[trial.Verdict]) {
	verdicts := map[byte]bisect.Verdict{'B': bisect.Bad, 'G': bisect.Good, 'D': bisect.Different, 'U': bisect.Untestable}
	for word := range strings.FieldsSeq(text) {
		key, letters, _ := strings.Cut(word, ":")
		runs = append(runs, Run[trial.Verdict]{
			Key: key, Seen: trial.Verdict{Is: verdicts[letters[0]], Hidden: strings.Contains(letters, "h")},
			Conditions: Conditions{Tuned: strings.Contains(letters, "t"), Narrow: strings.Contains(letters, "n")},
		})
	}
	return runs
}

func TestWeigh(t *testing.T) {
	free := Policy{MayTune: true, MayNarrow: true}
	for name, c := range map[string]struct {
		runs   string
		policy Policy
		want   string
	}{
		"steady":                        {"s:B a:Bt b:Gt c:Ut", free, "a=bad b=good c=untestable s=bad, 2/0 x1 tuned"},
		"a miss drops tuned passes":     {"s:B a:Bt b:Gt s:Gt s:B", free, "a=bad s=bad, 3/1 x10"},
		"a race is never tuned":         {"s:B b:G", Policy{MayTune: true, Racy: true}, "b= s=bad, 1/0 x13"},
		"a rare failure needs more":     {"s:G s:G s:G s:B", Policy{}, "s=bad, 1/3 x41"},
		"--repeat fixes the number":     {"s:G s:B b:G b:G c:G", Policy{Repeat: 2}, "b=good c= s=bad, 1/1 x2"},
		"one failure outweighs passes":  {"s:B b:G b:G b:B", Policy{Repeat: 5}, "b=bad s=bad, 2/2 x5"},
		"a crash in the way is no miss": {"s:B s:Dh", free, "s=bad, 1/0 x1 tuned"},
		"nor is an untestable run":      {"s:B s:U", free, "s=bad, 1/0 x1 tuned"},
		"narrow runs stand in":          {"s:B s:Bn a:Gn b:Bn b:B", free, "a=good b=bad s=bad, 4/0 x1 tuned narrow"},
		"a narrow miss is a miss":       {"s:B s:Bn s:Gn a:Gn", free, "a= s=bad, 2/1 x11 narrow"},
		"unless the start passes alone": {"s:B s:Gn a:Gn", free, "s=bad, 1/0 x1 tuned"},
		"or the whole disagrees":        {"s:B s:Bn a:Gn b:Gn b:D", free, "b=different s=bad, 1/0 x1 tuned"},
	} {
		e := Weigh(runsOf(c.runs), "s", c.policy)
		var settled []string
		for _, key := range slices.Sorted(maps.Keys(e.Tallies)) {
			settled = append(settled, key+"="+string(e.Settled(key)))
		}
		got := fmt.Sprintf("%s, %d/%d x%d", strings.Join(settled, " "), e.Hits, e.Misses, e.Repeats)
		if e.Tuned {
			got += " tuned"
		}
		if e.Narrow {
			got += " narrow"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
