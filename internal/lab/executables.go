package lab

import (
	"context"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// WithExecutables hands use the files of the CLI and the providers among some builds. They last until it returns.
func (l *Lab) WithExecutables(ctx context.Context, builds trial.Builds, use func(paths []string) error) error {
	tools, err := l.builds.install(ctx, trial.Trial{Builds: builds, Config: l.Snapshot})
	defer tools.release()
	if err != nil {
		return err
	}
	return use(append(slices.Collect(maps.Values(tools.providers)), tools.cli))
}
