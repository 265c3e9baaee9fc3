// Package har keeps providers' calls as an HTTP Archive 1.2, with placeholders
// for their credentials. It reads and writes one entry at a time.
package har

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// An Entry is one call.
type Entry struct {
	Started  time.Time `json:"startedDateTime"`
	Time     float64   `json:"time"` // in milliseconds
	Request  Request   `json:"request"`
	Response Response  `json:"response"`
	Cache    struct{}  `json:"cache"`
	Timings  Timings   `json:"timings"`
}

// Request is what the provider sent.
type Request struct {
	Method      string   `json:"method"`
	URL         string   `json:"url"`
	HTTPVersion string   `json:"httpVersion"`
	Cookies     []Pair   `json:"cookies"`
	Headers     []Pair   `json:"headers"`
	QueryString []Pair   `json:"queryString"`
	PostData    *Content `json:"postData,omitempty"` // nil if there is no body, or it was too long to keep
	HeadersSize int      `json:"headersSize"`
	BodySize    int64    `json:"bodySize"`
	Digest      string   `json:"_sha256,omitempty"` // of a body that was too long to keep
}

// Response is what the API answered.
type Response struct {
	Status      int     `json:"status"`
	StatusText  string  `json:"statusText"`
	HTTPVersion string  `json:"httpVersion"`
	Cookies     []Pair  `json:"cookies"`
	Headers     []Pair  `json:"headers"`
	Content     Content `json:"content"`
	RedirectURL string  `json:"redirectURL"`
	HeadersSize int     `json:"headersSize"`
	BodySize    int64   `json:"bodySize"`
}

// A Pair is a header or a parameter.
type Pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Content is a body.
type Content struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitempty"`
}

// Timings are in milliseconds. The whole time counts as waiting.
type Timings struct {
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

// A Call is an entry in the form that code works with.
type Call struct {
	Began, Ended time.Time
	Request      traffic.Request
	Status       int
	Header       http.Header // the reply's
	Body         []byte      // the reply's
}

func (c Call) entry() Entry {
	const version, unknown = "HTTP/1.1", -1
	took := float64(c.Ended.Sub(c.Began).Microseconds()) / 1000
	e := Entry{
		Started: c.Began, Time: took, Timings: Timings{Wait: took},
		Request: Request{
			Method: c.Request.Method, URL: c.Request.URL.String(), HTTPVersion: version, Cookies: []Pair{},
			Headers: pairs(c.Request.Header), QueryString: pairs(c.Request.URL.Query()),
			HeadersSize: unknown, BodySize: int64(len(c.Request.Body)),
		},
		Response: Response{
			Status: c.Status, StatusText: http.StatusText(c.Status), HTTPVersion: version, Cookies: []Pair{},
			Headers: pairs(c.Header), Content: newContent(c.Header, c.Body), RedirectURL: c.Header.Get("Location"),
			HeadersSize: unknown, BodySize: int64(len(c.Body)),
		},
	}
	if c.Request.Unread {
		e.Request.BodySize = unknown
		e.Request.Digest = c.Request.Digest
	} else if len(c.Request.Body) > 0 {
		content := newContent(c.Request.Header, c.Request.Body)
		e.Request.PostData = &content
	}
	return e
}

func (e Entry) call() (Call, error) {
	address, err := url.Parse(e.Request.URL)
	if err != nil || !address.IsAbs() {
		return Call{}, fmt.Errorf("a call has the URL %.100q", e.Request.URL)
	}
	if e.Response.Status < http.StatusOK || e.Response.Status > 999 {
		return Call{}, fmt.Errorf("a reply has the status %d", e.Response.Status)
	}
	c := Call{
		Began: e.Started, Ended: e.Started.Add(time.Duration(e.Time * float64(time.Millisecond))),
		Request: traffic.Request{Method: e.Request.Method, URL: address, Header: header(e.Request.Headers)},
		Status:  e.Response.Status, Header: header(e.Response.Headers),
	}
	if e.Request.PostData == nil {
		c.Request.Unread = e.Request.BodySize != 0
		c.Request.Digest = e.Request.Digest
	} else if c.Request.Body, err = e.Request.PostData.bytes(); err != nil {
		return Call{}, err
	}
	if c.Body, err = e.Response.Content.bytes(); err != nil {
		return Call{}, err
	}
	if len(c.Request.Body) > 2*traffic.MaxRequestBody || len(c.Body) > 2*traffic.MaxReplyBody {
		return Call{}, errLongCall // twice, as a placeholder may be longer than what it replaced
	}
	return c, nil
}

func pairs(fields map[string][]string) []Pair {
	list := []Pair{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, value := range fields[name] {
			list = append(list, Pair{name, value})
		}
	}
	return list
}

func header(list []Pair) http.Header {
	h := http.Header{}
	for _, p := range list {
		h.Add(p.Name, p.Value)
	}
	return h
}

func newContent(h http.Header, body []byte) Content {
	c := Content{Size: len(body), MimeType: h.Get("Content-Type")}
	// JSON would spell each control character in six bytes.
	isControl := func(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' }
	if utf8.Valid(body) && !slices.ContainsFunc(body, isControl) {
		c.Text = string(body)
	} else {
		c.Text = base64.StdEncoding.EncodeToString(body)
		c.Encoding = "base64"
	}
	return c
}

func (c Content) bytes() ([]byte, error) {
	if c.Encoding == "base64" {
		return base64.StdEncoding.DecodeString(c.Text)
	}
	return []byte(c.Text), nil
}
