package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// Own reads the user's own modules in a directory, which a snapshot has been made of.
func (l *Lab) Own(dir string, snapshot *workspace.Snapshot) (versions.Own, error) {
	sandbox, err := snapshot.Sandbox()
	if err != nil {
		return versions.Own{}, err
	}
	defer func() { _ = sandbox.Close() }()
	installed, err := tflang.ReadManifest(filepath.Join(sandbox.Dir, ".terraform", "modules"))
	if err != nil {
		return versions.Own{}, err
	}
	return versions.ReadOwn(dir, l.CLI.Tofu, installed)
}

// Edited returns the user's configuration with some edits, which lasts as long as the lab. The error is
// release.ErrNoBuild if that cannot be used, and a *trial.NotFetchedError if not today.
func (l *Lab) Edited(ctx context.Context, edits []tflang.Edit) (*workspace.Snapshot, error) {
	input := l.loaded
	input.Edited = tflang.Apply(edits)
	snapshot, err := l.SnapshotOf(ctx, input)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, variantFault(err)
	}
	l.options.Journal.Add(snapshot.Secrets()...)
	return snapshot, nil
}

// variantFault tells a version that was fetched and cannot be used from one that was not fetched.
func variantFault(err error) error {
	reason := strings.Join(strings.Fields(err.Error()), " ")
	_, exited := errors.AsType[*exec.ExitError](err)
	if trial.FetchFailed(reason) || exited && !strings.Contains(reason, "Error: ") {
		return &trial.NotFetchedError{Reason: reason}
	}
	return fmt.Errorf("%w: %s", release.ErrNoBuild, reason)
}

// CheckedOut returns the configuration of a commit, with the user's state and variables. It lasts as long as the lab.
func (l *Lab) CheckedOut(ctx context.Context, checkout versions.Checkout) (*workspace.Snapshot, error) {
	input := l.loaded
	input.Dir = checkout.Dir
	input.Vars = l.variablesFor(checkout)
	if !input.Stateless {
		var err error
		if input.StateFile, err = l.copyState(); err != nil {
			return nil, err
		}
	}
	snapshot, err := l.SnapshotOf(ctx, input)
	if err == nil {
		l.options.Journal.Add(snapshot.Secrets()...)
	}
	return snapshot, err
}

// variablesFor leaves out the user's variables that a commit does not declare, and takes its own variable files.
func (l *Lab) variablesFor(checkout versions.Checkout) (vars []workspace.Var) {
	// Loading it says what is wrong.
	root, _ := tflang.ReadModule(checkout.Dir, tflang.ReadOptions{Dialect: tflang.DialectOf(l.CLI.Tofu)})
	for _, v := range l.loaded.Vars {
		name, _, _ := strings.Cut(v.Assignment, "=")
		if v.File == "" && root.Variables()[name] == nil {
			continue
		}
		if v.File != "" {
			v.File = l.fileIn(checkout, v.File)
		}
		vars = append(vars, v)
	}
	return vars
}

// fileIn returns a commit's own version of a file that the user named, if it has one.
func (l *Lab) fileIn(checkout versions.Checkout, name string) string {
	if !disk.Exists(name) {
		name = disk.Resolve(l.Config.Dir, name)
	}
	absolute, _ := filepath.Abs(name)
	if dir, err := filepath.EvalSymlinks(filepath.Dir(absolute)); err == nil {
		if own := checkout.Path(filepath.Join(dir, filepath.Base(name))); disk.Exists(own) {
			return own
		}
	}
	return absolute
}

// copyState returns a file with the snapshot's state, or with an empty one.
func (l *Lab) copyState() (string, error) {
	dir, err := l.Scratch("state")
	if err != nil {
		return "", err
	}
	sandbox, err := l.Snapshot.Sandbox()
	if err != nil {
		return "", err
	}
	defer func() { _ = sandbox.Close() }()
	path := filepath.Join(dir, "terraform.tfstate")
	if !disk.Exists(sandbox.State) {
		return path, os.WriteFile(path, []byte(`{"version":4}`), 0o600)
	}
	return path, disk.CopyFile(sandbox.State, path, 0o600)
}
