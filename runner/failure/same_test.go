package failure

import "testing"

func TestSameResource(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a.b[0]", `a.b["k\"]"]`}:                 true,
		{"a.b", `module.m["k"].module.n.a.b`}:     true,
		{"module.n.a.b", "module.m.module.n.a.b"}: true,
		{"module.m.a.b", "module.n.a.b"}:          false,
		{"a.b", "data.a.b"}:                       false,
		{"a.b", "xa.b"}:                           false,
	} {
		if SameResource(pair[0], pair[1]) != want || SameResource(pair[1], pair[0]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}
