package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
)

// networkMirror speaks the provider network mirror protocol.
type networkMirror struct {
	web       *fetcher
	platforms platforms
	cli       *cliconfig.Config
	base      *url.URL
	token     memo[string]
}

func newNetworkMirror(web *fetcher, runnable platforms, cli *cliconfig.Config, address string) (*networkMirror, error) {
	base, err := url.Parse(address)
	if err != nil || !isWeb(base) {
		return nil, errors.New("a network mirror's address must be a URL that begins with https://")
	}
	if host := base.Hostname(); base.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("the mirror %s must use https: a mirror's builds are not signed, "+
			"so plain http is safe only on this machine", display(base))
	}
	base.Path = strings.TrimRight(base.Path, "/") + "/"
	base.RawPath = ""
	return &networkMirror{web: web, platforms: runnable, cli: cli, base: base}, nil
}

func (m *networkMirror) String() string { return "the mirror " + display(m.base) }

func (m *networkMirror) origin(tfaddr.Provider, *version.Version) string { return m.String() }

func (m *networkMirror) endpoint(
	ctx context.Context, p tfaddr.Provider, file string,
) (_ *url.URL, token string, err error) {
	// Credentials are filed under host names, and an IPv6 address is none.
	if !strings.HasPrefix(m.base.Host, "[") {
		token, err = lookUpToken(ctx, &m.token, m.cli, m.base.Host)
	}
	return m.base.JoinPath(p.Hostname.String(), p.Namespace, p.Type, file), token, err
}

func (m *networkMirror) list(ctx context.Context, p tfaddr.Provider) ([]Release, error) {
	at, token, err := m.endpoint(ctx, p, "index.json")
	if err != nil {
		return nil, err
	}
	index, _, err := getJSON[struct{ Versions map[string]struct{} }](ctx, m.web, at, token)
	var releases []Release
	for text := range index.Versions {
		if v, err := version.NewVersion(text); err == nil {
			releases = append(releases, Release{Version: v})
		}
	}
	return releases, err
}

// A mirrorArchive is a network mirror's description of one build.
type mirrorArchive struct {
	URL    string
	Hashes []string
}

// archives returns a release's builds by platform, and the base for their links.
func (m *networkMirror) archives(ctx context.Context, job job) (map[string]mirrorArchive, *url.URL, error) {
	at, token, err := m.endpoint(ctx, job.provider, job.version.Original()+".json")
	if err != nil {
		return nil, nil, err
	}
	release, base, err := getJSON[struct{ Archives map[string]mirrorArchive }](ctx, m.web, at, token)
	if isNotFound(err) { // the index lists the release, and only this file says for which platforms
		return nil, nil, gone(at)
	}
	return release.Archives, base, err
}

func (m *networkMirror) fetch(ctx context.Context, job job) error {
	archives, base, err := m.archives(ctx, job)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(m.platforms, func(platform string) bool {
		_, listed := archives[platform]
		return listed
	})
	if i < 0 {
		return noBuild(m.platforms.missing() + " in " + m.String())
	}
	archive := archives[m.platforms[i]]
	zip, err := resolve(base, archive.URL)
	if err != nil {
		return noBuild(err.Error())
	}
	if len(archive.Hashes) == 0 {
		return m.web.archive(ctx, zip, job, nil)
	}
	return m.web.archive(ctx, zip, job, func(path, sum string) error {
		if slices.Contains(archive.Hashes, "zh:"+sum) {
			return nil
		}
		h1, err := contentHash(ctx, path)
		if err == nil && !slices.Contains(archive.Hashes, h1) {
			err = damagedf("expected one of %q, got %q", archive.Hashes, h1)
		}
		return err
	})
}

// contentHash computes a download's "h1:" hash, which covers the files in the zip.
func contentHash(ctx context.Context, path string) (string, error) {
	sum, err := hashZip(ctx, path)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if errors.Is(err, ErrNoBuild) || errors.Is(err, ErrOutOfReach) {
		// A zip that cannot be hashed may have been damaged on the way.
		return "", damagedf("the download is not a usable zip")
	}
	return sum, err
}

func hashZip(ctx context.Context, path string) (string, error) {
	z, err := openZip(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = z.Close() }()
	// Closing the zip is the way to interrupt dirhash.
	defer context.AfterFunc(ctx, func() { _ = z.Close() })()
	var names []string
	open := map[string]func() (io.ReadCloser, error){}
	for _, f := range z.File {
		names = append(names, f.Name)
		open[f.Name] = f.Open
	}
	sum, err := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return open[name]() })
	return sum, badPackage(err)
}
