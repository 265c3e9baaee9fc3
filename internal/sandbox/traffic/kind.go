package traffic

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Kind is the part that a request plays in a recording. It is a guess from the
// request's shape, for any provider, and never decides what passes the fence.
type Kind int

// The kinds.
const (
	Write Kind = iota
	Read
	// Login requests, and the replies to them, carry credentials.
	Login
)

// loginEndings end the paths at which APIs and metadata services hand out credentials.
var loginEndings = []string{
	"/token", "/tokens", "/access_token", "/access_tokens", "/accesstoken", "/idtoken", "/oidctoken", "/login",
	"/signin", "/session", "/sessions", "/authenticate", ":generateaccesstoken", ":generateidtoken", ":signjwt",
}

// loginParts are in the paths of logins that end with a name.
var loginParts = []string{
	"/security-credentials/", "/federation/credentials", "/v1/credentials", "/v2/credentials", "/login/",
	"/oauth2/token", "/oauth2/v2.0/token", "/idtoken/", "/msi/token", "/v1/auth/token/", "/instance/service-accounts/",
}

// Kind guesses whether the request reads, writes or logs in.
func (r Request) Kind() Kind {
	operation := r.Operation()
	switch {
	case r.isLogin():
		return Login
	case NamesARead(operation), operation == "" && r.readsByPost():
		return Read
	case r.Fetches() && (operation == "" || r.Signature() == Signature{}):
		return Read
	}
	return Write
}

var otherReadName = lazyregexp.New(`^(Batch(Get|Describe)|Search|Lookup)[A-Z]|^(Query|Scan|Search)$`)

// NamesARead reports whether one of AWS's operations is named as a read. The gate passes fewer.
func NamesARead(operation string) bool {
	return isReadName(operation) || otherReadName.MatchString(operation)
}

var (
	// readingAction matches the actions of Azure's Resource Manager and Google's Compute Engine that only read.
	readingAction = lazyregexp.New(`(?i:^/subscriptions/.*/(list\w*|checkNameAvailability))$|` +
		`/compute/\w+/projects/.*/((get|list)[A-Z]\w*|testIamPermissions)$`)
	graphQLQuery = lazyregexp.New(`^\s*(query\b|\{)`)
)

// readsByPost knows the reads that are sent by POST, and whose operation has no name in the request.
func (r Request) readsByPost() bool {
	switch {
	case r.Method != http.MethodPost:
		return false
	case r.Signature() != Signature{}:
		return r.restRead() != ""
	case strings.HasSuffix(r.URL.Path, "/graphql"):
		var body struct{ Query string }
		return json.Unmarshal(r.Body, &body) == nil && graphQLQuery.MatchString(body.Query) &&
			!strings.Contains(body.Query, "mutation")
	}
	return readingVerb.MatchString(r.customVerb()) || readingAction.MatchString(r.URL.Path)
}

func (r Request) isLogin() bool {
	if isAWSLogin(r) || isOAuthLogin(r) {
		return true
	}
	if signature := r.Signature(); signature != (Signature{}) {
		return signature.Service == "s3express" && r.URL.Query().Has("session") ||
			signature.Service == "rolesanywhere" && r.URL.Path == "/sessions"
	}
	if form, _ := url.ParseQuery(string(r.Body)); r.IsForm() && form.Has("grant_type") {
		return true
	}
	path := strings.ToLower(strings.TrimSuffix(r.URL.Path, "/"))
	if slices.ContainsFunc(loginParts, func(part string) bool { return strings.Contains(path, part) }) {
		return r.Method != http.MethodDelete
	}
	// A GET of .../tokens lists objects, and a PUT of .../token stores one, except at EC2's metadata service.
	asks := r.Method == http.MethodPost || path == "/latest/api/token" ||
		r.Method == http.MethodPut && strings.HasSuffix(path, "/login") ||
		r.Method == http.MethodGet && (strings.HasSuffix(path, "token") || r.URL.Query().Has("audience"))
	hasEnding := slices.ContainsFunc(loginEndings, func(ending string) bool { return strings.HasSuffix(path, ending) })
	return asks && (hasEnding || r.URL.Query().Has("audience"))
}
