package lab

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// variants are copies of the configuration with other versions of its modules.
type variants struct {
	read  sync.Once
	calls []module.Call
	err   error

	mu   sync.Mutex
	made map[string]*workspace.Snapshot
}

// A Module is a call whose version may vary, with the version in use.
type Module struct {
	module.Call
	InUse *version.Version
}

// Modules lists the user's calls that name a version or a version tag. Trials may ask for other versions of those.
func (l *Lab) Modules(ctx context.Context) (modules []Module, err error) {
	calls, err := l.moduleCalls(ctx)
	if err != nil {
		return nil, err
	}
	sandbox, err := l.Snapshot.Sandbox()
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.Close() }()
	installed, _ := tflang.ReadManifest(filepath.Join(sandbox.Dir, ".terraform", "modules"))
	for _, call := range calls {
		inUse := call.Exact()
		for _, record := range installed {
			if inUse == nil && tflang.CallAddress(record.Key) == call.Address {
				inUse, _ = version.NewVersion(record.Version)
			}
		}
		if inUse != nil && call.HasVersions() {
			modules = append(modules, Module{call, inUse})
		}
	}
	return modules, nil
}

// moduleCalls reads the user's files once, so that an edit during the run changes nothing.
func (l *Lab) moduleCalls(ctx context.Context) ([]module.Call, error) {
	v := &l.variants
	v.read.Do(func() {
		named, err := versions.Read(ctx, versions.WorkTree{Root: l.Config.Dir}, l.CLI.Tofu)
		v.calls = named.Modules
		v.err = err
	})
	return v.calls, v.err
}

// withModules gives a trial the configuration with its versions of the modules, and any provider
// that only those need. The error is release.ErrNoBuild if they cannot be used, and a *NotFetchedError if not today.
func (l *Lab) withModules(ctx context.Context, t trial.Trial) (trial.Trial, error) {
	varied := slices.DeleteFunc(slices.Clone(t.Builds), func(b trial.Build) bool {
		return b.Product.Module == "" || b.Version.Equal(b.Pinned)
	})
	if len(varied) == 0 {
		return t, nil
	}
	var err error
	t.Config, err = l.variant(ctx, varied)
	if ctx.Err() != nil {
		return t, ctx.Err()
	} else if err != nil {
		return t, variantFault(err)
	}
	t.Builds = slices.Clone(t.Builds)
	for _, p := range t.Config.Providers {
		product := trial.Product{Provider: p.Addr}
		if t.Builds.Of(product).Product == product {
			continue
		}
		releases, err := l.Catalog.List(ctx, p.Addr)
		if err != nil && !release.IsUnknown(err) {
			return t, &NotFetchedError{err.Error()}
		}
		v := release.Newest(releases, func(v *version.Version) bool {
			return v.Prerelease() == "" && p.Constraints.Check(v)
		})
		if v == nil {
			unfit := fmt.Errorf("%w: it needs %s, of which no release fits", release.ErrNoBuild, p.Addr.ForDisplay())
			return t, errors.Join(unfit, err)
		}
		t.Builds = append(t.Builds, trial.Build{Product: product, Version: v, Pinned: v})
	}
	return t, nil
}

// A NotFetchedError means that a module's version could not be fetched, which says nothing of that version.
type NotFetchedError struct{ reason string }

func (e *NotFetchedError) Error() string { return e.reason }

// variantFault tells a version that was fetched and cannot be used from one that was not fetched.
func variantFault(err error) error {
	reason := strings.Join(strings.Fields(err.Error()), " ")
	_, exited := errors.AsType[*exec.ExitError](err)
	if trial.FetchFailed(reason) || exited && !strings.Contains(reason, "Error: ") {
		return &NotFetchedError{reason}
	}
	return fmt.Errorf("%w: %s", release.ErrNoBuild, reason)
}

func (l *Lab) variant(ctx context.Context, varied trial.Builds) (*workspace.Snapshot, error) {
	calls, err := l.moduleCalls(ctx)
	if err != nil {
		return nil, err
	}
	v := &l.variants
	v.mu.Lock()
	defer v.mu.Unlock()
	if snapshot := v.made[varied.Key()]; snapshot != nil {
		return snapshot, nil
	}
	edited := module.Rewrite(calls, func(call module.Call) *version.Version {
		return varied.Of(trial.Product{Module: call.Address}).Version
	})
	input := l.loaded
	input.Edited = map[string][]byte{}
	for file, text := range edited {
		dir, err := filepath.EvalSymlinks(filepath.Join(l.Config.Dir, filepath.FromSlash(path.Dir(file))))
		if err != nil {
			return nil, err
		}
		input.Edited[filepath.Join(dir, path.Base(file))] = text
	}
	snapshot, err := l.SnapshotOf(ctx, input)
	if err != nil {
		return nil, err
	}
	if v.made == nil {
		v.made = map[string]*workspace.Snapshot{}
	}
	v.made[varied.Key()] = snapshot
	l.options.Journal.Add(snapshot.Secrets()...)
	return snapshot, nil
}
