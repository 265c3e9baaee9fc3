package process

import (
	"slices"
	"testing"
)

func TestDescendants(t *testing.T) {
	tree := Tree{1: {2, 3}, 2: {4}, 4: {5}, 7: {8}, 8: {7}}
	for pid, want := range map[int][]int{1: {2, 3, 4, 5}, 2: {4, 5}, 3: nil, 6: nil, 7: {8}} {
		if got := tree.Descendants(pid); !slices.Equal(got, want) {
			t.Errorf("below %d: got %v, want %v", pid, got, want)
		}
	}
}
