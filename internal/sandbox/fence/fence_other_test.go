//go:build !linux

package fence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

func TestRefusedOutsideLinux(t *testing.T) {
	_, newErr := fence.New(t.TempDir())
	cmd := launch.Command(t.Context(), t.TempDir(), launch.Spec{Path: "go", Fence: &fence.Fence{}}, "version")
	must(t, cmd.Err)
	out, _ := cmd.CombinedOutput()
	for _, text := range []string{fmt.Sprint(fence.Check(t.Context(), t.TempDir())), fmt.Sprint(newErr), string(out)} {
		if !strings.Contains(text, "docker run") {
			t.Errorf("no advice in %q", text)
		}
	}
}
