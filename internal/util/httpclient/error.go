package httpclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts   = 5
	maxRetryAfter = 30 * time.Second
)

// Cause is the kind of fault that ended a request. Callers choose their advice by it.
type Cause int

const (
	None        Cause = iota // not a request's error
	Broken                   // the connection failed part of the way
	Busy                     // 408, 429 or 5xx
	Unreachable              // no connection, or no data
	Damaged                  // for a Consumer to return: the body fails a check, perhaps by chance
	NotFound                 // 404 or 410
	Denied                   // 401 or 403
	Rejected                 // any other status
	Untrusted                // the server's certificate
	BadRedirect
	TooLarge
	TooSlow
	Disk // a Consumer could not write
)

// Error says why a request failed.
type Error struct {
	Cause      Cause
	Err        error
	Attempts   int
	RetryAfter time.Duration // as the server asked
}

func (e *Error) Error() string {
	if e.Attempts > 1 {
		return fmt.Sprintf("%v (tried %d times)", e.Err, e.Attempts)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// CauseOf returns the cause of the *Error in err, or None.
func CauseOf(err error) Cause {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause
	}
	return None
}

// Advice returns the next step, where it is the same whatever was being fetched.
func (e *Error) Advice() string {
	switch e.Cause {
	case Busy:
		if e.RetryAfter > maxRetryAfter {
			return fmt.Sprintf("try again in %s, as it asks", e.RetryAfter.Round(time.Second))
		}
		return "try again later"
	case Broken, TooSlow:
		return "check your network and try again"
	case Unreachable:
		return "check the address, your network and HTTPS_PROXY"
	case Untrusted:
		return "add the server's certificate authority to the system's, or on Linux name it in SSL_CERT_FILE"
	case BadRedirect, Damaged:
		return "tell whoever runs the server"
	case Denied:
		return "check your credentials"
	case Disk:
		return "check the disk"
	}
	return "check the address"
}

// maxAttempts returns how many attempts the fault is worth.
func (e *Error) maxAttempts() int {
	switch {
	case e.Cause == Broken, e.Cause == Busy && e.RetryAfter <= maxRetryAfter:
		return maxAttempts
	case e.Cause == Unreachable, e.Cause == Damaged:
		return 2
	}
	return 1
}

func errorf(cause Cause, format string, args ...any) *Error {
	return &Error{Cause: cause, Err: fmt.Errorf(format, args...)}
}

// classify gives the error of one attempt its cause.
func classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{Cause: known.Cause, Err: known.Err, RetryAfter: known.RetryAfter}
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return &Error{Cause: Disk, Err: err}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Cause: Untrusted, Err: err}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &Error{Cause: Unreachable, Err: err}
	}
	return &Error{Cause: Broken, Err: err}
}

// statusError describes an answer other than 200.
func statusError(resp *http.Response) *Error {
	code := resp.StatusCode
	e := errorf(Rejected, "the server answered %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		e.Cause = NotFound
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		e.Cause = Denied
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= 500:
		e.Cause = Busy
		e.RetryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
	}
	return e
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
