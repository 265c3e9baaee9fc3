// Package httpclient makes tfbisect's own HTTP requests, all of them GETs, with one set of retries, limits and
// rules for credentials. Its errors never hold the URL, which may itself be a credential.
package httpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/internal/util/environ"
)

const (
	connectTimeout = 10 * time.Second
	maxRedirects   = 10
)

// Client is safe for concurrent use. Its fields may be changed while no request is under way.
type Client struct {
	Transport *http.Transport
	Pause     time.Duration // before the first retry; it doubles after each
	Stall     time.Duration // how long a server may send nothing
}

// New returns a client that follows the proxy variables and trusts the system's roots.
func New(env environ.Overlay) *Client {
	proxy := env.Proxy()
	return &Client{Pause: 250 * time.Millisecond, Stall: 30 * time.Second, Transport: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 8,
		ForceAttemptHTTP2:   true,
	}}
}

// Request describes a GET. Its credentials do not follow a redirect to another host or port.
type Request struct {
	URL     *url.URL      // a user and password in it are sent by basic authentication
	Token   string        // a bearer token, if any
	Limit   int64         // on the body's size
	Timeout time.Duration // for each attempt
	// ResumeAt, if set, says before each attempt how much of the body the Consumer has already.
	ResumeAt func() int64
}

// A Consumer reads the body of a 200 answer, from its start on each attempt. If the request
// can be resumed, it may get a 206 answer instead, whose body is the rest from ResumeAt on.
type Consumer func(body io.Reader, resp *http.Response) error

// Get makes the request, and repeats it while that may help. It returns nil, the context's error, or an *Error.
func (c *Client) Get(ctx context.Context, r Request, consume Consumer) error {
	furthest := r.offset()
	for n := 1; ; n++ {
		err := c.attempt(ctx, r, consume)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if got := r.offset(); got >= furthest+worthwhileGain {
			furthest = got
			n = 1
		}
		failed := classify(err)
		failed.Attempts = n
		if n >= failed.maxAttempts() {
			return failed
		}
		select {
		case <-time.After(max(failed.RetryAfter, c.Pause<<(n-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Bytes returns a whole body, and the URL that redirects led to.
func (c *Client) Bytes(ctx context.Context, r Request) ([]byte, *url.URL, error) {
	var data bytes.Buffer
	var final *url.URL
	err := c.Get(ctx, r, func(body io.Reader, resp *http.Response) error {
		final = resp.Request.URL
		data.Reset()
		data.Grow(int(max(resp.ContentLength, 0)) + bytes.MinRead)
		_, err := data.ReadFrom(body)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return data.Bytes(), final, nil
}

// attempt makes the request once.
func (c *Client) attempt(ctx context.Context, r Request, consume Consumer) (err error) {
	ctx, stop := context.WithTimeoutCause(ctx, r.Timeout, errorf(TooSlow, "it did not finish in %s", r.Timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := c.Stall
	watchdog := time.AfterFunc(stall, func() { cancel(errorf(Unreachable, "the server sent nothing for %s", stall)) })
	defer watchdog.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	resp, from, err := c.sendResuming(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK && from == 0 {
		return statusError(resp)
	}
	if resp.ContentLength > r.Limit-from {
		return tooLarge(r.Limit)
	}
	return consume(&guardedBody{body: resp.Body, size: from, limit: r.Limit, watchdog: watchdog, stall: stall}, resp)
}

func (c *Client) send(ctx context.Context, r Request, from int64) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL.String(), nil)
	if err != nil {
		return nil, errorf(Rejected, "it is not a valid URL")
	}
	req.Header.Set("User-Agent", "tfbisect")
	if from > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	if r.Token != "" {
		req.Header.Set("Authorization", "Bearer "+r.Token)
	} else if user := r.URL.User; user != nil {
		// As a header, unlike in the URL, it lasts through an absolute redirect on the same host.
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	resp, err := (&http.Client{Transport: c.Transport, CheckRedirect: checkRedirect}).Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return resp, err
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errorf(BadRedirect, "it redirects more than %d times", maxRedirects)
	}
	if via[0].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return errorf(BadRedirect, "it redirects from https to plain http")
	}
	// Left to itself, net/http would pass a token on to subdomains and other ports, and a signed URL as the referrer.
	if req.URL.Host != via[0].URL.Host {
		req.Header.Del("Authorization")
	}
	req.Header.Del("Referer")
	return nil
}

// guardedBody ends a body that is too large, and arms the watchdog while it waits for the server.
type guardedBody struct {
	body        io.Reader
	size, limit int64
	watchdog    *time.Timer
	stall       time.Duration
}

func (g *guardedBody) Read(p []byte) (int, error) {
	g.watchdog.Reset(g.stall)
	n, err := g.body.Read(p)
	g.watchdog.Stop()
	g.size += int64(n)
	if g.size > g.limit {
		return 0, tooLarge(g.limit)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the download was cut short after %s", humanize.Bytes(uint64(g.size)))
	}
	return n, err
}

func tooLarge(limit int64) error {
	return errorf(TooLarge, "it is larger than the limit of %s", humanize.Bytes(uint64(limit)))
}
