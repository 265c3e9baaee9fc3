package upgrade

import (
	"context"
	"errors"
	"maps"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// homeOf returns the user's own directory: the root module, or the unit that it was laid out from.
func homeOf(l *lab.Lab) string {
	if l.Input.Unit != nil {
		return l.Input.Home
	}
	return l.Config.Dir
}

// readUnit fills in the side of a commit from its copy of the lab's unit.
func (s *side) readUnit(ctx context.Context, l *lab.Lab, checkout versions.Checkout) error {
	file := filepath.Join(checkout.Dir, "terragrunt.hcl")
	if !disk.Exists(file) && !disk.Exists(file+".json") {
		return errNoConfiguration
	}
	unit, err := l.UnitAt(ctx, checkout.Dir)
	if err != nil {
		return err
	}
	unit.Source.Source = checkout.AtHome(unit.Source.Source)
	s.snapshot = unit.Snapshot
	s.unit = unit.Unit
	own, ownFault := l.Own(unit.Dir, unit.Snapshot)
	s.own = ownOfUnit(unit.Unit, own)
	s.locks, err = tflang.ReadLocks(filepath.Join(unit.Dir, tflang.LockFileName))
	return errors.Join(ownFault, err)
}

// ownOfUnit leaves out of a laid-out module what came with a downloaded source, and adds that source as a call.
func ownOfUnit(unit *terragrunt.Unit, all versions.Own) versions.Own {
	inUsersFiles := func(file string, line int) workspace.Requirement {
		return unit.Editable([]workspace.Requirement{{File: file, Line: line}})[0]
	}
	own := versions.Own{Calls: []module.Call{unit.Source}, Files: maps.Clone(all.Files)}
	if unit.Source.IsLocal() {
		own.Blocks = all.Blocks
	}
	maps.DeleteFunc(own.Files, func(name string, _ *tflang.File) bool { return inUsersFiles(name, 1).Module != "" })
	for _, call := range all.Calls {
		if at := inUsersFiles(call.File, call.Line); at.Module == "" {
			call.File = at.File
			call.Line = at.Line
			own.Calls = append(own.Calls, call)
		}
	}
	return own
}
