package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
)

// Build is an installed release. Its files must not be changed.
type Build struct {
	Path string // the executable
	Dir  string // its directory, usable in dev_overrides

	entry *cache.Entry // nil for a build used in place
}

// Release lets the cache prune the build. It may be called more than once.
func (b *Build) Release() {
	if b.entry != nil {
		b.entry.Release()
	}
}

func (c *Catalog) key(s source, p tfaddr.Provider, v *version.Version) cache.Key {
	// The platform is part of it because home directories get shared between machines.
	return cache.Key{Name: name(p), Version: v.String(), Origin: c.Platform() + " " + s.origin(p, v)}
}

// Ready reports whether Install would need no download.
func (c *Catalog) Ready(p tfaddr.Provider, v *version.Version) bool {
	p = c.meant(p)
	return c.atHand(p, v) != nil || c.installed(p, v) != nil
}

// atHand returns a source whose build of the release is on this machine, or nil.
func (c *Catalog) atHand(p tfaddr.Provider, v *version.Version) source {
	sources, _ := c.product(p).sources()
	for _, s := range sources {
		if f, ok := s.(*directory); ok {
			if f.path(p, v) != "" {
				return s
			}
		} else if c.cache.Has(c.key(s, p, v)) {
			return s
		}
	}
	return nil
}

// Install returns a build of the release, which the caller must release. An error is ErrNoBuild, and reads as the
// reason, if it makes just this release untestable, and ErrOutOfReach if only for today. Any other is a fault, and
// has been retried where that can help.
func (c *Catalog) Install(ctx context.Context, p tfaddr.Provider, v *version.Version) (*Build, error) {
	p = c.meant(p)
	defer c.link.need(releaseID{p, v.String()})()
	return c.install(ctx, p, v)
}

func (c *Catalog) install(ctx context.Context, p tfaddr.Provider, v *version.Version) (*Build, error) {
	if l := c.lockOf(p, v); l != nil {
		return c.installLocked(ctx, p, v, l)
	}
	s := c.atHand(p, v)
	if s == nil {
		// The user's copy comes second, as it has to be hashed.
		if build := c.installed(p, v); build != nil {
			return build, nil
		}
		o, err := c.findOffer(ctx, p, v)
		if err != nil {
			return nil, err
		}
		s = o.from
		v = o.Version
	}
	return c.installFrom(ctx, s, p, v, nil)
}

// installFrom gets a source's build. With a lock, it is cached apart from the usual one, and only if that accepts it.
func (c *Catalog) installFrom(
	ctx context.Context, s source, p tfaddr.Provider, v *version.Version, l *lock,
) (*Build, error) {
	build, err := c.fetchOnce(ctx, s, p, v, l)
	if err != nil {
		return nil, explain(err, p, v)
	}
	// A publisher's signature says which version a build is. In a mirror, only the place where it was put does.
	if isMirror(s) {
		if err := checkName(build.Path, p, v); err != nil {
			build.Release()
			return nil, err
		}
	}
	return build, nil
}

// findOffer looks a release up in the sources' listings.
func (c *Catalog) findOffer(ctx context.Context, p tfaddr.Provider, v *version.Version) (offer, error) {
	offers, err := c.offers(ctx, p)
	if err != nil {
		return offer{}, err
	}
	i, found := slices.BinarySearchFunc(offers, v,
		func(o offer, v *version.Version) int { return Compare(o.Version, v) })
	if outage := c.Outage(ctx, p); !found && outage != nil { // an old list does not show that it is gone
		return offer{}, fmt.Errorf("cannot install %s %s: %w: %w", name(p), v, ErrOutOfReach, outage)
	}
	if !found {
		return offer{}, noBuild(fmt.Sprintf("%s has no release %s; those available run from %s to %s",
			name(p), v, offers[0].Version, offers[len(offers)-1].Version))
	}
	if offers[i].Unusable != "" {
		return offer{}, noBuild(offers[i].Unusable)
	}
	if fault := offers[i].fault; fault != nil {
		return offer{}, fmt.Errorf("cannot install %s %s: %w: %w", name(p), v, ErrOutOfReach, fault)
	}
	return offers[i], nil
}

func (c *Catalog) fetchOnce(
	ctx context.Context, s source, p tfaddr.Provider, v *version.Version, l *lock,
) (*Build, error) {
	if f, ok := s.(*directory); ok {
		if b := f.inPlace(p, v); b != nil {
			return b, nil
		}
	}
	key := c.key(s, p, v)
	if l != nil {
		key = l.apart(key)
	}
	c.mu.Lock()
	refusal := c.refused[key]
	c.mu.Unlock()
	if refusal != nil {
		return nil, refusal
	}
	entry, err := c.share(ctx, key, func(ctx context.Context, dir string) error {
		zipSum, err := c.fill(ctx, s, job{provider: p, version: v, dir: dir, partial: c.cache.PartialFile(key)})
		if err != nil {
			return err
		}
		sums := packageSums{unpacked: zipSum == "", zip: zipSum, files: func() string { return hashPackage(dir) }}
		if l != nil && !l.accepts(sums) {
			return errNotLocked
		}
		return cache.SaveZipSum(dir, zipSum)
	})
	if errors.Is(err, ErrNoBuild) || is[unverified](err) {
		c.mu.Lock()
		c.refused[key] = err
		c.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	path, err := Executable(entry.Dir, p)
	if err != nil {
		entry.Release()
		return nil, err
	}
	return &Build{Path: path, Dir: entry.Dir, entry: entry}, nil
}

// fill carries out a job that names only the release and its paths. It returns the checksum of the zip, if any.
func (c *Catalog) fill(ctx context.Context, s source, j job) (zipSum string, err error) {
	p := j.provider
	v := j.version.String()
	started := false
	j.progress = func(done, total int64) {
		started = true
		c.opts.Progress(name(p), v, done, total)
	}
	j.onLink = func(ctx context.Context, transfer func(context.Context) error) error {
		return c.link.use(ctx, releaseID{p, v}, transfer)
	}
	j.canResume = c.product(p).markResumable
	j.gotZip = func(sum string) { zipSum = sum }
	err = s.fetch(ctx, j)
	if started {
		c.opts.Progress(name(p), v, -1, 0)
	}
	if err != nil {
		return "", err
	}
	path, err := Executable(j.dir, p)
	if err != nil {
		return "", err
	}
	return zipSum, os.Chmod(path, 0o700)
}

func explain(err error, p tfaddr.Provider, v *version.Version) error {
	if errors.Is(err, ErrNoBuild) {
		return err
	}
	if disk := (*fs.PathError)(nil); errors.As(err, &disk) && disk.Op == "write" {
		err = fmt.Errorf("%w; make room (`tfbisect cache clear` helps) or choose another disk with --cache-dir", err)
	}
	return fmt.Errorf("cannot install %s %s: %w", name(p), v, err)
}

// Executable picks the file that Terraform would run: the first, by name, that is called after the provider.
func Executable(dir string, p tfaddr.Provider) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		rest, ok := strings.CutPrefix(e.Name(), productName(p))
		if ok && !e.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Join(dir, e.Name()), nil
		}
	}
	return "", noBuild("its package holds no " + productName(p) + " executable")
}
