package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// source is a place that has releases.
type source interface {
	// String names the source for people.
	String() string
	// list returns nothing, or an HTTP "not found", if the source does not know p.
	list(ctx context.Context, p tfaddr.Provider) ([]Release, error)
	// origin keeps the source's builds apart from others in the cache. It uses no network.
	// Only a directory looks at v.
	origin(p tfaddr.Provider, v *version.Version) string
	// fetch puts the verified files of a release in job.dir.
	fetch(ctx context.Context, job job) error
}

func isMirror(s source) bool {
	switch s.(type) {
	case *directory, *networkMirror:
		return true
	}
	return false
}

// job is one release to fetch.
type job struct {
	provider tfaddr.Provider
	version  *version.Version
	dir      string
	progress func(done, total int64)
	// gotZip hears the SHA-256 of its zip, in hex.
	gotZip func(sum string)

	partial string // the file that its zip is downloaded into
	// onLink runs a transfer in its turn, and canResume hears that the source can go on with one that was cut.
	onLink    func(context.Context, func(context.Context) error) error
	canResume func()
}

// route returns the sources of p, in order of preference.
func (c *Catalog) route(p tfaddr.Provider) ([]source, error) {
	switch {
	case p == Terraform:
		return []source{c.site}, nil
	case p == OpenTofu:
		return []source{newTofuSite(c.site, c.opts.ReleasesURL != "")}, nil
	case c.mirror != nil:
		return []source{c.mirror}, nil
	case c.opts.ReleasesURL != "" && tflang.IsPublic(p) && p.Namespace == "hashicorp":
		return []source{c.site}, nil
	case len(c.opts.CLI.Methods) == 0:
		return c.implied(p), nil
	}
	var sources []source
	for _, m := range c.opts.CLI.Methods {
		if !m.Matches(p) {
			continue
		}
		switch m.Kind {
		case cliconfig.Direct:
			sources = append(sources, c.direct(p)...)
		case cliconfig.FilesystemMirror:
			sources = append(sources, c.directoryAt(m.Location))
		case cliconfig.NetworkMirror:
			mirror, err := newNetworkMirror(c.web, c.platforms, c.opts.CLI, m.Location)
			if err != nil {
				return nil, err
			}
			sources = append(sources, mirror)
		default:
			return nil, fmt.Errorf("your CLI configuration installs %s by %s, which tfbisect cannot read; "+
				"name a directory or network mirror with --mirror", p, m.Kind)
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no method in your CLI configuration's provider_installation block covers %s; "+
			"add one, or name a source with --mirror", p)
	}
	return sources, nil
}

// implied follows the CLI's default: a provider in a local plugin directory is not looked for elsewhere.
func (c *Catalog) implied(p tfaddr.Provider) []source {
	dirs := c.opts.CLI.ImpliedMirrors
	if c.opts.ConfigDir != "" {
		dirs = append([]string{"terraform.d/plugins"}, dirs...)
	}
	var sources []source
	for _, dir := range dirs {
		f := c.directoryAt(dir)
		if packages, _ := f.packages(p); len(packages) > 0 {
			sources = append(sources, f)
		}
	}
	if len(sources) == 0 {
		return c.direct(p)
	}
	return sources
}

func (c *Catalog) direct(p tfaddr.Provider) []source {
	r := &registry{web: c.web, platforms: c.platforms, cli: c.opts.CLI, host: p.Hostname}
	if p.Hostname == tflang.TerraformHost && p.Namespace == "hashicorp" &&
		c.opts.CLI.Services(p.Hostname) == nil {
		r.backsUpSite = true
		return []source{c.site, r}
	}
	return []source{r}
}

// directoryAt opens a filesystem mirror whose path, if relative, starts at the configuration.
func (c *Catalog) directoryAt(dir string) *directory {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(c.opts.ConfigDir, dir)
	}
	return newDirectory(dir, c.platforms)
}

func (c *Catalog) openMirror(location string) (source, error) {
	if strings.Contains(location, "://") {
		return newNetworkMirror(c.web, c.platforms, c.opts.CLI, location)
	}
	if info, err := os.Stat(location); err != nil {
		return nil, fmt.Errorf("cannot open the mirror: %w; --mirror takes a directory or an https URL", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("the mirror %s is a file; --mirror takes a directory or an https URL", location)
	}
	return newDirectory(location, c.platforms), nil
}
