// Package traffic stands between a provider and its API. It tells reads from
// everything else, ends TLS so that requests can be read, and either passes only
// the reads (Gate) or passes everything and watches (Watcher). Package har keeps
// what was watched, and package replay answers from it.
package traffic

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// MaxRequestBody is the most of a request's body that is ever read in order to judge or match it.
const MaxRequestBody = 1 << 20

// A Request is what is known of an HTTP request before it is passed on.
type Request struct {
	Method string
	URL    *url.URL // absolute
	Header http.Header
	Body   []byte
	// Unread is set if there is a body that Body does not hold.
	Unread bool
	// Digest is the SHA-256, in hex, of a body that is too long to hold. It is empty if that is not known.
	Digest string
}

// peek reads r's body if it is short enough, and leaves r fit to be passed on.
func peek(r *http.Request) Request {
	request := Request{Method: r.Method, URL: r.URL, Header: r.Header}
	if r.ContentLength == 0 {
		return request
	}
	// A body of unknown length may be a stream that waits for a reply.
	if r.ContentLength < 0 || r.ContentLength > MaxRequestBody {
		request.Unread = true
		return request
	}
	body, err := io.ReadAll(r.Body)
	request.Body = body
	request.Unread = err != nil
	r.Body = io.NopCloser(bytes.NewReader(body))
	return request
}

// Host is the server's name in lower case, with its port unless that is the usual one.
func (r Request) Host() string {
	host := strings.ToLower(r.URL.Host)
	if _, port, _ := net.SplitHostPort(host); port == usualPort(r.URL.Scheme) {
		return strings.TrimSuffix(host, ":"+port)
	}
	return host
}

func usualPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// mediaType is the body's content type without its parameters.
func (r Request) mediaType() string {
	parsed, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return parsed
}

// IsForm reports whether the body is declared to be a URL-encoded form.
func (r Request) IsForm() bool { return r.mediaType() == "application/x-www-form-urlencoded" }

// Fetches reports whether the method is GET or HEAD.
func (r Request) Fetches() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Operation is the name that AWS's protocols give the request, or empty.
func (r Request) Operation() string {
	if names, _ := r.operations(); len(names) > 0 {
		return names[0]
	}
	return ""
}

var s3Part = lazyregexp.New(`^([a-z][A-Za-z-]{1,24})=?(?:&|$)`)

// s3Part is the part of a bucket or an object that a request is for, such as tagging. Only the query tells them apart.
func (r Request) s3Part() string {
	if m := s3Part.FindStringSubmatch(r.URL.RawQuery); m != nil && r.Signature().Service == "s3" {
		return m[1]
	}
	return ""
}

// String names the request for a person. It leaves out the query, which may hold a credential.
func (r Request) String() string {
	name := r.Method + " " + r.Host() + r.URL.EscapedPath()
	if operation := cmp.Or(r.Operation(), r.restRead(), r.s3Part()); operation != "" {
		name = strings.TrimSuffix(name, "/") + " (" + url.QueryEscape(operation) + ")"
	}
	const longest = 300
	if len(name) > longest {
		return name[:longest] + "..."
	}
	return name
}
