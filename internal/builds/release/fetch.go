package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

const (
	maxDocument     = 32e6
	documentTimeout = 2 * time.Minute
)

// fetcher gets the sources' documents and zips.
type fetcher struct{ *httpclient.Client }

// document fetches a small file. It also returns the URL that redirects led to.
func (f *fetcher) document(ctx context.Context, u *url.URL, token string) ([]byte, *url.URL, error) {
	request := httpclient.Request{URL: u, Token: token, Limit: maxDocument, Timeout: documentTimeout}
	data, final, err := f.Bytes(ctx, request)
	return data, final, withAdvice(err, u)
}

// releaseFile fetches a file without which a release cannot be verified. It may live on another host than the
// source's API, so no token is sent.
func (f *fetcher) releaseFile(ctx context.Context, u *url.URL) ([]byte, error) {
	data, _, err := f.document(ctx, u, "")
	if isNotFound(err) {
		return nil, gone(u)
	}
	return data, err
}

func gone(u *url.URL) error { return unavailable("its download is missing from " + display(u)) }

func isNotFound(err error) bool { return httpclient.CauseOf(err) == httpclient.NotFound }

// withAdvice adds the address and the next step to a failed request.
func withAdvice(err error, u *url.URL) error {
	failed, ok := errors.AsType[*httpclient.Error](err)
	if !ok {
		return err
	}
	advice := failed.Advice()
	switch failed.Cause {
	case httpclient.Disk:
		return err
	case httpclient.Denied:
		advice = "if the source needs a token, run `terraform login HOST` or set its TF_TOKEN_ variable"
	case httpclient.Unreachable:
		advice += ", or name a source in reach with --releases-url or, for providers, --mirror"
	case httpclient.TooSlow:
		advice = "try a faster source with --releases-url or, for providers, --mirror"
	}
	return fmt.Errorf("%s: %w; %s", display(u), err, advice)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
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
		return value, fmt.Errorf("%s is not the JSON expected (%w); check the address, and any proxy in between",
			display(from), err)
	}
	return value, nil
}

// resolve reads a URL that a source gave, which may be relative.
func resolve(base *url.URL, ref string) (*url.URL, error) {
	u, err := base.Parse(ref)
	if err != nil || ref == "" || !isWeb(u) {
		return nil, fmt.Errorf("%s lacks a link or gives one that is not http or https; tell whoever runs the source",
			display(base))
	}
	return u, nil
}

func isWeb(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

// display writes a URL without the parts that may hold secrets.
func display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
