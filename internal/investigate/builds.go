package investigate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/workspace"
)

// A pin is the build of a provider that the user's own run would take.
type pin struct {
	workspace.Provider
	version *version.Version // nil if no release fits
	missing error            // why none does
	// local is the build that the user's dev_overrides put in its place.
	local string
}

// A target is the one build in which a probe differs from the user's own run.
// The zero value differs in nothing.
type target struct {
	product    tfaddr.Provider // release.Terraform for Terraform itself
	version    *version.Version
	executable string // set for a build that is no release
	name       string // of such a build
}

func (t target) String() string {
	switch {
	case t.name != "":
		return t.name
	case t.version != nil:
		return t.version.String()
	}
	return "start"
}

func (t target) replaces(p tfaddr.Provider) bool {
	return t.product == p && (t.version != nil || t.executable != "")
}

// newest returns the newest usable release that fits, or nil.
func newest(releases []release.Release, fits func(*version.Version) bool) *version.Version {
	for _, r := range slices.Backward(releases) {
		if r.Unusable == "" && fits(r.Version) {
			return r.Version
		}
	}
	return nil
}

// pinProviders gives each provider its locked version, else the newest that the constraints allow.
func (s *session) pinProviders(ctx context.Context) error {
	for _, provider := range s.snapshot.Providers {
		p := pin{Provider: provider, version: provider.Locked}
		if dir, ok := s.cliConfig.DevOverrides[p.Addr]; ok {
			p.local = executableIn(dir, p.Addr)
		}
		if p.version == nil {
			releases, err := s.catalog.List(ctx, p.Addr)
			if err != nil && p.local == "" {
				return err
			}
			p.version = newest(releases, func(v *version.Version) bool {
				// Terraform takes a prerelease only where a constraint names it.
				return p.Constraints.Check(v) && (v.Prerelease() == "" || strings.Contains(p.Constraints.String(), v.String()))
			})
		}
		if p.version == nil {
			p.missing = fmt.Errorf("no release of %s for this platform meets the constraints %q: correct them, or name a release with --provider and --bad",
				p.Addr.ForDisplay(), p.Constraints)
		}
		s.pins = append(s.pins, p)
	}
	return nil
}

// executableIn returns the absolute path of a provider's executable in dir, or "".
func executableIn(dir string, p tfaddr.Provider) string {
	path, err := release.Executable(dir, p)
	if err != nil {
		return ""
	}
	path, _ = filepath.Abs(path)
	return path
}

func (s *session) pinOf(p tfaddr.Provider) pin {
	if i := slices.IndexFunc(s.pins, func(x pin) bool { return x.Addr == p }); i >= 0 {
		return s.pins[i]
	}
	return pin{version: s.cli.Version}
}

func listOrNone(items []string) string {
	const most = 12
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// A toolset is the executables of one probe.
type toolset struct {
	terraform string
	providers map[tfaddr.Provider]string
	builds    []*release.Build
}

func (t *toolset) release() {
	for _, build := range t.builds {
		build.Release()
	}
}

// install gets every build that a target needs. Release the result, even after an error.
func (s *session) install(ctx context.Context, t target) (*toolset, error) {
	set := &toolset{terraform: s.cli.Path, providers: map[tfaddr.Provider]string{}}
	get := func(p tfaddr.Provider, v *version.Version) (string, error) {
		if !s.catalog.Ready(p, v) {
			s.downloads.cold.Store(true)
		}
		build, err := s.catalog.Install(ctx, p, v)
		if err != nil {
			return "", err
		}
		set.builds = append(set.builds, build)
		return build.Path, nil
	}
	var err error
	if t.replaces(release.Terraform) && !t.version.Equal(s.cli.Version) {
		set.terraform, err = get(release.Terraform, t.version)
	}
	for _, p := range s.pins {
		switch {
		case err != nil:
		case t.replaces(p.Addr) && t.executable != "":
			set.providers[p.Addr] = t.executable
		case t.replaces(p.Addr):
			set.providers[p.Addr], err = get(p.Addr, t.version)
		case p.local != "":
			set.providers[p.Addr] = p.local
		case p.missing != nil:
			err = p.missing
		default:
			if set.providers[p.Addr], err = get(p.Addr, p.version); err != nil && ctx.Err() == nil {
				// Not wrapped: no build of a bystander says nothing about the release under test.
				err = fmt.Errorf("%s %s, which the configuration uses: %s", p.Addr.ForDisplay(), p.version, err.Error())
			}
		}
	}
	return set, err
}
