package journal

import (
	"slices"
	"testing"
)

func TestOnlyTheValuesOfANoteAreMasked(t *testing.T) {
	j := New(nil, "")
	j.Add("mock", "50")
	for range 2 {
		j.Note("Its mock_outputs give %q and %s, %d%% of them.", "mock", "hunter2", 50)
	}
	j.Add("hunter2")
	want := []string{`Its mock_outputs give "[redacted]" and [redacted], 50% of them.`}
	if got := j.Notes(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
