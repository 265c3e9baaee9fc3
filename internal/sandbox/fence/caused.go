package fence

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// symptoms are the words in which Go, libc and common tools report a missing
// network, a cut tunnel, a refused request, a hidden socket and a refused write.
var symptoms = lazyregexp.New(`(?i)` + strings.Join([]string{
	`proxyconnect|\bdial (tcp|udp|unix)|error while dialing`,
	`connection (was )?refused|connection to the server \S+ was refused`,
	`network is unreachable|no route to host|cannot assign requested address|address family not supported`,
	`(could not|couldn't|cannot|can't|failed to|unable to) connect to`,
	`no such host|\blookup \S+ on \S+:53|name resolution|name or service not known|could not resolve (host|proxy)`,
	`connection reset by peer|broken pipe|use of closed network connection`,
	`server closed idle connection|http2: client connection lost|transport connection broken`,
	`\b(get|head|post|put|patch|delete) "?https?://\S+: (unexpected )?EOF|^(unexpected )?EOF\b`,
	`tfbisect ?refused|\b418\b.{0,20}teapot|status ?(code)?[:= ]+418\b`,
	`read-only file system|value too large for defined data type`,
}, "|"))

// Caused reports whether an error's text looks like the fence's doing. The same
// words can have other causes, so it means something only for a fenced run.
func Caused(message string) bool {
	if strings.Contains(message, relayPrefix) {
		return false // Terraform has lost a provider that died
	}
	// Terraform wraps long lines, and draws a bar before each.
	words := strings.Fields(strings.ReplaceAll(message, "│", " "))
	return symptoms.MatchString(strings.Join(words, " "))
}
