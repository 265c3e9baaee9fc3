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

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/traffic"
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
	return s
}

func (s *Scrubber) learn(secret, placeholder string) {
	const most = 2000
	if _, known := s.known[secret]; !known && len(secret) >= minSecret && len(s.known) < most {
		s.known[secret], s.replacer = placeholder, nil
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
	c.Request.Header, c.Header = scrubRequestHeader(c.Request.Header), scrubReplyHeader(c.Header)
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
			Method: r.Method, URL: r.URL, Header: r.Header, Body: sent, Unread: e.RequestBody.TooLong(),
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

var (
	credentialHeader = lazyregexp.New(`(?i)cookie|authorization|token|secret|password|credential|session|` +
		`api-?key|signature|jwt`)
	// plainHeader matches those of them that a client needs in order to go on.
	plainHeader = lazyregexp.New(`(?i)continuation|next|page|ttl`)
)

func scrubReplyHeader(h http.Header) http.Header {
	h = h.Clone()
	for name, values := range h {
		for i, value := range values {
			if name == "Set-Cookie" {
				cookie, _, _ := strings.Cut(value, "=")
				values[i] = cookie + "=" + Placeholder
			} else if credentialHeader.MatchString(name) && !plainHeader.MatchString(name) {
				values[i] = Placeholder
			} else if address, err := url.Parse(value); err == nil && address.IsAbs() && address.Host != "" {
				values[i] = scrubURL(address).String()
			}
		}
	}
	return h
}

var credentialParameters = []string{
	"x-amz-credential", "x-amz-signature", "x-amz-security-token", "awsaccesskeyid", "signature", "securitytoken",
	"x-goog-credential", "x-goog-signature", "sig", "access_token", "oauth_token", "private_token", "auth_token",
	"api_key", "apikey", "api-key", "api_token", "application_key", "accesskeyid", "client_secret", "password", "token",
}

// IsCredential reports whether a parameter of a URL on host carries a credential.
func IsCredential(host, parameter string) bool {
	parameter = strings.ToLower(parameter)
	return slices.Contains(credentialParameters, parameter) ||
		parameter == "key" && strings.HasSuffix(host, ".googleapis.com")
}

func scrubURL(address *url.URL) *url.URL {
	scrubbed := *address
	scrubbed.User = nil
	scrubbed.RawQuery = scrubForm(address.RawQuery, func(name string) bool {
		return IsCredential(address.Hostname(), name)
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
