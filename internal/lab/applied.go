package lab

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// ErrNoState means that a command ran to its end, and left no state.
var ErrNoState = errors.New("it leaves no state")

// A Keeper is a lab that keeps what its last finished trial left in the sandbox: the state, and
// the files, which for some resources are the very objects. It runs one trial at a time.
type Keeper struct {
	*Lab
	kept *workspace.Snapshot
	err  error
}

// Run implements trial.Runner.
func (k *Keeper) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	t.Inspect = func(sandbox *workspace.Sandbox) {
		if k.kept != nil {
			_ = k.kept.Close() // else it goes with the lab's folder
		}
		k.kept, k.err = k.snapshot(ctx, sandbox)
	}
	return k.Lab.Run(ctx, t)
}

func (k *Keeper) snapshot(ctx context.Context, sandbox *workspace.Sandbox) (*workspace.Snapshot, error) {
	if _, err := os.Stat(sandbox.State); err != nil {
		return nil, ErrNoState
	}
	input := k.options.Input
	input.Dir, input.StateFile, input.Vars, input.Edited = sandbox.Dir, sandbox.State, nil, nil
	for _, file := range sandbox.VarFiles {
		input.Vars = append(input.Vars, workspace.Var{File: file})
	}
	snapshot, err := k.SnapshotOf(ctx, input)
	if err == nil {
		k.options.Journal.Add(snapshot.Secrets()...)
	}
	return snapshot, err
}

// StartFromKept makes every later trial of the lab start from what was kept. None may be running.
func (k *Keeper) StartFromKept() error {
	if k.kept == nil {
		return cmp.Or(k.err, errors.New("no run has finished"))
	}
	k.Snapshot, k.pathBound = k.kept, pathBound{}
	k.secrets = &schemaSecrets{snapshot: k.kept, journal: k.options.Journal}
	return nil
}
