package commit

import (
	"net/url"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// scpLike matches git's short form for SSH, user@host:path. A one-letter host is
// a Windows drive.
var scpLike = lazyregexp.New(`^((?:[^@/:-][^@/:]*@)?\w[\w.-]+):([^:].*)$`)

// parseRemote returns nil for anything that is not a repository's URL.
func parseRemote(source string) *url.URL {
	if m := scpLike.FindStringSubmatch(source); m != nil && !strings.Contains(source, "://") {
		source = "ssh://" + m[1] + "/" + strings.TrimPrefix(m[2], "/")
	}
	u, err := url.Parse(source)
	if err != nil || !strings.Contains(source, "://") || u.Opaque != "" || u.Scheme == "" {
		return nil
	}
	return u
}

func webURL(source string) string {
	u := parseRemote(source)
	// A slash in a password puts the rest of it in the path.
	if u == nil || strings.Contains(u.Path, "@") {
		return ""
	}
	web := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".git")}
	switch u.Scheme {
	case "http", "https":
	case "ssh", "git", "git+ssh":
		// A name without a dot is usually an alias from the SSH configuration.
		if !strings.Contains(u.Hostname(), ".") {
			return ""
		}
		web.Scheme = "https"
		web.Host = u.Hostname()
	default:
		return ""
	}
	return web.String()
}

func commitURL(web, hash string) string {
	switch {
	case web == "":
		return ""
	case strings.HasPrefix(web, "https://bitbucket.org/"):
		return web + "/commits/" + hash
	}
	return web + "/commit/" + hash
}

var userInfo = lazyregexp.New(`://(.+)@`)

// withoutCredentials removes from text the user, password and query of the URL
// source. It also works on URLs that do not parse, as happens when a password is
// not escaped.
func withoutCredentials(text, source string) string {
	if m := userInfo.FindStringSubmatch(source); m != nil {
		text = strings.ReplaceAll(text, m[1]+"@", "")
		// When git asks for a password it prints the user, which may be a token.
		user, _, _ := strings.Cut(m[1], ":")
		text = strings.ReplaceAll(text, "://"+user+"@", "://")
	}
	if _, query, ok := strings.Cut(source, "?"); ok && strings.Contains(source, "://") {
		text = strings.ReplaceAll(text, "?"+query, "")
	}
	return text
}
