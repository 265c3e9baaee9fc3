package traffic

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A Policy says which of a provider's requests are known to change nothing.
type Policy string

// The policies.
const (
	// Nothing is for an API that may write on any request.
	Nothing Policy = ""
	// AWSReads are the operations that AWS names as reads, and its logins.
	AWSReads Policy = "aws"
	// FetchesAndLogins are GET and HEAD, but for those of Google that write, and OAuth logins.
	FetchesAndLogins Policy = "oauth"
	// Fetches are GET and HEAD, for a provider that the user vouches for.
	Fetches Policy = "fetches"
)

// PolicyFor returns a provider's policy. A fork under another address may do
// anything, so it gets Nothing unless the user has vouched for it.
func PolicyFor(provider tfaddr.Provider, vouched bool) Policy {
	if tflang.IsPublic(provider) {
		switch provider.Namespace + "/" + provider.Type {
		case "hashicorp/aws", "hashicorp/awscc":
			return AWSReads
		case "hashicorp/azurerm", "hashicorp/azuread", "azure/azapi", "hashicorp/google", "hashicorp/google-beta":
			return FetchesAndLogins
		}
	}
	if vouched {
		return Fetches
	}
	return Nothing
}

// Why a request does not pass.
var (
	errWrite      = errors.New("it may change something")
	errUpgrade    = errors.New("it asks for another protocol")
	errOverride   = errors.New("it overrides its method")
	errUnreadable = errors.New("it cannot be read")
)

// Check returns nil if r is known to change nothing, and else says why it may.
func (p Policy) Check(r Request) error {
	if !r.Fetches() && r.Method != http.MethodPost {
		return errWrite
	}
	if err := checkPlain(r); err != nil {
		return err
	}
	passes := false
	switch p {
	case AWSReads:
		passes = isAWSRead(r) || isAWSLogin(r)
	case FetchesAndLogins:
		passes = isSafeFetch(r) || isOAuthLogin(r)
	case Fetches:
		passes = r.Fetches()
	}
	if !passes {
		return errWrite
	}
	return nil
}

// checkPlain refuses a request that a server might take for another than it seems.
func checkPlain(r Request) error {
	// Some servers part a query at semicolons, and some do not.
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "&"))
	switch {
	case len(r.Header.Values("Upgrade")) > 0:
		return errUpgrade
	case err != nil, r.Unread, r.Fetches() && len(r.Body) > 0, len(r.Header.Values("Content-Encoding")) > 0,
		strings.HasPrefix(r.mediaType(), "multipart/"):
		return errUnreadable
	}
	var form url.Values
	if r.IsForm() {
		if form, err = url.ParseQuery(string(r.Body)); err != nil {
			return errUnreadable
		}
	}
	for _, fields := range []map[string][]string{r.Header, query, form} {
		for name := range fields {
			if overridesMethod(name) {
				return errOverride
			}
		}
	}
	return nil
}

// overridesMethod knows X-HTTP-Method-Override, X-HTTP-Method, _method, $httpMethod and their kin.
func overridesMethod(name string) bool {
	letters := strings.NewReplacer("-", "", "_", "", "$", "").Replace(strings.ToLower(name))
	return letters == "method" || letters == "xmethod" ||
		strings.Contains(letters, "httpmethod") || strings.Contains(letters, "methodoverride")
}

// googleLogins are the URLs, without their scheme, at which Google hands out tokens.
var googleLogins = []string{
	"oauth2.googleapis.com/token",
	"oauth2.mtls.googleapis.com/token",
	"accounts.google.com/o/oauth2/token",
	"www.googleapis.com/oauth2/v4/token",
	"sts.googleapis.com/v1/token",
	"iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/*:generateAccessToken",
	"iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/*:generateIdToken",
}

func isOAuthLogin(r Request) bool {
	name := r.URL.Path
	if r.Method != http.MethodPost || path.Clean(name) != name || strings.ContainsAny(name, `;?#\`) {
		return false
	}
	listed := func(pattern string) bool {
		matched, _ := path.Match(pattern, r.Host()+name)
		return matched
	}
	if slices.ContainsFunc(googleLogins, listed) {
		return true
	}
	// An escaped slash would make the ending part of some object's name.
	escaped := r.URL.EscapedPath()
	return r.IsForm() &&
		(strings.HasSuffix(escaped, "/oauth2/token") || strings.HasSuffix(escaped, "/oauth2/v2.0/token"))
}
