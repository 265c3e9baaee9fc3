package release

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// registry speaks the provider registry protocol.
type registry struct {
	web         *fetcher
	platforms   platforms
	cli         *cliconfig.Config
	host        svchost.Hostname
	backsUpSite bool // asked only if the releases site lacks the provider

	token memo[string]
	base  memo[*url.URL]
}

// registryPackage is the registry's description of one build.
type registryPackage struct {
	Protocols    []string
	Filename     string
	DownloadURL  string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	Sum          string `json:"shasum"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`
}

func (r *registry) String() string { return "the registry " + r.host.ForDisplay() }

func (r *registry) origin(tfaddr.Provider, *version.Version) string {
	return r.String() + " " + r.cli.Services(r.host)["providers.v1"]
}

// lookUpToken asks once for a host's token. A credentials helper may wait for a person, so ctx can end the wait.
func lookUpToken(ctx context.Context, m *memo[string], cli *cliconfig.Config, host string) (string, error) {
	return m.get(ctx, func() (string, error) {
		var token string
		done := make(chan error, 1)
		go func() {
			var err error
			token, err = cli.Token(host)
			done <- err
		}()
		select {
		case err := <-done:
			return token, err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
}

// endpoint returns the URL of p in the registry's API, and the token for it.
func (r *registry) endpoint(ctx context.Context, p tfaddr.Provider) (*url.URL, string, error) {
	token, err := lookUpToken(ctx, &r.token, r.cli, r.host.String())
	if err != nil {
		return nil, "", err
	}
	base, err := r.base.get(ctx, func() (*url.URL, error) { return r.discover(ctx, token) })
	if err != nil {
		return nil, "", err
	}
	return base.JoinPath(p.Namespace, p.Type), token, nil
}

func (r *registry) discover(ctx context.Context, token string) (*url.URL, error) {
	at := &url.URL{Scheme: "https", Host: r.host.String(), Path: "/.well-known/terraform.json"}
	if services := r.cli.Services(r.host); services["providers.v1"] != "" {
		return resolve(at, services["providers.v1"])
	}
	services, base, err := getJSON[struct {
		Providers string `json:"providers.v1"`
	}](ctx, r.web, at, token)
	if err != nil && !isNotFound(err) {
		return nil, err
	}
	if services.Providers == "" {
		return nil, fmt.Errorf("%s is not a provider registry; "+
			"check the provider's source address, or name a source with --mirror", r.host.ForDisplay())
	}
	return resolve(base, services.Providers)
}

// registryEntry is a release in a registry's list, which need not name the protocols or the platforms.
type registryEntry struct {
	Version   string
	Protocols []string
	Platforms []struct{ OS, Arch string }
}

func (e registryEntry) hasBuildFor(runnable platforms) bool {
	for _, p := range e.Platforms {
		if slices.Contains(runnable, p.OS+"_"+p.Arch) {
			return true
		}
	}
	return false
}

func (r *registry) entries(ctx context.Context, p tfaddr.Provider) ([]registryEntry, error) {
	at, token, err := r.endpoint(ctx, p)
	if err != nil {
		return nil, err
	}
	listing, _, err := getJSON[struct{ Versions []registryEntry }](ctx, r.web, at.JoinPath("versions"), token)
	return listing.Versions, err
}

func (r *registry) list(ctx context.Context, p tfaddr.Provider) ([]Release, error) {
	entries, err := r.entries(ctx, p)
	var releases []Release
	for _, entry := range entries {
		v, err := version.NewVersion(entry.Version)
		if err != nil {
			continue
		}
		release := Release{Version: v, Unusable: protocolProblem(entry.Protocols)}
		if len(entry.Platforms) > 0 && !entry.hasBuildFor(r.platforms) {
			release.Unusable = r.platforms.missing()
		}
		releases = append(releases, release)
	}
	return releases, err
}

// protocolProblem says why Terraform could not talk to a plugin. A registry need not list the protocols.
func protocolProblem(protocols []string) string {
	for _, protocol := range protocols {
		if major, _, _ := strings.Cut(protocol, "."); major == "5" || major == "6" {
			return ""
		}
	}
	if len(protocols) == 0 {
		return ""
	}
	return fmt.Sprintf("it speaks plugin protocol %q, and Terraform needs 5 or 6", strings.Join(protocols, ", "))
}

// findPackage describes the release's build for the best platform, and returns the base for the links in it.
func (r *registry) findPackage(ctx context.Context, job job) (registryPackage, *url.URL, error) {
	api, token, err := r.endpoint(ctx, job.provider)
	if err != nil {
		return registryPackage{}, nil, err
	}
	for _, platform := range r.platforms {
		goos, goarch, _ := strings.Cut(platform, "_")
		at := api.JoinPath(job.version.Original(), "download", goos, goarch)
		if pkg, base, err := getJSON[registryPackage](ctx, r.web, at, token); !isNotFound(err) {
			return pkg, base, err
		}
	}
	// A 404 is also how a registry says that there is no such build, so its list decides.
	entries, err := r.entries(ctx, job.provider)
	listed := slices.ContainsFunc(entries, func(e registryEntry) bool {
		return e.Version == job.version.Original() && e.hasBuildFor(r.platforms)
	})
	if err != nil || listed {
		return registryPackage{}, nil, gone(api.JoinPath(job.version.Original()))
	}
	return registryPackage{}, nil, noBuild(r.platforms.missing())
}

func (r *registry) fetch(ctx context.Context, job job) error {
	pkg, base, err := r.findPackage(ctx, job)
	if err != nil {
		return err
	}
	if problem := protocolProblem(pkg.Protocols); problem != "" {
		return noBuild(problem)
	}
	if _, err := r.signedSums(ctx, pkg, base); err != nil {
		return err
	}
	zip, err := resolve(base, pkg.DownloadURL)
	if err != nil {
		return noBuild(err.Error())
	}
	return r.web.archive(ctx, zip, job, hasSum(pkg.Sum))
}

// signedSums returns the text of the checksums that the publisher signed, pkg.Sum among them.
func (r *registry) signedSums(ctx context.Context, pkg registryPackage, base *url.URL) (sums []byte, err error) {
	get := func(ref string) ([]byte, error) {
		u, err := resolve(base, ref)
		if err != nil {
			return nil, noBuild(err.Error())
		}
		return r.web.releaseFile(ctx, u)
	}
	err = verifyTwice(func() (err error) {
		sums, err = get(pkg.SumsURL)
		if err != nil {
			return err
		}
		return r.authenticate(pkg, sums, get)
	})
	return sums, err
}

// authenticate checks that the publisher signed sums, and that they hold pkg.Sum. get fetches a link in pkg.
func (r *registry) authenticate(pkg registryPackage, sums []byte, get func(string) ([]byte, error)) error {
	if sum, err := signedSum(sums, pkg.Filename); err != nil {
		return err
	} else if !strings.EqualFold(sum, pkg.Sum) {
		return unverifiedf("checksum mismatch: %s and the release's own list disagree about %q; "+
			"tell whoever publishes it", r, pkg.Filename)
	}
	if len(pkg.SigningKeys.Keys) == 0 {
		if r.cli.Tofu && r.host == tflang.TofuHost &&
			os.Getenv("OPENTOFU_ENFORCE_GPG_VALIDATION") != "true" {
			return nil
		}
		return noBuild(r.String() + " gives no key to check the signature with; " +
			"ask the publisher to add one, or use --mirror with a copy that you trust")
	}
	signature, err := get(pkg.SignatureURL)
	if err != nil {
		return err
	}
	var keys []string
	for _, key := range pkg.SigningKeys.Keys {
		keys = append(keys, key.Armor)
	}
	err = checkSignature(keys, sums, signature, r.cli.Tofu)
	if err == nil {
		return nil
	}
	return unverifiedf("the signature on its checksums is not valid: %v; tell whoever publishes it", err)
}
