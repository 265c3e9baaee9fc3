package credential

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A tokenKind is a word that its issuer has marked as a credential. The prefix rules out most words cheaply.
type tokenKind struct {
	prefix string
	rest   *lazyregexp.Regexp
}

func kind(prefix, rest string) tokenKind {
	return tokenKind{prefix, lazyregexp.New(`^(?:` + rest + `)`)}
}

var tokenKinds = []tokenKind{
	kind("eyJ", `[\w-]{8,}\.[\w-]{8,}\.[\w-]*(?:\.[\w-]+)*`), // a JSON web token
	kind("AKIA", `[A-Z\d]{16}\b`),                            // AWS
	kind("ASIA", `[A-Z\d]{16}\b`),                            // AWS
	kind("AIza", `[\w-]{35}`),                                // Google
	kind("ya29.", `[\w.-]{20,}[\w-]`),                        // Google
	kind("GOCSPX-", `[\w-]{20,}`),                            // Google
	kind("gh", `[opsur]_[A-Za-z\d]{30,}`),                    // GitHub
	kind("github_pat_", `\w{30,}`),                           // GitHub
	kind("gl", `(?:pat|ptt|rt|dt|cbt)-[\w.-]{19,}[\w-]`),     // GitLab
	kind("gl", `(?:sa|c)_[\w-]{32,}`),                        // Grafana
	kind("hv", `[sbr]\.[\w-]{20,}`),                          // Vault
	kind("do", `[opr]_v1_[a-f\d]{40,}`),                      // DigitalOcean
	kind("xox", `[abeprs]-[\w-]{16,}`),                       // Slack
	kind("sk_", `(?:live|test)_[A-Za-z\d]{16,}`),             // Stripe
	kind("dapi", `[a-f\d]{32}`),                              // Databricks
	kind("NRAK-", `[A-Z\d]{27}`),                             // New Relic
	kind("SG.", `[\w-]{20,}\.[\w-]{20,}`),                    // SendGrid
	kind("npm_", `[A-Za-z\d]{36}`),                           // npm
	kind("dckr_pat_", `[\w-]{20,}`),                          // Docker Hub
	kind("tskey-", `[\w-]{20,}`),                             // Tailscale
	kind("AGE-SECRET-KEY-1", `[A-Z\d]{50,}`),                 // age
}

// A token of HCP Terraform has its mark after an id.
const hcpMark, hcpIDLength = ".atlasv1.", 14

func tokens(text string) (found []Span) {
	const shortest = 20
	for span := range Runs(text, shortest, isNameByte) {
		// A token may be the end of a longer name, as in tags.TOKEN.
		for start := span.Start; start+shortest <= span.End; start++ {
			if start > span.Start && (isLetter(text[start-1]) || isDigit(text[start-1])) {
				continue
			}
			if length := tokenLength(text[start:span.End]); length > 0 {
				found = append(found, Span{start, start + length})
				start += length
			}
		}
	}
	return found
}

// botToken is what follows the id in a token of Telegram's.
var botToken = lazyregexp.New(`^:AA[\w-]{32,}`)

func botTokens(text string) (found []Span) {
	for at := range indexes(text, ":AA") {
		if token := botToken.FindString(text[at:]); token != "" && at > 0 && isDigit(text[at-1]) {
			found = append(found, Span{at + 1, at + len(token)})
		}
	}
	return found
}

// tokenLength returns the length of the token that word begins with, or 0.
func tokenLength(word string) int {
	if strings.HasPrefix(word[hcpIDLength:], hcpMark) {
		return len(strings.TrimRight(word, "."))
	}
	for _, k := range tokenKinds {
		if rest, ok := strings.CutPrefix(word, k.prefix); ok {
			if match := k.rest.FindStringIndex(rest); match != nil {
				return len(k.prefix) + match[1]
			}
		}
	}
	return 0
}
