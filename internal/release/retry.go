package release

import (
	"context"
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

var (
	errStalled  = errors.New("the server sent nothing")
	errChecksum = errors.New("checksum mismatch")
)

// refusal is a fault that another attempt would meet again. Its text includes the next step.
type refusal string

func (e refusal) Error() string { return string(e) }

// statusError is an answer other than 200.
type statusError struct {
	code       int
	retryAfter time.Duration
}

func newStatusError(resp *http.Response) *statusError {
	e := &statusError{code: resp.StatusCode}
	after := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		e.retryAfter = time.Until(at)
	}
	return e
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

func isNotFound(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && (status.code == http.StatusNotFound || status.code == http.StatusGone)
}

// get makes the request, and repeats it while that may help.
func (f *fetcher) get(ctx context.Context, r request) error {
	for n := 1; ; n++ {
		err := f.attempt(ctx, r)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		attempts, wait, advice := policy(err)
		if n >= attempts {
			if n > 1 {
				advice = fmt.Sprintf(" (tried %d times)%s", n, advice)
			}
			return fmt.Errorf("%s: %w%s", display(r.url), err, advice)
		}
		select {
		case <-time.After(max(wait, f.pause<<(n-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// policy says how many attempts a fault deserves, the least wait between them, and what to advise after the last.
func policy(err error) (attempts int, wait time.Duration, advice string) {
	if status, ok := errors.AsType[*statusError](err); ok {
		switch code := status.code; {
		case code == http.StatusUnauthorized || code == http.StatusForbidden:
			return 1, 0, "; if the source needs a token, run `terraform login HOST` or set its TF_TOKEN_ variable"
		case code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout:
			return 1, 0, "; check the address"
		case status.retryAfter > maxRetryAfter:
			return 1, 0, fmt.Sprintf("; try again in %s, as it asks", status.retryAfter.Round(time.Second))
		}
		return maxAttempts, status.retryAfter, "; try again later"
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case is[refusal](err), is[*fs.PathError](err):
		return 1, 0, ""
	case is[*tls.CertificateVerificationError](err):
		return 1, 0, "; add the server's certificate authority to the system's, or on Linux name it in SSL_CERT_FILE"
	case errors.Is(err, errChecksum):
		return 2, 0, "; the file is damaged or was altered and has not been used, so tell whoever runs the source"
	case errors.Is(err, errStalled), op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		return 2, 0, "; check the address, your network and HTTPS_PROXY, or name a source in reach with --mirror or --releases-url"
	}
	return maxAttempts, 0, "; check your network and try again"
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
