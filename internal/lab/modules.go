package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// variants are copies of the configuration with other versions of its modules.
type variants struct {
	read sync.Once
	own  versions.Own
	err  error

	mu   sync.Mutex
	made map[string]*workspace.Snapshot
}

// Modules reads the user's own modules, once, so that an edit during the run changes nothing.
// Trials may ask for other versions of those that they call.
func (l *Lab) Modules() (versions.Own, error) {
	v := &l.variants
	v.read.Do(func() { v.own, v.err = l.Own(l.Config.Dir, l.Snapshot) })
	return v.own, v.err
}

// Resolved returns a trial with the configuration that it is run on, and with any provider that this adds.
func (l *Lab) Resolved(ctx context.Context, t trial.Trial) (trial.Trial, error) {
	t, err := l.withModules(ctx, t)
	if t.Config == nil {
		t.Config = l.Snapshot
	}
	return t, err
}

// withModules gives a trial the configuration with its versions of the modules, and any provider
// that only those need. The error is release.ErrNoBuild if they cannot be used, and a
// *trial.NotFetchedError if not today.
func (l *Lab) withModules(ctx context.Context, t trial.Trial) (_ trial.Trial, err error) {
	varied := slices.DeleteFunc(slices.Clone(t.Builds), func(b trial.Build) bool {
		return b.Product.Module == "" || b.Version.Equal(b.Pinned)
	})
	if len(varied) > 0 {
		if t.Config, err = l.variant(ctx, varied); err != nil {
			return t, err
		}
	}
	if t.Config == nil {
		return t, nil
	}
	t.Builds = slices.Clone(t.Builds)
	for _, p := range t.Config.Providers {
		if slices.ContainsFunc(t.Builds, func(b trial.Build) bool { return b.Product.Provider == p.Addr }) {
			continue
		}
		build, err := l.newestOf(ctx, p)
		if err != nil {
			return t, err
		}
		t.Builds = append(t.Builds, build)
	}
	return t, nil
}

// newestOf returns the build that init would choose for a provider that is not locked.
func (l *Lab) newestOf(ctx context.Context, p workspace.Provider) (trial.Build, error) {
	releases, err := l.Catalog.List(ctx, p.Addr)
	if err != nil && !release.IsUnknown(err) {
		return trial.Build{}, &trial.NotFetchedError{Reason: err.Error()}
	}
	v := release.Newest(releases, func(v *version.Version) bool {
		return v.Prerelease() == "" && p.Constraints.Check(v)
	})
	if v == nil {
		unfit := fmt.Errorf("%w: it needs %s, of which no release fits", release.ErrNoBuild, p.Addr.ForDisplay())
		return trial.Build{}, errors.Join(unfit, err)
	}
	return trial.Build{Product: trial.Product{Provider: p.Addr}, Version: v, Pinned: v}, nil
}

func (l *Lab) variant(ctx context.Context, varied trial.Builds) (*workspace.Snapshot, error) {
	own, err := l.Modules()
	if err != nil {
		return nil, err
	}
	v := &l.variants
	v.mu.Lock()
	defer v.mu.Unlock()
	if snapshot := v.made[varied.Key()]; snapshot != nil {
		return snapshot, nil
	}
	var edits []tflang.Edit
	for _, call := range own.Calls {
		if at := varied.Of(trial.Product{Module: call.Address}).Version; at != nil {
			edits = append(edits, call.EditsFor(call.At(at))...)
		}
	}
	snapshot, err := l.Edited(ctx, edits)
	if err != nil {
		return nil, err
	}
	if v.made == nil {
		v.made = map[string]*workspace.Snapshot{}
	}
	v.made[varied.Key()] = snapshot
	return snapshot, nil
}
