package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestInItsPlace(t *testing.T) {
	at := func(summary, address string, line int) failure.Diagnostic {
		return failure.Diagnostic{Summary: summary, Address: address, Location: failure.Location{File: "main.tf", Line: line}}
	}
	failing := func(errors ...failure.Diagnostic) Observation { return Observation{Failures: ofErrors(errors)} }
	own := at("A name is needed", "a_b.c", 3)
	beside := at("The size is wrong", "a_b.c", 4)
	sought := MatchersFor(failing(own, beside), failing(own).Failures...)[0]
	for name, c := range map[string]struct {
		seen Observation
		want bool
	}{
		"its resource":              {failing(at("Missing name", "a_b.c[0]", 2)), true},
		"its line":                  {failing(at("Missing name", "", 3)), true},
		"another line":              {failing(at("Missing name", "", 9)), false},
		"another resource":          {failing(at("Missing name", "a_b.d", 3)), false},
		"the error itself":          {failing(own, at("Missing name", "a_b.c", 3)), false},
		"an error that it had too":  {failing(beside), false},
		"a state that is too young": {failing(at("Resource instance managed by newer provider version", "a_b.c", 3)), false},
		"a crash":                   {Observation{Failures: []Symptom{Of(failure.Failure{Kind: failure.Crash, Addresses: []string{"a_b.c"}})}}, false},
	} {
		if other, found := sought.InItsPlace(c.seen); found != c.want {
			t.Errorf("%s: got %q", name, other.Message)
		}
	}
}
