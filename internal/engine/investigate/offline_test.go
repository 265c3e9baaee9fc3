package investigate

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestPassedOver(t *testing.T) {
	verdicts := map[rune]bisect.Verdict{'S': bisect.Bad, 'b': bisect.Bad, 'g': bisect.Good, 'u': bisect.Untestable}
	// c is a cached release that has not run, and a dot one that is not cached.
	for letters, want := range map[string][]int{
		"cgbcbSgc":   nil,
		"uc.uuS":     {1},
		"Suucuc.u":   {3, 5},
		"cgucuuSgcc": {3},
	} {
		known := map[int]bisect.Verdict{}
		for i, letter := range letters {
			known[i] = verdicts[letter]
		}
		walk := bisect.Search{Len: len(letters), Start: strings.Index(letters, "S"), Halve: true}
		if got := passedOver(walk, known, func(i int) bool { return letters[i] == 'c' }); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", letters, got, want)
		}
	}
}
