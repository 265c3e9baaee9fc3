package session

import (
	"context"
	"fmt"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// subjectsOf returns the CLI and the providers, and the module with a name unless that is "".
func subjectsOf(ctx context.Context, l *lab.Lab, moduleName string) (set subject.Set, err error) {
	set = subject.Set{CLI: subject.CLI(l.CLI.Version, l.CLI.Tofu, l.Catalog), Config: Editable(l, l.Snapshot)}
	set.Providers, err = ProvidersOf(ctx, l, l.Snapshot.Providers)
	if err == nil && moduleName != "" {
		set.Modules, err = namedModule(l, moduleName)
	}
	return set, err
}

// ProvidersOf returns the subjects of a configuration's providers.
func ProvidersOf(ctx context.Context, l *lab.Lab, providers []workspace.Provider) (all []subject.Subject, err error) {
	for _, used := range providers {
		override := ""
		if dir, overridden := l.CLIConfig.DevOverrides[used.Addr]; overridden {
			override = release.ExecutableIn(dir, used.Addr)
		}
		provider, err := subject.Provider(ctx, used, override, l.Catalog)
		if err != nil {
			return nil, err
		}
		all = append(all, provider)
	}
	return all, nil
}

// Editable returns one of a lab's snapshots with its requirements placed in the files that the user edits.
func Editable(l *lab.Lab, snapshot *workspace.Snapshot) subject.Config {
	if l.Input.Editable == nil {
		return snapshot
	}
	return laidOut{snapshot, l.Input.Editable}
}

// A laidOut configuration names the files that its user edits, rather than their copies.
type laidOut struct {
	*workspace.Snapshot
	editable func([]workspace.Requirement) []workspace.Requirement
}

func (c laidOut) Requirements(p tfaddr.Provider) []workspace.Requirement {
	return c.editable(c.Snapshot.Requirements(p))
}

// ModuleOf returns the subject of a module call.
func ModuleOf(l *lab.Lab, call module.Call) subject.Subject {
	releases := &module.Releases{Call: call, Dir: l.Config.Dir, CLI: l.CLIConfig, Tofu: l.CLI.Tofu}
	return subject.Module(call, call.Installed, releases)
}

// namedModule resolves --module, to a list of one.
func namedModule(l *lab.Lab, name string) ([]subject.Subject, error) {
	own, err := l.Modules()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, call := range own.Calls {
		if !call.HasVersions() {
			continue
		}
		if call.Address == name || call.Address == "module."+name {
			return []subject.Subject{ModuleOf(l, call)}, nil
		}
		names = append(names, call.Address)
	}
	return nil, fmt.Errorf("--module %q is not a call with a registry's version or a git tag such as ?ref=v1.2.0. "+
		"Those are: %s",
		name, words.List(names))
}
