package credential

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// longestLogin leaves room for a signed token as the password.
const longestLogin = 4096

// urlLogins finds the password in each URL, or the token that stands in the user's place. It also reads what
// net/url refuses or misreads, such as a password that is not escaped.
func urlLogins(text string) (found []Span) {
	for at := range indexes(text, "://") {
		start := at + len("://")
		rest := upTo(text[start:min(len(text), start+longestLogin)], " \t\r\n")
		rest, _, _ = strings.Cut(rest, "://")
		if !strings.Contains(rest, "@") {
			continue
		}
		isWeb := strings.HasSuffix(text[:at], "http") || strings.HasSuffix(text[:at], "https")
		if user := upTo(rest, ":@"); isWeb && isOpaque(user) {
			found = append(found, Span{start, start + len(user)})
		}
		for _, password := range passwordsIn(rest) {
			found = append(found, Span{start + password.Start, start + password.End})
		}
	}
	return found
}

// passwordsIn takes a URL without its scheme. A password may hold an @ itself, so there is a span for each @ that
// may end it.
func passwordsIn(address string) (found []Span) {
	user := upTo(address, `:/"[`)
	if !strings.HasPrefix(address[len(user):], ":") {
		return nil
	}
	start := len(user) + 1
	server := 0 // where the host's name begins, if no later @ ends a login
	for at := range indexes(address, "@") {
		if at > start {
			if isPastServer(address[server:at], address[at+1:]) || isPlaceholder(address[start:at]) {
				break
			}
			found = append(found, Span{start, at})
		}
		server = at + 1
	}
	return found
}

var (
	// serverAndRest matches one or more hosts with their ports, and what follows them.
	serverAndRest = lazyregexp.New(`^(?:[\w.-]+:\d+,)*[\w.-]+(?::(\d{2,5}))?([/?#",\\].*)$`)
	// endOfString shows that the @ is in a later string of a JSON document.
	endOfString = lazyregexp.New(`^\\*"|"[,:}\]]`)
	// inQuery matches up to a parameter's value, and inCollection up to a member of a path such as /users/.
	inQuery      = lazyregexp.New(`^(?:/[\w.~%/-]*)?\?(?:[^&]*&)*[A-Za-z$][\w.-]+=[^&]*$`)
	inCollection = lazyregexp.New(`^/(?:[a-z][a-z_-]+|v\d[\w.]*)/(?:[\w.~%-]+/)*[a-z\d._+-]*$`)
	// revision matches an image's digest or a module's version, and mailDomain the rest of an email address.
	revision   = lazyregexp.New(`^(?:sha\d+:[\da-f]|v\d+\.\d+\.\d)`)
	mailDomain = lazyregexp.New(`^[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:$|[^\w.:-]|[.:]$)`)
)

// isPastServer reports whether the @ between before and after lies in an ordinary URL's path or query, as in
// host:8443/users/ann@example.com. A password can begin like a port and a path, so only the known forms count.
func isPastServer(before, after string) bool {
	match := serverAndRest.FindStringSubmatch(before)
	if match == nil {
		return false
	}
	if _, err := strconv.ParseUint(match[1], 10, 16); match[1] != "" && err != nil {
		return false
	}
	rest := match[2]
	return endOfString.MatchString(rest) || inQuery.MatchString(rest) || revision.MatchString(after) ||
		inCollection.MatchString(rest) && mailDomain.MatchString(after)
}

// urlParameters finds the values in a query that make a URL its own credential.
func urlParameters(text string) (found []Span) {
	const shortest = 8
	for at := range indexes(text, "=") {
		name := nameBefore(text, at)
		start := at - len(name)
		if start == 0 || !strings.Contains("?&", text[start-1:start]) {
			continue
		}
		value := upTo(text[at+1:min(len(text), at+LongestKey)], " \t\r\n&\"'\\<>#,;:)")
		if len(value) >= shortest && IsParameter(hostBefore(text, start), name) && !isPlaceholder(value) {
			found = append(found, Span{at + 1, at + 1 + len(value)})
		}
	}
	return found
}

// hostBefore returns the host of the URL that goes on at end, if its start is near.
func hostBefore(text string, end int) string {
	const near = 512
	word := text[max(0, end-near):end]
	word = word[strings.LastIndexAny(word, " \t\r\n\"")+1:]
	if _, address, isURL := strings.Cut(word, "://"); isURL {
		word = address
	}
	return upTo(word, ":/?")
}

// webhookPrefixes are followed by all that it takes to post to a service. They leave out the scheme, as the fence's
// name for a request does. Other services sign their URLs, which urlParameters finds.
var webhookPrefixes = strings.Fields(`hooks.slack.com/services/ hooks.slack.com/triggers/ hooks.slack.com/workflows/
	hooks.slack-gov.com/services/ discord.com/api/webhooks/ discordapp.com/api/webhooks/ office.com/webhook/
	office.com/webhookb2/ office365.com/webhook/ pagerduty.com/integration/ pagerduty.com/x-ere/
	hooks.zapier.com/hooks/catch/ victorops.com/integrations/ hc-ping.com/ api.telegram.org/bot`)

func webhooks(text string) (found []Span) {
	const shortest = 10
	inText := func(part string) bool { return strings.Contains(text, part) }
	if !inText("/") || !inText("hook") && !slices.ContainsFunc(webhookPrefixes, inText) {
		return nil
	}
	for word := range Runs(text, 2*shortest, isPathByte) {
		address := strings.TrimRight(text[word.Start:word.End], ".:")
		if secret := webhookSecret(address); len(secret) >= shortest {
			end := word.Start + len(address)
			found = append(found, Span{end - len(secret), end})
		}
	}
	return found
}

func isPathByte(c byte) bool { return isNameByte(c) || strings.IndexByte("/:@%~", c) >= 0 }

// hookName matches the host, or the part of a path, that says that a URL is a webhook's.
var hookName = lazyregexp.New(`^(?i)(?:(?:[\w.-]+\.)?(?:web)?hooks?\..+|(?:.*web)?hooks?)$`)

// webhookSecret returns the end of an address, from where the secret of a webhook begins, or "".
func webhookSecret(address string) string {
	for _, prefix := range webhookPrefixes {
		if _, secret, ok := strings.Cut(address, prefix); ok {
			return secret
		}
	}
	_, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		rest = address
	}
	if !strings.Contains(rest, "hook") || !isURL && !strings.Contains(upTo(rest, "/"), ".") {
		return ""
	}
	for isHook := false; rest != ""; {
		segment, after, _ := strings.Cut(rest, "/")
		if isHook && isOpaque(segment) {
			return rest
		}
		isHook = isHook || hookName.MatchString(segment)
		rest = after
	}
	return ""
}

var opaqueWord = anyOf(`[\w-]*[A-Za-z\d]{20}[\w-]*`, `[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`)

// isOpaque reports whether a word of a URL is too long and too random to be a name that a person chose.
func isOpaque(word string) bool { return looksGenerated(word) && opaqueWord(word) }
