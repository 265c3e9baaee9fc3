package process

import (
	"os"
	"slices"
	"testing"
)

func TestThisProcessIsInTheTable(t *testing.T) {
	self := os.Getpid()
	if !slices.Contains(ReadTree()[os.Getppid()], self) {
		t.Errorf("%d is no child of %d, but of %d", self, os.Getppid(), Parent(self))
	}
	if got := Name(self); got != "process.test" {
		t.Errorf("its name is %q", got)
	}
}
