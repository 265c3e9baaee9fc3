package symptom

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var (
	incompatible = lazyregexp.New(`(?i)Incompatible API version with plugin|Could not satisfy plugin requirements|` +
		`exec format error|fork/exec .*: (no such file|permission denied)`)
	newerState = lazyregexp.New(`(?i)managed by newer provider version|which is newer than current|` +
		`Unsupported state file format`)
	noLogin = lazyregexp.New(`(?i)\b(status|code|statuscode|http|response|error)[\s:="']{1,4}401\b|\bunauthorized\b|` +
		`unauthenticated|no valid credential|could not find default credentials|invalid_grant|` +
		`ExpiredToken|InvalidClientTokenId`)
)

// obstacleOf says how an error keeps a run from the code under test, or returns "".
func obstacleOf(d failure.Diagnostic) trial.Cause {
	text := d.String()
	_, blocked := failure.FromErrors([]failure.Diagnostic{d}).Blocked()
	switch {
	case trial.IsTransient(d):
		return trial.Transient
	case !blocked:
		return ""
	case incompatible.MatchString(text):
		return trial.NoBuild
	case newerState.MatchString(text):
		return trial.NewerState
	case d.CannotLoad():
		return trial.CannotLoad
	}
	return trial.Rejected
}

// comesEarly reports whether an error is about the configuration's text, a provider's
// set-up or a login, rather than about what a provider did with a resource.
func comesEarly(d failure.Diagnostic) bool {
	return !d.FromProvider || IsProviderAddress(d.Address) || noLogin.MatchString(d.String())
}

// FailsEarly reports whether a plan failed for nothing but the configuration's text, a provider's set-up or a login.
func (o Observation) FailsEarly() bool {
	return o.Phase == trial.Planning && len(o.Failures) > 0 &&
		!slices.ContainsFunc(o.Failures, func(s Symptom) bool { return !s.Early })
}

// IsProviderAddress reports whether an address is that of a provider block.
func IsProviderAddress(address string) bool {
	return strings.HasPrefix(address, "provider.") || strings.Contains(address, `provider["`)
}
