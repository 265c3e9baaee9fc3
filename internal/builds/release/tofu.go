package release

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/opentofu/tofudl/branding"
)

// tofuSite has OpenTofu's own releases. Its layout is that of
// https://github.com/opentofu/tofudl/blob/v0.0.1/MIRROR-SPECIFICATION.md. Only the key and the list's address
// are taken from tofudl, whose downloads are held in memory and cannot be resumed.
type tofuSite struct {
	web       *fetcher
	platforms platforms
	index     *url.URL
	downloads *url.URL // has a directory for each tag
	keys      []string
}

// newTofuSite returns the public site or, if there is a copy of the releases site, what that holds of it.
func newTofuSite(hashicorp *site, isCopy bool) *tofuSite {
	s := &tofuSite{web: hashicorp.web, platforms: hashicorp.platforms, keys: []string{branding.DefaultGPGKey}}
	if hashicorp.key != "" {
		s.keys = append(s.keys, hashicorp.key)
	}
	if isCopy {
		s.index = hashicorp.base.JoinPath("api.json")
		s.downloads = hashicorp.base
		return s
	}
	s.index, _ = url.Parse(branding.DefaultDownloadAPIURL) // a constant
	s.downloads = &url.URL{Scheme: "https", Host: "github.com", Path: "/opentofu/opentofu/releases/download"}
	return s
}

func (s *tofuSite) String() string { return "the list of OpenTofu's releases at " + display(s.index) }

func (s *tofuSite) origin(tfaddr.Provider, *version.Version) string { return display(s.downloads) }

type tofuIndex struct {
	Versions []struct {
		ID    string   `json:"id"`
		Files []string `json:"files"`
	} `json:"versions"`
}

func (s *tofuSite) list(ctx context.Context, _ tfaddr.Provider) ([]Release, error) {
	index, _, err := getJSON[tofuIndex](ctx, s.web, s.index, "")
	if err != nil {
		return nil, err
	}
	var releases []Release
	for _, entry := range index.Versions {
		v, err := version.NewSemver(entry.ID)
		if err != nil {
			continue
		}
		release := Release{Version: v}
		if s.archiveAmong(v, func(name string) bool { return slices.Contains(entry.Files, name) }) == "" {
			release.Unusable = s.platforms.missing()
		}
		releases = append(releases, release)
	}
	return releases, nil
}

// archiveAmong names a release's archive for the best of the platforms that has one, or returns "".
func (s *tofuSite) archiveAmong(v *version.Version, exists func(name string) bool) string {
	for _, platform := range s.platforms {
		name := fmt.Sprintf("tofu_%s_%s.tar.gz", v, platform)
		if exists(name) {
			return name
		}
	}
	return ""
}

func (s *tofuSite) fetch(ctx context.Context, job job) error {
	dir := s.downloads.JoinPath("v" + job.version.String())
	var sums []byte
	err := verifyTwice(func() (err error) {
		sums, err = s.signedSums(ctx, dir, job.version)
		return err
	})
	if err != nil {
		return err
	}
	name := s.archiveAmong(job.version, func(name string) bool {
		_, err := signedSum(sums, name)
		return err == nil
	})
	sum, err := signedSum(sums, name)
	if err != nil {
		return unverifiedf("its checksums cover no build for %s; tell whoever runs the site", s.platforms[0])
	}
	return s.web.unpacked(ctx, dir.JoinPath(name), job, hasSum(sum), untarTofu)
}

// signedSums fetches a release's checksums, and checks their signature.
func (s *tofuSite) signedSums(ctx context.Context, dir *url.URL, v *version.Version) ([]byte, error) {
	name := fmt.Sprintf("tofu_%s_SHA256SUMS", v)
	sums, err := s.web.releaseFile(ctx, dir.JoinPath(name))
	if err != nil {
		return nil, err
	}
	signature, err := s.web.releaseFile(ctx, dir.JoinPath(name+".gpgsig"))
	if err != nil {
		return nil, err
	}
	err = checkSignature(s.keys, sums, signature, true)
	if err != nil {
		return nil, unverifiedf("the signature on its checksums is not valid: %v; "+
			"if the site signs with another key than OpenTofu's, name it with --releases-key", err)
	}
	return sums, nil
}

// untarTofu takes the executable, and nothing else, out of a release's archive.
func untarTofu(ctx context.Context, archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return badPackage(err)
	}
	entries := tar.NewReader(io.LimitReader(plain, maxUnpacked))
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil // the caller says that there is no executable
		}
		if err != nil {
			return badPackage(err)
		}
		name := path.Clean(entry.Name)
		if entry.Typeflag == tar.TypeReg && (name == "tofu" || name == "tofu.exe") {
			open := func() (io.ReadCloser, error) { return io.NopCloser(entries), nil }
			return badPackage(copyOut(ctx, filepath.Join(dir, name), 0o700, open))
		}
	}
}
