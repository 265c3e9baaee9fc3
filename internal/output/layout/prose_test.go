package layout

import "testing"

func TestASentencesBracketsStayOutOfCode(t *testing.T) {
	for sentence, want := range map[string]string{
		"it changes (keepers, a_b).": "it changes (keepers, `a_b`).",
		"it changes (a_b, keepers)":  "it changes (`a_b`, keepers)",
		"it calls f_g(x).":           "it calls `f_g(x)`.",
		"so (it calls f_g(x))":       "so (it calls `f_g(x)`)",
		"a lone )":                   "a lone `)`",
	} {
		if got := prose(sentence); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
