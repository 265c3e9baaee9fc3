package launch

import (
	"context"
	"io"
)

// Run runs spec in dir to its end. An error is an *exec.ExitError if the program failed.
func Run(ctx context.Context, dir string, spec Spec, args []string, stdout, stderr io.Writer) error {
	if spec.Fence != nil && spec.Stacks == "" {
		return runFenced(ctx, dir, spec, args, stdout, stderr)
	}
	cmd := Command(ctx, dir, spec, args...)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	return cmd.Run()
}
