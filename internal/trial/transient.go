package trial

import (
	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var transient = lazyregexp.New(`(?i)connection reset by peer|i/o timeout|TLS handshake timeout|text file busy|` +
	`temporary failure in name resolution|internal ?(server ?error|failure)|service ?unavailable|bad gateway|` +
	`gateway time-?out|too ?many ?requests|throttl(ed|ing)|(rate|request) ?(limit ?)?exceeded|rate.limited|` +
	`\bSlowDown\b|\b(status|code|statuscode|http|response|error)[\s:="']{1,4}(429|50[0234])\b`)

// IsTransient reports whether an error comes from the network or from an API
// in trouble. Such a call may work next time, and may even have worked this time.
func IsTransient(d failure.Diagnostic) bool {
	return !d.BlamesProvider() && transient.MatchString(d.String())
}
