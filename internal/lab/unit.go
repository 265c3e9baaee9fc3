package lab

import (
	"context"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// A LaidOut is a Terragrunt unit and the snapshot that was made of it. It lasts as long as the lab.
type LaidOut struct {
	*terragrunt.Unit
	Snapshot *workspace.Snapshot
}

// UnitAt returns the lab's unit as another directory has it, such as a commit's copy, with the user's state.
func (l *Lab) UnitAt(ctx context.Context, home string) (LaidOut, error) {
	return l.layOut(ctx, home, "", nil)
}

// UnitFrom returns the lab's unit with another terraform.source, and some edits. Its errors are those of Edited.
func (l *Lab) UnitFrom(ctx context.Context, address string, edits []tflang.Edit) (LaidOut, error) {
	other, err := l.layOut(ctx, l.Input.Home, address, edits)
	if ctx.Err() != nil {
		return other, ctx.Err()
	}
	if err != nil {
		return other, variantFault(err)
	}
	return other, nil
}

func (l *Lab) layOut(ctx context.Context, home, address string, edits []tflang.Edit) (LaidOut, error) {
	o := l.options
	scratch, err := l.Scratch("unit")
	if err != nil {
		return LaidOut{}, err
	}
	in, err := source.Unit(home).Open(ctx, source.Options{
		Workspace: o.Workspace, Terraform: o.Terraform, Command: o.Command, Timeout: o.Timeout, Journal: o.Journal,
		Work: &cache.Work{Dir: scratch, Tmp: l.work.Tmp}, UnitSource: address,
	})
	if err != nil {
		return LaidOut{}, err
	}
	input := l.loaded
	input.Dir = in.Workspace.Dir
	input.Env = in.Workspace.Env
	input.Vars = in.Workspace.Vars
	input.Workspace = l.Config.Workspace
	input.Edited = map[string][]byte{}
	for path, text := range tflang.Apply(edits) {
		if relative, err := filepath.Rel(l.Config.Dir, path); err == nil {
			input.Edited[filepath.Join(input.Dir, relative)] = text
		}
	}
	if !input.Stateless {
		if input.StateFile, err = l.copyState(); err != nil {
			return LaidOut{}, err
		}
	}
	snapshot, err := l.snapshot(ctx, input)
	if err != nil {
		return LaidOut{}, err
	}
	o.Journal.Add(snapshot.Secrets()...)
	return LaidOut{in.Unit, snapshot}, nil
}
