package symptom

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestSymptomHasTheLocationsOfAllItsErrors(t *testing.T) {
	at := func(address string, line int, code string) failure.Diagnostic {
		location := failure.Location{File: "main.tf", Line: line, Code: code}
		return failure.Diagnostic{Summary: "Invalid size", Address: address, Location: location}
	}
	symptoms := ofErrors([]failure.Diagnostic{
		at("a_b.c[0]", 9, `size = "hunter2"`), at("a_b.c[1]", 9, `size = "hunter2"`), at("a_b.d", 2, "size = 0"),
	})
	if len(symptoms) != 1 {
		t.Fatalf("got %d symptoms", len(symptoms))
	}
	masked := symptoms[0].Masked(strings.NewReplacer("hunter2", "*").Replace)
	want := []failure.Location{{File: "main.tf", Line: 2, Code: "size = 0"}, {File: "main.tf", Line: 9, Code: `size = "*"`}}
	if diff := cmp.Diff(want, masked.Locations); diff != "" {
		t.Error(diff)
	}
	if code := symptoms[0].Locations[1].Code; code != `size = "hunter2"` {
		t.Errorf("masking a copy changed the original to %s", code)
	}
	if unplaced := ofErrors([]failure.Diagnostic{{Summary: "Invalid size"}}); unplaced[0].Key != masked.Key {
		t.Error("the key depends on the locations")
	}
}
