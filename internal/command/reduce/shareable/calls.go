package shareable

import (
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// call rewrites the call with the given number.
func (r *rewriter) call(number int, c har.Call) (har.Call, error) {
	where := fmt.Sprintf("calls.har, call %d", number)
	request := c.Request
	at := place{source: matched, where: where + ", request"}
	address, err := r.url(request.URL, at.in("URL"))
	if err != nil {
		return c, err
	}
	c.Request.URL = address
	c.Request.Digest = "" // a guess of the body could be checked against it
	c.Request.Header = r.requestHeader(request, at)
	// A login, and a write that succeeded, are answered whatever their bodies.
	if request.Kind() == traffic.Login || request.Kind() == traffic.Write && c.Status < http.StatusBadRequest {
		at.source = sent
	}
	c.Request.Body = r.body(request.Header, request.Body, at)

	at = place{source: reply, where: where + ", reply"}
	c.Body = r.body(c.Header, c.Body, at)
	c.Header = r.replyHeader(c.Header, request.Method, at)
	return c, nil
}

func (r *rewriter) url(address *url.URL, at place) (*url.URL, error) {
	path := address.EscapedPath()
	text := address.Scheme + "://" + r.rewrite(address.Host, at) + apply(path, r.quoted(inURL, path, at))
	if address.RawQuery != "" {
		text += "?" + apply(address.RawQuery, r.form(address.RawQuery, at))
	}
	return url.Parse(text)
}

var formFields = lazyregexp.New(`[^&]+`)

func (r *rewriter) form(text string, at place) (edits []edit) {
	for _, span := range formFields.FindAllStringIndex(text, -1) {
		name, value, _ := strings.Cut(text[span[0]:span[1]], "=")
		// A name such as Tag.1.Key is a path.
		offset := span[0]
		step := ""
		for step = range strings.SplitSeq(name, ".") {
			edits = appendAt(edits, offset, inForm.through(step, func(key string) []edit { return r.key(key, at) }))
			offset += len(step) + 1
		}
		edits = appendAt(edits, offset, r.quoted(inForm, value, at.in(step)))
	}
	return edits
}

func (r *rewriter) body(header http.Header, body []byte, at place) []byte {
	text := string(body)
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if mediaType == "application/x-www-form-urlencoded" && !isJSON(text) && !isBinary(text) {
		return []byte(apply(text, r.form(text, at)))
	}
	if strings.HasSuffix(mediaType, "cbor") {
		if rewritten, ok := r.cbor(body, at); ok {
			return rewritten
		}
	}
	return []byte(r.rewrite(text, at))
}

// requestHeader keeps only what a replay reads.
func (r *rewriter) requestHeader(request traffic.Request, at place) http.Header {
	header := http.Header{}
	for _, name := range []string{"Content-Type", "Range", "X-Amz-Target"} {
		for _, value := range request.Header.Values(name) {
			header.Add(name, r.headerValue(name, value, at))
		}
	}
	// The id of a role's key is a hash of its ARN, against which a guess of the account could be checked.
	if signature := request.Signature(); signature != (traffic.Signature{}) {
		at = at.in("Authorization")
		scope := []string{apply(signature.KeyID, r.prose(signature.KeyID, at)), "00000000"}
		if signature.Region != "" {
			scope = append(scope, apply(signature.Region, r.prose(signature.Region, at)))
		}
		scope = append(scope, apply(signature.Service, r.prose(signature.Service, at)), "aws4_request")
		header.Set("Authorization",
			"AWS4-HMAC-SHA256 Credential="+strings.Join(scope, "/")+", Signature="+har.Placeholder)
	}
	return header
}

// staleHeader matches the headers that describe the body as it was, and those that a replay does not send.
var staleHeader = lazyregexp.New(`(?i)^(content-md5|x-amz-crc32|x-goog-hash|x-amz-checksum-.*|` +
	`connection|date|keep-alive|trailer|transfer-encoding)$`)

func (r *rewriter) replyHeader(old http.Header, method string, at place) http.Header {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if staleHeader.MatchString(name) || name == "Content-Length" && method != http.MethodHead {
			continue
		}
		for _, value := range old[name] {
			header.Add(apply(name, r.name(name, at)), r.headerValue(name, value, at))
		}
	}
	return header
}

var plainType = lazyregexp.New(`(?i)^(?:(?:application|text)/(?:json|xml|plain|html|cbor|octet-stream|` +
	`x-www-form-urlencoded|x-amz-json-1\.[01])(?:; ?charset=utf-8)?|gzip)$`)

func (r *rewriter) headerValue(name, value string, at place) string {
	if plainType.MatchString(value) {
		return value
	}
	return r.rewrite(value, at.in(name))
}
