package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner"
)

// seeing returns what a plan shows, written as for a table.
func seeing(t *testing.T, shown string) symptom.Observation {
	t.Helper()
	return symptom.Observe(resultOf(strings.Split(shown, ", ")))
}

func TestWhatIsNew(t *testing.T) {
	const none = "-"
	for name, c := range map[string]struct {
		base, sameCode, now string
		onlyReplacements    bool
		want                string
	}{
		"drift":                 {base: "update a.r", sameCode: none, now: "update a.r", want: ""},
		"another value":         {base: "update a.r 1", sameCode: none, now: "update a.r 2", want: "fresh a.r"},
		"drift turns harmful":   {base: "update a.r", sameCode: none, now: "replace a.r", want: "fresh a.r"},
		"drift goes":            {base: "update a.r", sameCode: none, now: "", want: ""},
		"own change":            {sameCode: "update a.r", now: "update a.r, update b.r", want: "fresh b.r; own a.r"},
		"own value, changed":    {sameCode: "update a.r 1", now: "update a.r 2", want: "fresh a.r; own a.r"},
		"own error":             {sameCode: "error a.r", now: "error a.r", want: "own a.r; doubt"},
		"both fail":             {base: "error a.r", sameCode: none, now: "error a.r", want: "doubt"},
		"behind an old crash":   {base: "crash a.r", sameCode: none, now: "update b.r", want: "unknown b.r; doubt"},
		"an update may pass":    {sameCode: none, now: "update a.r", onlyReplacements: true, want: "allowed a.r"},
		"a deletion may not":    {sameCode: none, now: "delete a.r", onlyReplacements: true, want: "fresh a.r"},
		"nor may a new failure": {sameCode: none, now: "error a.r", onlyReplacements: true, want: "fresh a.r; doubt"},
	} {
		b := baseline{base: seeing(t, c.base), onlyReplacements: c.onlyReplacements}
		if c.sameCode != none {
			b.sameCode = append(b.sameCode, seeing(t, c.sameCode))
		}
		if got := outlineOfNews(b.compare(seeing(t, c.now))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func outlineOfNews(n news) string {
	var parts []string
	add := func(label string, symptoms []symptom.Symptom) {
		for _, s := range symptoms {
			parts = append(parts, fmt.Sprint(label, " ", s.Addresses[0]))
		}
	}
	add("fresh", n.fresh)
	add("unknown", n.unknown)
	add("own", n.own)
	add("allowed", n.allowed)
	if n.doubt != "" {
		parts = append(parts, "doubt")
	}
	return strings.Join(parts, "; ")
}

func TestWhichBlocksTheBranchAddedOrRemoved(t *testing.T) {
	base := map[string]bool{"a.kept": true, "a.gone": true, "module.m": true}
	work := map[string]bool{"a.kept": true, "module.m": true, "module.added": true}
	for change, want := range map[string]bool{
		"delete a.kept[0]": false, `delete a.gone["x.y"]`: true, "create module.m.a.inside": false,
		"create module.added[1].a.inside": true, "update module.added.a.moved": false, "delete module.added.a.moved": false,
	} {
		action, address, _ := strings.Cut(change, " ")
		if got := followsFrom(base, work, symptom.Change{Address: address, Action: runner.Action(action)}); got != want {
			t.Errorf("%s: got %t", change, got)
		}
	}
}

func TestRaisedSchemas(t *testing.T) {
	old := map[string]uint64{"same": 1, "raised": 0, "lowered": 2, "unused": 0}
	now := map[string]uint64{"same": 1, "raised": 1, "lowered": 1, "unused": 1, "new": 1}
	if got := raisedSchemas(old, now, []string{"same", "raised", "lowered", "new"}); fmt.Sprint(got) != "[raised]" {
		t.Errorf("got %v", got)
	}
}
