package credential

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	// parameterNames and parameterEndings are without separators. Recordings hold placeholders for these, and a replay
	// matches requests without them. So none may ever be taken out, and none may be one that names a thing or a page.
	parameterNames   = wordSet(`sig signature token xamzcredential xamzsignature xgoogcredential xgoogsignature`)
	parameterEndings = strings.Fields(`accesskey accesskeyid accesstoken apikey apisecret apitoken applicationkey
		appsecret authtoken clientsecret idtoken passwd password privatetoken refreshtoken secretkey securitytoken
		sessiontoken subscriptionkey`)
	// hostParameters are credentials only on the hosts that end so.
	hostParameters = map[string]string{"key": ".googleapis.com", "code": ".azurewebsites.net"}
)

// IsParameter reports whether a parameter in the query of a URL on host carries a credential.
func IsParameter(host, name string) bool {
	words := splitName(name)
	joined := strings.Join(words, "")
	if domain, ok := hostParameters[joined]; ok {
		return strings.HasSuffix(host, domain)
	}
	endsWith := func(ending string) bool { return strings.HasSuffix(joined, ending) }
	return parameterNames[joined] || slices.ContainsFunc(parameterEndings, endsWith) && !switches[words[0]]
}

var (
	cursorName = lazyregexp.New(`(?i)continuation|next|page|pagination|skip|idempotency`)
	// sessionName matches what is a credential when a server hands it out, and a setting in a configuration.
	sessionName = lazyregexp.New(`(?i)(assertion|cookie|jwt|session|signature|ticket|(secret|session)[_-]?id)[\d_-]*$`)
)

// isCursor reports whether a token only keeps a client's place.
func isCursor(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), "token") && cursorName.MatchString(name)
}

// InReply reports whether a header or a field of a server's reply holds a credential.
func InReply(name, value string) bool {
	return !isCursor(name) && (sessionName.MatchString(name) || Holds(name, value))
}

// InLoginReply is InReply for the reply to a login, which is sure to hold one under some name.
func InLoginReply(name, value string) bool {
	const longWord = 40
	isLongWord := len(value) >= longWord && !strings.ContainsAny(value, " \n") && !strings.Contains(value, "://") &&
		!strings.HasPrefix(value, "arn:")
	lower := strings.ToLower(name)
	return isLongWord || lower == "value" || strings.HasSuffix(lower, "key") || InReply(name, value)
}
