package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// ErrNeedsDownload means that a hash was not worked out, as its build would have to be downloaded first.
var ErrNeedsDownload = errors.New("its hashes take a download")

// A Coverage says whom a lock entry's hashes serve.
type Coverage struct {
	// Files are the platforms with an "h1:" hash, and Zips those with a "zh:" hash.
	Files, Zips []string
	// AllFiles and AllZips stand for every platform that the publisher builds for.
	AllFiles, AllZips bool
}

// With returns the coverage that serves everyone whom either does.
func (c Coverage) With(other Coverage) Coverage {
	return Coverage{
		Files: slices.Concat(c.Files, other.Files), Zips: slices.Concat(c.Zips, other.Zips),
		AllFiles: c.AllFiles || other.AllFiles, AllZips: c.AllZips || other.AllZips,
	}
}

// A Hasher works out the hashes of lock entries.
type Hasher struct {
	Catalog *Catalog
	// Download allows it to download builds. Without, the error may be ErrNeedsDownload.
	Download bool
}

// Coverage finds the platforms behind an entry's hashes. A lock file does not name them, so builds are hashed in turn.
func (h Hasher) Coverage(ctx context.Context, p tfaddr.Provider, entry tflang.LockEntry) (c Coverage, err error) {
	left := slices.Clone(entry.Hashes)
	if len(left) == 0 {
		return c, nil
	}
	take := func(hash string) bool {
		had := slices.Contains(left, hash)
		left = slices.DeleteFunc(left, func(other string) bool { return other == hash })
		return had
	}
	old, err := h.publicationOf(ctx, p, entry.Version)
	if errors.Is(err, ErrNoBuild) { // it has been withdrawn, and only the user's own copy can tell
		old = publication{from: h.Catalog.firstSource(p)}
		if own := h.Catalog.installed(p, entry.Version); own != nil && take(h.Catalog.filesHash(own.Dir)) {
			c.Files = []string{h.Catalog.Platform()}
		}
	} else if err != nil {
		return c, err
	}
	if !isMirror(old.from) {
		c.AllZips = hasScheme(left, zipScheme)
		left = slices.DeleteFunc(left, func(hash string) bool { return strings.HasPrefix(hash, zipScheme) })
	}
	for _, platform := range old.likeliestFirst(h.Catalog.Platform()) {
		for _, scheme := range []string{filesScheme, zipScheme} {
			if !hasScheme(left, scheme) {
				continue
			}
			hash, err := h.hash(ctx, old, platform, scheme)
			switch {
			case errors.Is(err, ErrNoBuild):
			case err != nil:
				return c, err
			case scheme == filesScheme && take(hash):
				c.Files = append(c.Files, platform)
			case take(hash):
				c.Zips = append(c.Zips, platform)
			}
		}
	}
	if len(left) > 0 && isMirror(old.from) {
		return c, fmt.Errorf("the lock file has %s for %s %s that no build in %s has, so someone's platform would be lost",
			words.Count(len(left), "checksum"), p.ForDisplay(), entry.Version, old.from)
	}
	c.AllFiles = len(left) > 0
	return c, nil
}

// Hashes returns those of a release that give a coverage, in a lock file's order.
func (h Hasher) Hashes(ctx context.Context, p tfaddr.Provider, v *version.Version, c Coverage) ([]string, error) {
	if len(c.Files)+len(c.Zips) == 0 && !c.AllFiles && !c.AllZips {
		return nil, nil
	}
	release, err := h.publicationOf(ctx, p, v)
	if err != nil {
		return nil, err
	}
	if (c.AllFiles || c.AllZips) && isMirror(release.from) {
		return nil, fmt.Errorf("%s cannot give the checksums of %s %s for every platform, as the lock file has them",
			release.from, p.ForDisplay(), v)
	}
	var hashes []string
	if c.AllZips {
		hashes = release.signed
	}
	if c.AllFiles {
		c.Files = slices.AppendSeq(slices.Clone(c.Files), maps.Keys(release.listed))
	}
	for scheme, covered := range map[string][]string{filesScheme: c.Files, zipScheme: c.Zips} {
		for _, platform := range covered {
			hash, err := h.hash(ctx, release, platform, scheme)
			if err != nil {
				return nil, fmt.Errorf("the lock file covers %s, for which %s %s has no checksum: %w",
					platform, p.ForDisplay(), v, err)
			}
			hashes = append(hashes, hash)
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes), nil
}

func hasScheme(hashes []string, scheme string) bool { return (&lock{hashes: hashes}).has(scheme) }

func (c *Catalog) firstSource(p tfaddr.Provider) source {
	sources, _ := c.product(p).sources() // they have been listed
	return sources[0]
}

// A publication is what a source has of one release.
type publication struct {
	provider tfaddr.Provider
	version  *version.Version
	from     source
	// listed has an entry for each platform, with the hashes that the source states.
	listed map[string][]string
	// signed are the "zh:" hashes of all that the publisher signed. A mirror has none.
	signed []string
}

var zipPlatform = lazyregexp.New(`_([a-z0-9]+_[a-z0-9]+)\.zip$`)

func (h Hasher) publicationOf(ctx context.Context, p tfaddr.Provider, v *version.Version) (publication, error) {
	o, err := h.Catalog.findOffer(ctx, p, v)
	if err != nil {
		return publication{}, err
	}
	pub := publication{provider: p, version: o.Version, from: o.from, listed: map[string][]string{}}
	j := job{provider: p, version: o.Version, dir: h.Catalog.cache.Dir()} // nothing is put there
	switch from := o.from.(type) {
	case *directory:
		for _, platform := range from.platformsOf(p, v) {
			pub.listed[platform] = nil
		}
	case *networkMirror:
		archives, _, err := from.archives(ctx, j)
		for platform, archive := range archives {
			pub.listed[platform] = archive.Hashes
		}
		return pub, err
	case *site:
		signed := &handover{site: from, job: j}
		err = signed.verify(ctx)
		pub.addSums(signed.last)
	case *registry:
		pkg, base, err := from.findPackage(ctx, j)
		if err != nil {
			return pub, err
		}
		sums, err := from.signedSums(ctx, pkg, base)
		pub.addSums(sums)
		return pub, err
	}
	return pub, err
}

// addSums takes in the text of a SHA256SUMS file.
func (p *publication) addSums(sums []byte) {
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) != 2 {
			continue
		}
		hash := zipScheme + strings.ToLower(fields[0])
		p.signed = append(p.signed, hash)
		if match := zipPlatform.FindStringSubmatch(fields[1]); match != nil {
			p.listed[match[1]] = []string{hash}
		}
	}
}

// platformsOf lists those for which the mirror has a release, packed or not.
func (f *directory) platformsOf(p tfaddr.Provider, v *version.Version) (found []string) {
	own := f.path(p, v)
	entries, _ := os.ReadDir(filepath.Dir(own)) // own is in there
	for _, e := range entries {
		platform := e.Name()
		if match := zipPlatform.FindStringSubmatch(platform); match != nil {
			platform = match[1]
		}
		if platformName.MatchString(platform) && newDirectory(f.root, platforms{platform}).path(p, v) != "" {
			found = append(found, platform)
		}
	}
	return found
}

// likeliestFirst orders the platforms so that few builds are downloaded in vain.
func (p publication) likeliestFirst(own string) []string {
	usual := []string{"linux_arm64", "windows_amd64", "darwin_amd64", "darwin_arm64", "linux_amd64"}
	usual = append(slices.DeleteFunc(usual, func(platform string) bool { return platform == own }), own)
	return slices.SortedFunc(maps.Keys(p.listed), func(a, b string) int {
		return cmp.Or(slices.Index(usual, b)-slices.Index(usual, a), strings.Compare(a, b))
	})
}

// hash returns one hash of one platform's build. The error is ErrNoBuild if there is no such thing.
func (h Hasher) hash(ctx context.Context, pub publication, platform, scheme string) (string, error) {
	listed, exists := pub.listed[platform]
	if !exists {
		return "", noBuild(platforms{platform}.missing() + " in " + pub.from.String())
	}
	for _, hash := range listed {
		if strings.HasPrefix(hash, scheme) {
			return hash, nil
		}
	}
	build, err := h.buildFor(ctx, pub, platform)
	if err != nil {
		return "", err
	}
	defer build.Release()
	if scheme == zipScheme {
		if build.entry == nil || build.entry.ZipSum() == "" {
			return "", noBuild(pub.from.String() + " does not have its zip")
		}
		return zipScheme + build.entry.ZipSum(), nil
	}
	hash := h.Catalog.filesHash(build.Dir)
	if hash == noHash {
		return "", fmt.Errorf("cannot read the package in %s", build.Dir)
	}
	return hash, nil
}

// buildFor gets a build for any platform, verified as one that is to be run.
func (h Hasher) buildFor(ctx context.Context, pub publication, platform string) (*Build, error) {
	c := h.Catalog
	if platform != c.Platform() {
		opts := c.opts
		opts.Lists = nil // they say what runs on this machine
		var err error
		c, err = newCatalog(c.cache, opts, platforms{platform})
		if err != nil {
			return nil, err
		}
	}
	if !h.Download && !c.Ready(pub.provider, pub.version) {
		return nil, ErrNeedsDownload
	}
	if own := c.installed(pub.provider, pub.version); own != nil && c.atHand(pub.provider, pub.version) == nil {
		return own, nil
	}
	o, err := c.findOffer(ctx, pub.provider, pub.version)
	if err != nil {
		return nil, err
	}
	return c.installFrom(ctx, o.from, pub.provider, o.Version, nil)
}
