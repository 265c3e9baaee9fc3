package upgrade

import (
	"fmt"
	"testing"
)

func TestANarrowRunsSymptomsAreNotGivenAsAll(t *testing.T) {
	var o outcome
	o.addDeadEnd("1.9.0", "a.one is replaced", true)
	o.addDeadEnd("1.8.0", "a.two is replaced", true)
	o.addDeadEnd("1.7.0", "a.two is replaced", false)
	const want = "[On 1.9.0 instead: a.one is replaced (other resources were not planned) " +
		"On 1.7.0, 1.8.0 instead: a.two is replaced]"
	if got := fmt.Sprint(o.deadEnds); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
