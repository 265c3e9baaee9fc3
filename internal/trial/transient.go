package trial

import (
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var transient = lazyregexp.New(`(?i)connection reset by peer|i/o timeout|TLS handshake timeout|text file busy|` +
	`temporary failure in name resolution|internal ?(server ?error|failure)|service ?unavailable|bad gateway|` +
	`gateway time-?out|too ?many ?requests|throttl(ed|ing)|(rate|request) ?(limit ?)?exceeded|rate.limited|` +
	`\bSlowDown\b|\b(status|code|statuscode|http|response|error)[\s:="']{1,4}(429|50[0234])\b`)

// IsTransient reports whether an error reads like one from the network or from an API in trouble. Such a call
// may work next time, and may even have worked this time. Only more runs can show that it is a release's own.
func IsTransient(d failure.Diagnostic) bool {
	return !d.BlamesProvider() && transient.MatchString(d.String())
}

var dialing = lazyregexp.New(`\bdial (?:tcp|udp|unix)[46]?\b`)

// CannotConnect reports whether an error is Go's for a host that was not found or did not accept the connection.
func CannotConnect(message string) bool { return dialing.MatchString(message) }

var (
	machineFault = lazyregexp.New(`(?i)no space left on device|not enough space on the disk|disk quota exceeded|` +
		`dial tcp|could not resolve host|connection (refused|reset|timed out)|i/o timeout|TLS handshake timeout|` +
		`network is unreachable|https?://\S+: (unexpected EOF|EOF|408|429|5\d\d)\b|returned error: (408|429|5\d\d)`)
	// Terraform's errors for a module that it could not get, as opposed to one that it cannot read:
	// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/initwd/module_install.go
	notDownloaded = lazyregexp.New(`Failed to download module|Module not found|Module has no versions|` +
		`remote module registry|Invalid package location|Module (installation|download) was interrupted|` +
		`context deadline exceeded|signal: killed`)
)

// FetchFailed reports whether the output of `terraform get` or of a build blames the source, the network
// or the disk, and so says nothing of the code that was to be fetched.
func FetchFailed(output string) bool {
	return machineFault.MatchString(output) || notDownloaded.MatchString(output)
}
