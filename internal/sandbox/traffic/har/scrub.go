package har

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// Placeholders. The second has the form of an AWS access key's id.
const (
	Placeholder      = "tfbisect-placeholder"
	PlaceholderKeyID = "AKIAPLACEHOLDER00000"
)

// minSecret is the length below which a credential is too likely to be an ordinary word to be replaced everywhere.
const minSecret = 8

// ErrLongReply means that a call was left out.
var ErrLongReply = errors.New("a reply was too long to keep")

// A Scrubber turns exchanges into calls that hold no credential. It is not safe for concurrent use.
type Scrubber struct {
	known    Secrets
	replacer *strings.Replacer // nil once known has changed

	azure    AzureLogin
	loggedIn bool
}

// NewScrubber returns one that also replaces the given credentials wherever they turn up.
func NewScrubber(credentials Secrets) *Scrubber {
	s := &Scrubber{known: Secrets{}}
	for secret, placeholder := range credentials {
		s.learn(secret, placeholder)
	}
	for secret := range credentials {
		// A call holds a URL in parts, such as the path of a webhook.
		for _, part := range credential.Within(secret) {
			s.learn(part, Placeholder)
		}
	}
	return s
}

func (s *Scrubber) learn(secret, placeholder string) {
	const most = 2000
	if _, known := s.known[secret]; !known && len(secret) >= minSecret && len(s.known) < most {
		s.known[secret] = placeholder
		s.replacer = nil
	}
}

// Call reads an exchange's bodies, and replaces its credentials.
func (s *Scrubber) Call(e *traffic.Exchange) (Call, error) {
	c, err := readExchange(e)
	if err != nil {
		return Call{}, err
	}
	s.noteAzureToken(c.Request)
	signature := c.Request.Signature()
	s.learn(signature.KeyID, PlaceholderKeyID)
	if c.Request.Kind() == traffic.Login {
		c = s.scrubLogin(c)
	}
	c.Request.URL = scrubURL(c.Request.URL)
	c.Request.Header = scrubRequestHeader(c.Request.Header)
	c.Header = scrubReplyHeader(c.Header)
	if signature != (traffic.Signature{}) {
		// What is left tells the service, and one role's calls from another's.
		keyID, known := s.known[signature.KeyID]
		if !known {
			keyID = PlaceholderKeyID
		}
		scope := slices.DeleteFunc([]string{keyID, "00000000", signature.Region, signature.Service, "aws4_request"},
			func(part string) bool { return part == "" })
		c.Request.Header.Set("Authorization",
			"AWS4-HMAC-SHA256 Credential="+strings.Join(scope, "/")+", Signature="+Placeholder)
	}
	if s.replacer == nil {
		s.replacer = s.known.Replacer()
	}
	return c.Replace(s.replacer), nil
}

func readExchange(e *traffic.Exchange) (Call, error) {
	sent, sentErr := e.RequestBody.Bytes()
	body, bodyErr := e.ReplyBody.Bytes()
	if err := errors.Join(sentErr, bodyErr); err != nil {
		return Call{}, err
	}
	if e.ReplyBody.TooLong() {
		return Call{}, ErrLongReply
	}
	r := e.Request
	c := Call{
		Began: e.Began, Ended: e.Ended, Status: e.Reply.StatusCode, Header: e.Reply.Header, Body: body,
		Request: traffic.Request{
			Method: r.Method, URL: r.URL, Header: r.Header, Body: sent,
			Unread: e.RequestBody.TooLong(), Digest: e.RequestBody.Digest(),
		},
	}
	// A client that did not ask for compression takes the bytes as they are.
	if c.Header.Get("Content-Encoding") != "gzip" || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		return c, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(unzipped, traffic.MaxReplyBody+1))
	}
	if len(body) > traffic.MaxReplyBody {
		return Call{}, ErrLongReply
	}
	if err == nil {
		c = c.withBody(body)
		c.Header.Del("Content-Encoding")
	}
	return c, nil
}

// plainRequestHeaders keep their values. Any other may be some API's credential.
var plainRequestHeaders = []string{
	"Accept", "Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect",
	"If-Match", "If-None-Match", "Range", "Smithy-Protocol", "User-Agent", "X-Amz-Date", "X-Amz-Target",
	"X-Http-Method-Override", "X-Ms-Version",
}

func scrubRequestHeader(h http.Header) http.Header {
	h = h.Clone()
	for name := range h {
		if !slices.Contains(plainRequestHeaders, name) {
			h[name] = []string{Placeholder}
		}
	}
	return h
}

func scrubReplyHeader(h http.Header) http.Header {
	h = h.Clone()
	for name, values := range h {
		for i, value := range values {
			values[i] = scrubReplyValue(name, value)
		}
	}
	return h
}

func scrubReplyValue(name, value string) string {
	if name == "Set-Cookie" {
		cookie, _, _ := strings.Cut(value, "=")
		return cookie + "=" + Placeholder
	}
	// A client may go on to a URL, so that keeps all that a request for it would.
	if address, err := url.Parse(value); err == nil && address.IsAbs() && address.Host != "" {
		return scrubURL(address).String()
	}
	if name != "Location" && name != "Link" && credential.InReply(name, value) {
		return Placeholder
	}
	return value
}

func scrubURL(address *url.URL) *url.URL {
	scrubbed := *address
	scrubbed.User = nil
	scrubbed.RawQuery = scrubForm(address.RawQuery, func(name string) bool {
		return credential.IsParameter(address.Hostname(), name)
	})
	return &scrubbed
}

// scrubForm replaces the values of some fields, and leaves the rest as it was written.
func scrubForm(form string, secret func(name string) bool) string {
	fields := strings.Split(form, "&")
	for i, field := range fields {
		raw, _, hasValue := strings.Cut(field, "=")
		if name, err := url.QueryUnescape(raw); hasValue && (err != nil || secret(name)) {
			fields[i] = raw + "=" + Placeholder
		}
	}
	return strings.Join(fields, "&")
}
