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
	set = subject.Set{CLI: subject.CLI(l.CLI.Version, l.CLI.Tofu, l.Catalog), Config: l.Snapshot}
	if l.Input.Editable != nil {
		set.Config = laidOut{l.Snapshot, l.Input.Editable}
	}
	for _, used := range l.Snapshot.Providers {
		override := ""
		if dir, overridden := l.CLIConfig.DevOverrides[used.Addr]; overridden {
			override = release.ExecutableIn(dir, used.Addr)
		}
		provider, err := subject.Provider(ctx, used, override, l.Catalog)
		if err != nil {
			return set, err
		}
		set.Providers = append(set.Providers, provider)
	}
	if moduleName != "" {
		set.Modules, err = namedModule(ctx, l, moduleName)
	}
	return set, err
}

// A laidOut configuration names the files that its user edits, rather than their copies.
type laidOut struct {
	*workspace.Snapshot
	editable func([]workspace.Requirement) []workspace.Requirement
}

func (c laidOut) Requirements(p tfaddr.Provider) []workspace.Requirement {
	return c.editable(c.Snapshot.Requirements(p))
}

// WithModules returns the session with every module whose version may vary among its subjects.
func (s Session) WithModules(ctx context.Context) (_ Session, err error) {
	s.Subjects.Modules, err = modulesOf(ctx, s.Lab)
	return s, err
}

func modulesOf(ctx context.Context, l *lab.Lab) (subjects []subject.Subject, err error) {
	modules, err := l.Modules(ctx)
	for _, m := range modules {
		releases := &module.Releases{Call: m.Call, Dir: l.Config.Dir, CLI: l.CLIConfig, Tofu: l.CLI.Tofu}
		subjects = append(subjects, subject.Module(m.Call, m.InUse, releases))
	}
	return subjects, err
}

// namedModule resolves --module, to a list of one.
func namedModule(ctx context.Context, l *lab.Lab, name string) ([]subject.Subject, error) {
	modules, err := modulesOf(ctx, l)
	if err != nil {
		return nil, err
	}
	var names []string
	for i, m := range modules {
		if m.ID == name || m.ID == "module."+name {
			return modules[i : i+1], nil
		}
		names = append(names, m.ID)
	}
	return nil, fmt.Errorf("--module %q is not a call with a registry's version or a git tag such as ?ref=v1.2.0. "+
		"Those are: %s",
		name, words.List(names))
}
