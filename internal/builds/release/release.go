// Package release lists and installs builds of providers and of the CLIs
// themselves, from releases sites, provider registries and mirrors.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

var (
	// ErrNoBuild means that one release cannot or must not be run here, and trying again will not help.
	ErrNoBuild = errors.New("no usable build")
	// ErrOutOfReach means that a source lists a build which is not available from it today: the source is down, or the
	// download is missing or is not what was published. Unlike ErrNoBuild, it says nothing of the release.
	ErrOutOfReach = errors.New("it is not in the cache, and its source is out of reach")
	// errUnknown means that no source has any release of a provider.
	errUnknown = errors.New("no releases")
)

// noBuild is an ErrNoBuild that reads as its reason alone.
type noBuild string

func (e noBuild) Error() string      { return string(e) }
func (noBuild) Is(target error) bool { return target == ErrNoBuild }

// unavailable is an ErrOutOfReach that reads as its reason alone.
type unavailable string

func (e unavailable) Error() string      { return string(e) }
func (unavailable) Is(target error) bool { return target == ErrOutOfReach }

// WhyOutOfReach returns the reason in an ErrOutOfReach, without the release's name.
func WhyOutOfReach(err error) string {
	if reason, ok := errors.AsType[unavailable](err); ok {
		return string(reason)
	}
	return ErrOutOfReach.Error()
}

// Options say where builds come from.
type Options struct {
	Mirror          string // a directory or URL that is the only source of providers
	ReleasesURL     string // replaces HashiCorp's and OpenTofu's releases sites
	ReleasesKeyFile string // replaces HashiCorp's signing key, and is trusted beside OpenTofu's
	CLI             *cliconfig.Config
	ConfigDir       string // holds the lock file and terraform.d/plugins; relative paths start there
	Platform        string // of the CLI, such as linux_amd64; empty means NativePlatform
	Lists           *Lists // shared with other catalogs, if set

	// Progress hears of each download, from several goroutines at once. The total
	// is 0 if unknown. The last call for a download has a negative done.
	Progress func(name, version string, done, total int64)
}

// Release is one published version.
type Release struct {
	Version  *version.Version
	Unusable string // why it cannot run here, if the listing tells
}

// Catalog finds and installs releases. It is safe for concurrent use.
type Catalog struct {
	cache     *cache.Cache
	opts      Options
	platforms platforms
	web       *fetcher
	site      *site
	mirror    source // from Options.Mirror
	lists     *Lists
	link      downloadScheduler
	ahead     ahead

	mu       sync.Mutex
	products map[tfaddr.Provider]*product
	flights  map[cache.Key]*flight
	refused  map[cache.Key]error         // builds that are unusable or unverified, so that none is downloaded again
	vouched  map[releaseID]func() *Build // finds the user's own copy, once
	locks    map[releaseID]*lock
	hashes   map[string]func() string // the "h1:" hash of each directory that has been asked about
	notes    []string
}

// product is what is known of one provider or CLI.
type product struct {
	sources func() ([]source, error)
	listing memo[[]offer]

	readLock func() // does its work once

	resumable     chan struct{} // closed once a download has shown that its source can resume one
	markResumable func()
}

// offer is a release and the source to get it from.
type offer struct {
	Release
	from  source
	fault error // set if the source is out of reach
}

// New checks the options and returns a catalog. It uses no network.
func New(store *cache.Cache, opts Options) (*Catalog, error) {
	runnable, err := runnableOn(opts.Platform)
	if err != nil {
		return nil, err
	}
	return newCatalog(store, opts, runnable)
}

func newCatalog(store *cache.Cache, opts Options, runnable platforms) (*Catalog, error) {
	if opts.CLI == nil {
		opts.CLI = &cliconfig.Config{}
	}
	if opts.Progress == nil {
		opts.Progress = func(string, string, int64, int64) {}
	}
	c := &Catalog{
		cache: store, opts: opts, web: &fetcher{httpclient.New(opts.CLI.Env)}, lists: cmp.Or(opts.Lists, &Lists{}),
		platforms: runnable, products: map[tfaddr.Provider]*product{}, flights: map[cache.Key]*flight{},
		refused: map[cache.Key]error{}, vouched: map[releaseID]func() *Build{},
		locks: map[releaseID]*lock{}, hashes: map[string]func() string{},
		link: downloadScheduler{needed: map[releaseID]int{}}, ahead: ahead{running: map[PrefetchRequest]context.CancelFunc{}},
	}
	var err error
	if c.site, err = newSite(c.web, c.platforms, opts.ReleasesURL, opts.ReleasesKeyFile); err != nil {
		return nil, err
	}
	if opts.Mirror != "" {
		if c.mirror, err = c.openMirror(opts.Mirror); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Platform returns the platform whose builds are preferred.
func (c *Catalog) Platform() string { return c.platforms[0] }

// Mirrored reports whether p's releases come only from mirrors, so that its list may have gaps.
func (c *Catalog) Mirrored(p tfaddr.Provider) bool {
	sources, _ := c.product(c.meant(p)).sources()
	for _, s := range sources {
		if !isMirror(s) {
			return false
		}
	}
	return len(sources) > 0
}

func (c *Catalog) product(p tfaddr.Provider) *product {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.products[p] == nil {
		resumable := make(chan struct{})
		c.products[p] = &product{
			sources:   sync.OnceValues(func() ([]source, error) { return c.route(p) }),
			readLock:  sync.OnceFunc(func() { c.readLock(p) }),
			resumable: resumable, markResumable: sync.OnceFunc(func() { close(resumable) }),
		}
	}
	return c.products[p]
}

// List returns every release of p, prereleases included, in the order of Compare.
func (c *Catalog) List(ctx context.Context, p tfaddr.Provider) ([]Release, error) {
	offers, err := c.offers(ctx, p)
	if err != nil {
		return nil, err
	}
	releases := make([]Release, len(offers))
	for i, o := range offers {
		releases[i] = o.Release
	}
	return releases, nil
}

// offers returns p's releases, each with its source. The sources are asked once.
func (c *Catalog) offers(ctx context.Context, p tfaddr.Provider) ([]offer, error) {
	p = c.meant(p)
	return c.product(p).listing.get(ctx, func() ([]offer, error) { return c.mergeLists(ctx, p) })
}

// mergeLists merges the listings of p's sources. The first that can supply a version does.
func (c *Catalog) mergeLists(ctx context.Context, p tfaddr.Provider) ([]offer, error) {
	sources, err := c.product(p).sources()
	if err != nil {
		return nil, err
	}
	var offers []offer
	var asked, notes []string
	var outage error
	siteHasIt := false
	for _, s := range sources {
		if r, ok := s.(*registry); ok && r.backsUpSite && siteHasIt {
			continue
		}
		list, err := c.listOf(ctx, s, p)
		if err != nil {
			return nil, cannotList(p, err)
		}
		if list.fault != nil {
			outage = list.fault
			notes = append(notes, list.note(s, p))
		}
		asked = append(asked, s.String())
		siteHasIt = siteHasIt || s == source(c.site) && len(list.releases) > 0
		for _, r := range list.releases {
			offers = append(offers, offer{r, s, list.fault})
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int {
		return cmp.Or(Compare(a.Version, b.Version), cmp.Compare(a.drawback(), b.drawback()))
	})
	offers = slices.CompactFunc(offers, func(a, b offer) bool { return Compare(a.Version, b.Version) == 0 })
	switch canRun := func(o offer) bool { return o.drawback() == 0 || c.Ready(p, o.Version) }; {
	case outage != nil && !slices.ContainsFunc(offers, canRun):
		return nil, cannotList(p, outage)
	case len(offers) == 0:
		return nil, fmt.Errorf("%w of %s in %s; "+
			"check the address and your access to it, or name a source that has it with --mirror or --releases-url",
			errUnknown, name(p), strings.Join(asked, " or "))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, notes...)
	return offers, nil
}

// drawback orders the offers of one version. It is 0 for one that can be installed.
func (o offer) drawback() int {
	switch {
	case o.Unusable != "":
		return 2
	case o.fault != nil:
		return 1
	}
	return 0
}

func cannotList(p tfaddr.Provider, err error) error {
	return fmt.Errorf("cannot list the releases of %s: %w", name(p), err)
}

// Repository returns the web address of p's source code, or "" if it is not known.
// The public registries take a provider only from the GitHub repository of its name.
func (c *Catalog) Repository(p tfaddr.Provider) string {
	p = c.meant(p)
	switch {
	case p == Terraform:
		return "https://github.com/hashicorp/terraform"
	case p == OpenTofu:
		return "https://github.com/opentofu/opentofu"
	case tflang.IsPublic(p):
		return "https://github.com/" + p.Namespace + "/" + productName(p)
	}
	return ""
}

func name(p tfaddr.Provider) string {
	if isCLI(p) {
		return p.Type
	}
	return p.String()
}

// productName is p's name on the releases site, and how the name of its executable begins.
func productName(p tfaddr.Provider) string {
	if isCLI(p) {
		return p.Type
	}
	return "terraform-provider-" + p.Type
}
