package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// ErrNoState means that a command ran to its end, and left no state.
var ErrNoState = errors.New("it leaves no state")

// A StateCapture is a lab that keeps what its last finished trial left in the sandbox: the state, and
// the files, which for some resources are the very objects. Of a sealed trial it keeps only
// the state. It runs one trial at a time.
type StateCapture struct {
	*Lab
	kept *workspace.Snapshot
	err  error
}

// Run implements trial.Runner.
func (k *StateCapture) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	t.Inspect = func(sandbox *workspace.Sandbox) {
		if k.kept != nil {
			_ = k.kept.Close() // else it goes with the lab's directory
		}
		k.kept, k.err = k.keep(ctx, sandbox)
	}
	return k.Lab.Run(ctx, t)
}

func (k *StateCapture) keep(ctx context.Context, sandbox *workspace.Sandbox) (*workspace.Snapshot, error) {
	if _, err := os.Stat(sandbox.State); err != nil {
		return nil, ErrNoState
	}
	if k.Input.Seal != nil {
		return k.withStateOf(ctx, sandbox)
	}
	input := k.loaded
	input.Dir = sandbox.Dir
	input.StateFile = sandbox.State
	input.Vars = nil
	input.Exclude = nil // the sandbox lies in the cache
	for _, file := range sandbox.VarFiles {
		input.Vars = append(input.Vars, workspace.Var{File: file})
	}
	snapshot, err := k.SnapshotOf(ctx, input)
	if err == nil {
		k.options.Journal.Add(snapshot.Secrets()...)
	}
	return snapshot, err
}

// maxKeptState limits the state that a stranger's apply may leave.
const maxKeptState = 64 << 20

// withStateOf returns the input's own files with a sandbox's state. A stranger's code has
// had the run of that sandbox, so nothing else is read there, and no link is followed out of it.
func (k *StateCapture) withStateOf(ctx context.Context, sandbox *workspace.Sandbox) (*workspace.Snapshot, error) {
	state, err := readPlainFile(k.work.Dir, sandbox.State, maxKeptState)
	if err != nil {
		return nil, err
	}
	dir, err := k.Scratch("applied")
	if err != nil {
		return nil, err
	}
	input := k.loaded
	input.StateFile = filepath.Join(dir, "terraform.tfstate")
	if err := os.WriteFile(input.StateFile, state, 0o600); err != nil {
		return nil, err
	}
	snapshot, err := k.snapshot(ctx, input)
	if err == nil {
		k.options.Journal.Add(snapshot.Secrets()...)
	}
	return snapshot, err
}

// readPlainFile reads a regular file that lies within top, whatever links there are on the way.
func readPlainFile(top, path string, limit int64) ([]byte, error) {
	name, err := filepath.Rel(top, path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a plain file of at most %d bytes", filepath.Base(name), limit)
	}
	return root.ReadFile(name)
}

// Kept returns a lab whose trials start from what was kept.
func (k *StateCapture) Kept() (*Lab, error) {
	if k.kept == nil {
		return nil, cmp.Or(k.err, errors.New("no run has finished"))
	}
	return k.on(k.kept), nil
}
