package module

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

// Releases lists the versions of one module, once. It is a subject's catalog, and ignores the provider asked for.
type Releases struct {
	Call Call
	// Dir is where git runs, and CLI has the registries' tokens. Tofu makes OpenTofu's registry the default.
	Dir  string
	CLI  *cliconfig.Config
	Tofu bool

	mu     sync.Mutex
	listed []release.Release
}

const listTimeout = 2 * time.Minute

// List returns every version, oldest first.
func (r *Releases) List(ctx context.Context, _ tfaddr.Provider) ([]release.Release, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listed != nil {
		return r.listed, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list := r.tags
	if _, inRegistry := r.Call.registryAddress(); inRegistry {
		list = r.published
	}
	names, err := list(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list the versions of %s: %w", r.Call.Address, err)
	}
	for _, name := range names {
		if v, err := version.NewSemver(name); err == nil {
			r.listed = append(r.listed, release.Release{Version: v})
		}
	}
	slices.SortFunc(r.listed, func(a, b release.Release) int { return release.Compare(a.Version, b.Version) })
	return r.listed, nil
}

// tags returns the versions of the tags that are written like the call's own.
func (r *Releases) tags(ctx context.Context) (names []string, err error) {
	out, err := git.Run(ctx, r.Dir, "ls-remote", "--tags", "--refs", "--", r.Call.gitURL())
	prefix, _ := r.Call.tag()
	for line := range strings.Lines(out) {
		_, tag, _ := strings.Cut(strings.TrimSpace(line), "refs/tags/")
		if m := versionTag.FindStringSubmatch(tag); m != nil && m[1] == prefix {
			names = append(names, m[2])
		}
	}
	return names, err
}

// published asks a module registry.
func (r *Releases) published(ctx context.Context) (names []string, err error) {
	address, _ := r.Call.registryAddress()
	p := address.Package
	if r.Tofu && !strings.HasPrefix(r.Call.Source, p.Host.String()) {
		p.Host = tflang.TofuHost
	}
	token, err := r.CLI.Token(p.Host.String())
	if err != nil {
		return nil, err
	}
	const service = "modules.v1"
	at := &url.URL{Scheme: "https", Host: p.Host.String(), Path: "/.well-known/terraform.json"}
	base := r.CLI.Services(p.Host)[service]
	if base == "" {
		var found services
		if at, err = getJSON(ctx, at, token, &found); err != nil {
			return nil, err
		}
		base = found.Modules
	}
	at, err = at.Parse(base)
	if err != nil || base == "" {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a module registry", p.Host.ForDisplay()))
	}
	var answer versionList
	_, err = getJSON(ctx, at.JoinPath(p.Namespace, p.Name, p.TargetSystem, "versions"), token, &answer)
	for _, m := range answer.Modules[:min(1, len(answer.Modules))] { // any others are its dependencies
		for _, v := range m.Versions {
			names = append(names, v.Version)
		}
	}
	return names, err
}

type (
	services struct {
		Modules string `json:"modules.v1"`
	}
	versionList struct {
		Modules []struct{ Versions []struct{ Version string } }
	}
)

// getJSON returns the URL that redirects led to.
func getJSON[T services | versionList](ctx context.Context, at *url.URL, token string, into *T) (*url.URL, error) {
	const limit = 64 << 20
	request := httpclient.Request{URL: at, Token: token, Limit: limit, Timeout: listTimeout}
	data, final, err := httpclient.New(nil).Bytes(ctx, request)
	if httpclient.CauseOf(err) == httpclient.Denied {
		return nil, fmt.Errorf("%s: %w: log in with `terraform login`", at.Host, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Host, err)
	}
	return final, json.Unmarshal(data, into)
}

// Ready is false, as every version has to be fetched.
func (*Releases) Ready(tfaddr.Provider, *version.Version) bool { return false }

// Mirrored is false, as modules have no mirrors.
func (*Releases) Mirrored(tfaddr.Provider) bool { return false }

// Repository returns the web address of a module on GitHub whose tags are plain versions, or "".
func (r *Releases) Repository(tfaddr.Provider) string {
	at, err := url.Parse(strings.Replace(r.Call.gitURL(), "git@github.com:", "https://github.com/", 1))
	if prefix, _ := r.Call.tag(); err != nil || at.Hostname() != "github.com" || prefix != "v" {
		return ""
	}
	return "https://github.com" + strings.TrimSuffix(at.Path, ".git")
}
