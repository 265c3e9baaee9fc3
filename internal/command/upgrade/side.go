package upgrade

import (
	"github.com/hashicorp/go-version"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// A side is one of the two configurations, with the dependencies that its own init would choose.
type side struct {
	// name says which it is, as in "the merge base with main".
	name     string
	commit   string // "" for the work tree
	snapshot *workspace.Snapshot
	own      versions.Own
	// providers have the release that is chosen as their Pinned.
	providers []subject.Subject
	// locks is nil if there is no lock file, and cliFile if no file names the CLI's version.
	locks   tflang.Locks
	cliFile *versions.File
	// unit is set if Terragrunt laid it out.
	unit *terragrunt.Unit
}

// workTree reads the side that the session has open.
func workTree(ctx context.Context, s session.Session, repo versions.Repository) (w side, err error) {
	dir := s.Lab.Config.Dir
	w = side{name: "the work tree", snapshot: s.Lab.Snapshot, unit: s.Lab.Input.Unit}
	w.cliFile = versions.CLIFile(homeOf(s.Lab), repo.Depth(), s.Lab.CLI.Tofu)
	if w.own, err = s.Lab.Modules(); err != nil {
		return w, err
	}
	if w.unit != nil {
		w.own = ownOfUnit(w.unit, w.own)
	}
	if w.locks, err = tflang.ReadLocks(filepath.Join(dir, tflang.LockFileName)); err != nil {
		return w, err
	}
	w.providers, err = chosen(ctx, s.Subjects.Providers, w.snapshot)
	return w, err
}

// errNoConfiguration means that a commit has none where the work tree does.
var errNoConfiguration = errors.New("there is no configuration")

// atCommit reads the side of a commit. Where that has no lock entry, it keeps the work tree's release if it may.
func atCommit(ctx context.Context, s session.Session, repo versions.Repository, commit string, work side) (side, error) {
	base := side{commit: commit}
	scratch, err := s.Lab.Scratch("commit")
	if err != nil {
		return base, err
	}
	checkout, err := repo.Checkout(ctx, commit, scratch)
	if err != nil {
		return base, err
	}
	base.cliFile = versions.CLIFile(checkout.Dir, repo.Depth(), s.Lab.CLI.Tofu)
	read := base.readDirectory
	if work.unit != nil {
		read = base.readUnit
	}
	if err := read(ctx, s.Lab, checkout); err != nil {
		return base, err
	}
	used := slices.Clone(base.snapshot.Providers)
	for i, p := range used {
		if same, found := work.provider(p.Addr); found && p.Locked == nil {
			used[i].Locked = same.Pinned
		}
	}
	providers, err := session.ProvidersOf(ctx, s.Lab, used)
	if err != nil {
		return base, err
	}
	base.providers, err = chosen(ctx, providers, base.snapshot)
	return base, err
}

// readDirectory fills in the side of a commit from its copy of the root module.
func (s *side) readDirectory(ctx context.Context, l *lab.Lab, checkout versions.Checkout) (err error) {
	files, _ := tflang.ConfigFiles(checkout.Dir, l.CLI.Tofu) // there are none if the directory is new
	if len(files) == 0 {
		return errNoConfiguration
	}
	if s.locks, err = tflang.ReadLocks(filepath.Join(checkout.Dir, tflang.LockFileName)); err != nil {
		return err
	}
	if s.snapshot, err = l.CheckedOut(ctx, checkout); err != nil {
		return err
	}
	s.own, err = l.Own(checkout.Dir, s.snapshot)
	return err
}

// withLocks returns the side as it would be under another lock file.
func (s side) withLocks(locks tflang.Locks) side {
	s.locks = locks
	s.providers = slices.Clone(s.providers)
	for i, p := range s.providers {
		s.providers[i].Pinned = cmp.Or(locks.Version(p.Product.Provider), p.Pinned)
	}
	return s
}

// chosen returns the providers as `init -upgrade` leaves those whose constraint was raised without their lock entry.
// Where a downloaded module allows no release that the user does, the user's constraints decide.
func chosen(ctx context.Context, providers []subject.Subject, in *workspace.Snapshot) ([]subject.Subject, error) {
	providers = slices.Clone(providers)
	for i := range providers {
		p := &providers[i]
		if p.Override != "" {
			continue
		}
		var own version.Constraints
		for _, r := range in.Requirements(p.Product.Provider) {
			if r.Module == "" {
				own = append(own, r.Constraints...)
			}
		}
		var err error
		p.Pinned, err = firstFitting(ctx, *p, p.Constraints, own)
		if err = cmp.Or(err, p.Unpinnable()); err != nil {
			return nil, err
		}
	}
	return providers, nil
}

// firstFitting returns, for the first constraints that allow any release, the pinned one or else the newest.
func firstFitting(ctx context.Context, p subject.Subject, choices ...version.Constraints) (*version.Version, error) {
	for _, limits := range choices {
		if p.Pinned != nil && limits.Check(p.Pinned) {
			return p.Pinned, nil
		}
		newest, err := p.Newest(ctx, func(v *version.Version) bool { return limits.Check(v) && v.Prerelease() == "" })
		if newest != nil || err != nil {
			return newest, err
		}
	}
	return nil, nil
}

func (s side) provider(address tfaddr.Provider) (subject.Subject, bool) {
	i := slices.IndexFunc(s.providers, func(p subject.Subject) bool { return p.Product.Provider == address })
	if i < 0 {
		return subject.Subject{}, false
	}
	return s.providers[i], true
}

// declares reports whether a provider is one of the configuration's, and not only of the state's.
func (s side) declares(address tfaddr.Provider) bool {
	if len(s.snapshot.Requirements(address)) > 0 {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.own.Blocks)), func(block string) bool {
		owner, known := s.snapshot.ProviderOf(block)
		return known && owner == address
	})
}

// formerProvider returns what a provider of the work tree was at the base: itself, or the one of its type that
// has gone, as when a provider moves to another namespace.
func formerProvider(base, work side, is subject.Subject) (subject.Subject, bool) {
	address := is.Product.Provider
	for _, was := range base.providers {
		old := was.Product.Provider
		if old.Type == address.Type && base.declares(old) && !work.declares(old) &&
			work.declares(address) && !base.declares(address) {
			return was, true
		}
	}
	return base.provider(address)
}

// formerCall returns what a call was at the base. A new call is taken
// as renamed if exactly one call of the same module has gone.
func formerCall(base, work []module.Call, is module.Call) (module.Call, bool) {
	at := func(calls []module.Call, address string) int {
		return slices.IndexFunc(calls, func(c module.Call) bool { return c.Address == address })
	}
	if i := at(base, is.Address); i >= 0 {
		return base[i], true
	}
	gone := slices.DeleteFunc(slices.Clone(base), func(was module.Call) bool {
		return was.Origin() != is.Origin() || at(work, was.Address) >= 0
	})
	if len(gone) != 1 {
		return module.Call{}, false
	}
	return gone[0], true
}

// A callChange is a call that takes another module, or another version of it, than it did.
type callChange struct{ was, is module.Call }

func changedCalls(base, work []module.Call) (changes []callChange) {
	for _, is := range work {
		was, existed := formerCall(base, work, is)
		if existed && was.Target() != is.Target() && (!was.IsLocal() || !is.IsLocal()) {
			changes = append(changes, callChange{was, is})
		}
	}
	return changes
}

// differ reports whether any dependency that two sides have in common has changed.
func differ(base, work side) bool {
	providerChanged := func(is subject.Subject) bool {
		was, existed := formerProvider(base, work, is)
		return existed && is.Override == "" && (was.ID != is.ID || !was.Pinned.Equal(is.Pinned))
	}
	cliChanged := base.cliFile != nil && work.cliFile != nil && !base.cliFile.Version.Equal(work.cliFile.Version)
	return cliChanged || slices.ContainsFunc(work.providers, providerChanged) ||
		len(changedCalls(base.own.Calls, work.own.Calls)) > 0
}
