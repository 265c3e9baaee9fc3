package credential

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// longestSetting spares the patterns below from reading a certificate or a script.
const longestSetting = 512

var (
	// setting matches how options are written, and how credentials are not.
	setting = anyOf(
		`[a-z]{1,20}(?:_[a-z]{1,20})*\d{0,3}`,              // required, client_secret_basic, oauth2
		`[A-Z]{1,20}\d{0,3}(?:_[A-Z]{0,20}\d{0,4})*`,       // NONE, AWS_IAM, RS256
		`[A-Za-z][a-z]+(?:[A-Z]{1,4}[a-z]{2,})*[A-Z]{0,4}`, // Enabled, fromRequest
		`-?\d{1,9}(?:\.\d+)*%?`,                            // 1024, 1.2.3
		`(?:\d{1,9}(?:\.\d+)? ?[A-Za-z]{1,7}){1,3}`,        // 3600s, 1h30m, 90 days
		`P[\dYMWD]*(?:T[\dHMS]+)?`,                         // PT1H
		`\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?`, // a time
		`(?:rate|cron)\(.*\)`,                              // a schedule
		`[a-z]+://[\w.:-]+(?:/[a-z\d._-]{0,24})*`,          // a URL with no room for a credential
	)
	resourceAddress = anyOf(`arn:[a-z-]+:\S+`, `(?:projects|alias|/subscriptions)/[\w./-]+`)
	// path leaves out base64, which may begin with a slash too.
	path = anyOf(
		`(?:~|\.\.?|[A-Za-z]:)[/\\].*`,
		`(?:/[a-z\d_. -]+){2,}`,
		`/.*/\.\w.*`,
		`[^{"\n]*\.(?:cer|conf|crt|json|key|keytab|p12|p8|pem|pfx|pub|txt|ya?ml|zip)`,
	)
	urlWithPath = anyOf(`(?i:https?)://[^\s/?]+(?:/?\?|/)[^\s/]\S*`)
	publicKey   = anyOf(`(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-\w+) AAAA.*`)
)

// anyOf returns a test for text that one of the patterns matches as a whole.
func anyOf(patterns ...string) func(string) bool {
	compiled := lazyregexp.New(`^(?:` + strings.Join(patterns, "|") + `)$`)
	return func(text string) bool { return compiled.MatchString(text[:min(len(text), longestSetting)]) }
}

// Fits reports whether value is a credential, given that its name has this hint.
func (h Hint) Fits(value string) bool {
	value = strings.TrimSpace(value)
	switch {
	case h < Weak, value == "", resourceAddress(value):
		return false
	case h == Certain:
		return true
	case h == Webhook && strings.Contains(value, "://"):
		return urlWithPath(value)
	case path(value), publicKey(value):
		return false
	case h == Key:
		return true
	case h == Weak, h == Webhook:
		return len(value) >= 16 && looksGenerated(value) && !setting(value)
	}
	return !setting(value)
}

// composite matches a URL, a JSON document, a list of settings and a host's name.
var composite = lazyregexp.New(`://|":|\w=\S*[;& ] ?\w+=|\w\.[a-z\d-]+\.[a-z]{2,}\b`)

// IsComposite reports whether a secret is an address or a document, of which much is ordinary text.
func IsComposite(secret string) bool {
	return strings.ContainsAny(secret, ":=./\\") && (composite.MatchString(secret) || resourceAddress(secret) || path(secret))
}

// Holds reports whether a named value is a credential, or has one inside.
func Holds(name, value string) bool { return HintOf(name).Fits(value) || len(Within(value)) > 0 }

// looksGenerated reports whether value has a run of eight or more characters that mixes letters and digits.
func looksGenerated(value string) bool {
	length := 0
	letters := 0
	for i := range len(value) {
		switch c := value[i]; {
		case isLetter(c):
			length = length + 1
			letters = letters + 1
		case isDigit(c):
			length++
		default:
			length = 0
			letters = 0
		}
		if length >= 8 && letters > 0 && letters < length {
			return true
		}
	}
	return false
}
