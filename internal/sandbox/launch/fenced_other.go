//go:build !linux

package launch

import (
	"context"
	"io"
	"os/exec"
)

// runFenced returns the fence's own reason why it is not available here.
func runFenced(_ context.Context, _ string, spec Spec, _ []string, _, _ io.Writer) error {
	_, err := spec.Fence.Start(&exec.Cmd{})
	return err
}
