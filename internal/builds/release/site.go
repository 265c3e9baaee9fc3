package release

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/hashicorp/go-version"
	hcproduct "github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The fetcher has its own timeouts, but to hc-install zero means a few seconds.
// https://github.com/hashicorp/hc-install/blob/v0.10.0/releases/exact_version.go#L110
const noTimeout = 24 * time.Hour

// site is HashiCorp's releases site, or one laid out like it, read through hc-install.
type site struct {
	web       *fetcher
	platforms platforms
	base      *url.URL
	key       string // empty for the key built into hc-install
}

func newSite(web *fetcher, runnable platforms, address, keyFile string) (*site, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(address, "https://releases.hashicorp.com"), "/"))
	if err != nil || !isWeb(base) {
		return nil, errors.New("--releases-url takes a URL that begins with https:// or http://")
	}
	s := &site{web: web, platforms: runnable, base: base}
	if keyFile == "" {
		return s, nil
	}
	key, err := os.ReadFile(keyFile)
	if err == nil {
		key, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), key)
	}
	if err == nil {
		_, err = openpgp.ReadArmoredKeyRing(bytes.NewReader(key))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the key in %s: %w; "+
			"--releases-key takes a public key as `gpg --armor --export` writes it", keyFile, err)
	}
	s.key = string(key)
	return s, nil
}

func (s *site) String() string { return "the releases site " + display(s.base) }

func (s *site) origin(tfaddr.Provider, *version.Version) string { return s.String() }

// siteRelease is the site's description of one release, as far as hc-install needs it.
type siteRelease struct {
	Name       string       `json:"name"`
	Version    string       `json:"version"`
	Sums       string       `json:"shasums"`
	Signature  string       `json:"shasums_signature,omitempty"`
	Signatures []string     `json:"shasums_signatures,omitempty"`
	Builds     []*siteBuild `json:"builds"`
}

type siteBuild struct {
	OS       string `json:"os"`
	Arch     string `json:"arch"`
	Filename string `json:"filename"`
	URL      string `json:"url"`
}

// build returns the zip for the best of the platforms, or nil.
func (r *siteRelease) build(runnable platforms) *siteBuild {
	for _, platform := range runnable {
		for _, b := range r.Builds {
			if b != nil && b.OS+"_"+b.Arch == platform && strings.HasSuffix(b.Filename, "zip") {
				return b
			}
		}
	}
	return nil
}

// relay serves hc-install's requests from a function. It keeps that function's
// error, which hc-install would reword.
type relay struct {
	serve func(context.Context, *url.URL) ([]byte, error)
	err   error
}

func (r *relay) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	body, r.err = r.serve(req.Context(), req.URL)
	if r.err != nil {
		return nil, r.err
	}
	// hc-install refuses any other spelling of the type, and looks at it only for JSON.
	// https://github.com/hashicorp/hc-install/blob/v0.10.0/internal/releasesjson/releases.go#L102
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (s *site) list(ctx context.Context, p tfaddr.Provider) ([]Release, error) {
	type siteIndex struct{ Versions map[string]*siteRelease }
	var index siteIndex
	r := &relay{serve: func(ctx context.Context, u *url.URL) ([]byte, error) {
		data, _, err := s.web.document(ctx, u, "")
		if err == nil {
			index, err = decode[siteIndex](data, u)
		}
		for v, entry := range index.Versions {
			if entry == nil {
				return nil, fmt.Errorf("%s has an empty entry for %q; tell whoever runs the site", display(u), v)
			}
		}
		return data, err
	}}
	found, err := (&releases.Versions{
		Product:     hcproduct.Product{Name: productName(p)},
		ApiBaseURL:  s.base.String(),
		HTTPClient:  &http.Client{Transport: r},
		ListTimeout: noTimeout,
	}).List(ctx)
	if err != nil {
		return nil, cmp.Or(r.err, err)
	}
	var list []Release
	for _, f := range found {
		if exact, ok := f.(*releases.ExactVersion); ok {
			release := Release{Version: exact.Version}
			if index.Versions[exact.Version.Original()].build(s.platforms) == nil {
				release.Unusable = s.platforms.missing()
			}
			list = append(list, release)
		}
	}
	return list, nil
}

func (s *site) fetch(ctx context.Context, job job) error {
	var h *handover
	err := verifyTwice(func() error {
		h = &handover{site: s, job: job}
		return h.verify(ctx)
	})
	if err != nil {
		return err
	}
	sum, err := signedSum(h.last, h.filename)
	if err != nil {
		return err
	}
	return s.web.archive(ctx, h.zip, job, hasSum(sum))
}

var errHandedOver = errors.New("the zip is downloaded outside hc-install")

// handover follows one install by hc-install up to its request for the zip.
type handover struct {
	site *site
	job  job

	filename string
	last     []byte // the last document served: the checksums, by the time they are verified
	verified bool
	zip      *url.URL // below the site, wherever the release's description has it
}

// verify has hc-install find the build and verify the signature on its checksums, and stops it at the request for
// the zip. From there on hc-install would drop every error, a failed write included, stage the zip outside the
// cache, and unpack it with no limit and no way to cancel.
// https://github.com/hashicorp/hc-install/blob/v0.10.0/internal/releasesjson/downloader.go
func (h *handover) verify(ctx context.Context) error {
	r := &relay{serve: h.serve}
	product := productName(h.job.provider)
	exact := &releases.ExactVersion{
		Product:          hcproduct.Product{Name: product, BinaryName: func() string { return product }},
		Version:          h.job.version,
		InstallDir:       h.job.dir,
		ApiBaseURL:       h.site.base.String(),
		ArmoredPublicKey: h.site.key,
		HTTPClient:       &http.Client{Transport: r},
		Timeout:          noTimeout,
	}
	exact.SetLogger(log.New(h, "", 0))
	_, err := exact.Install(ctx)
	switch {
	case errors.Is(r.err, errHandedOver), onlyExpired(err, false):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case r.err != nil:
		return r.err
	}
	return unverifiedf("its signature or checksums are not valid: %v; if %s signs with another key, "+
		"name it with --releases-key", err, h.site)
}

// Write reads hc-install's log, the only place where it confirms a signature.
// https://github.com/hashicorp/hc-install/blob/v0.10.0/internal/releasesjson/checksum_downloader.go#L148
func (h *handover) Write(line []byte) (int, error) {
	h.verified = h.verified || string(line) == "checksum signature is valid\n"
	return len(line), nil
}

func (h *handover) serve(ctx context.Context, u *url.URL) (_ []byte, err error) {
	if h.verified {
		return nil, errHandedOver
	}
	h.last, err = h.site.web.releaseFile(ctx, u)
	if err != nil || h.filename != "" {
		return h.last, err
	}
	release, err := decode[siteRelease](h.last, u)
	if err != nil {
		return nil, err
	}
	if v, err := version.NewVersion(release.Version); err != nil || !v.Equal(h.job.version) {
		return nil, unverifiedf("%s describes the version %q instead; tell whoever runs the site",
			display(u), release.Version)
	}
	build := release.build(h.site.platforms)
	if build == nil {
		return nil, noBuild(h.site.platforms.missing())
	}
	zip, err := url.Parse(build.URL)
	if err != nil {
		return nil, unverifiedf("%s has a link that is no URL; tell whoever runs the site", display(u))
	}
	h.zip = h.site.base.JoinPath(zip.Path)
	h.filename = build.Filename
	// hc-install takes only a build for this program's platform, so it is shown the chosen one as that.
	build.OS = runtime.GOOS
	build.Arch = runtime.GOARCH
	release.Builds = []*siteBuild{build}
	return json.Marshal(release)
}
