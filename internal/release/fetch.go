package release

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	maxDocument     = 32e6
	documentTimeout = 2 * time.Minute
	connectTimeout  = 10 * time.Second
)

// fetcher makes every HTTP request, so that all sources share its retries and limits.
type fetcher struct {
	client *http.Client
	pause  time.Duration // before the first retry; it doubles after each
	stall  time.Duration // how long a server may send nothing
}

func newFetcher() *fetcher {
	return &fetcher{pause: 250 * time.Millisecond, stall: 30 * time.Second, client: &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 8,
			ForceAttemptHTTP2:   true,
		},
	}}
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > 10 {
		return refusal("it redirects more than 10 times; tell whoever runs the source")
	}
	if via[0].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return refusal("it redirects from https to plain http; tell whoever runs the source")
	}
	// Left to itself, net/http would pass a token on to subdomains and other ports.
	if req.URL.Host != via[0].URL.Host {
		req.Header.Del("Authorization")
	}
	return nil
}

// request describes a GET and what to do with its answer.
type request struct {
	url     *url.URL
	token   string
	limit   int64
	timeout time.Duration
	// consume gets the body, from its start on each attempt.
	consume func(body io.Reader, resp *http.Response) error
}

// attempt makes the request once.
func (f *fetcher) attempt(ctx context.Context, r request) (err error) {
	ctx, stop := context.WithTimeoutCause(ctx, r.timeout, refusal(fmt.Sprintf("it did not finish in %s; try a faster source with --mirror", r.timeout)))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(f.stall, func() { cancel(fmt.Errorf("%w for %s", errStalled, f.stall)) })
	defer watchdog.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String(), nil)
	if err != nil {
		return refusal("it is not a valid URL")
	}
	req.Header.Set("User-Agent", "tfbisect")
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := f.client.Do(req)
	if err != nil {
		// The outer error repeats the URL, whose query may hold a signature.
		return errors.Unwrap(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return newStatusError(resp)
	}
	if resp.ContentLength > r.limit {
		return tooLarge(r.limit)
	}
	var size int64
	return r.consume(readFunc(func(p []byte) (int, error) {
		watchdog.Reset(f.stall)
		n, err := resp.Body.Read(p)
		watchdog.Stop()
		if size += int64(n); size > r.limit {
			return 0, tooLarge(r.limit)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("the download was cut short after %s", humanize.Bytes(uint64(size)))
		}
		return n, err
	}), resp)
}

func tooLarge(limit int64) error {
	return refusal(fmt.Sprintf("it is larger than the limit of %s; check that the source is the right one", humanize.Bytes(uint64(limit))))
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// document fetches a small file. It also returns the URL that redirects led to.
func (f *fetcher) document(ctx context.Context, u *url.URL, token string) ([]byte, *url.URL, error) {
	var data bytes.Buffer
	var final *url.URL
	err := f.get(ctx, request{u, token, maxDocument, documentTimeout, func(body io.Reader, resp *http.Response) error {
		final = resp.Request.URL
		data.Reset()
		_, err := data.ReadFrom(body)
		return err
	}})
	return data.Bytes(), final, err
}

// getJSON fetches and decodes a document. It also returns the base for relative URLs in it.
func getJSON[T any](ctx context.Context, f *fetcher, u *url.URL, token string) (value T, base *url.URL, err error) {
	data, base, err := f.document(ctx, u, token)
	if err == nil {
		value, err = decode[T](data, u)
	}
	return value, base, err
}

func decode[T any](data []byte, from *url.URL) (value T, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s is not the JSON expected (%w); check the address, and any proxy in between", display(from), err)
	}
	return value, nil
}

// resolve reads a URL that a source gave, which may be relative.
func resolve(base *url.URL, ref string) (*url.URL, error) {
	u, err := base.Parse(ref)
	if err != nil || ref == "" || !isWeb(u) {
		return nil, fmt.Errorf("%s lacks a link or gives one that is not http or https; tell whoever runs the source", display(base))
	}
	return u, nil
}

func isWeb(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

// display writes a URL without the parts that may hold secrets.
func display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
