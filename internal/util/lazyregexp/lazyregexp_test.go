package lazyregexp

import (
	"slices"
	"testing"
)

func TestItMatches(t *testing.T) {
	got := New(`(\w+)=(\d+)`).FindStringSubmatch("a b=12 c=3")
	if want := []string{"b=12", "b", "12"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABrokenExpressionFailsTheTestsEvenIfUnused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("New took an expression that does not compile")
		}
	}()
	New(`(`)
}
