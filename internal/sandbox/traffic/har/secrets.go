package har

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/cbor"
)

// Secrets maps each secret to its placeholder.
type Secrets map[string]string

// Replacer replaces the secrets in the spellings that URLs, JSON, HCL, XML and base64 give them.
func (s Secrets) Replacer() *strings.Replacer {
	spelled := map[string]string{}
	for secret, placeholder := range s {
		quoted, _ := json.Marshal(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		plainJSON := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(inJSON)
		inXML := html.EscapeString(secret)
		for _, spelling := range []string{
			secret, url.QueryEscape(secret), url.PathEscape(secret),
			strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
			inJSON, plainJSON, strings.ReplaceAll(plainJSON, "/", `\/`),
			strings.NewReplacer("${", "$${", "%{", "%%{").Replace(plainJSON),
			inXML, strings.NewReplacer("&#34;", "&quot;", "&#39;", "&apos;").Replace(inXML),
		} {
			spelled[spelling] = placeholder
		}
		inBase64 := base64.StdEncoding.EncodeToString
		spelled[inBase64([]byte(secret))] = inBase64([]byte(placeholder))
	}
	delete(spelled, "")
	// The longest goes first, as one secret may hold another.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var list []string
	for _, spelling := range slices.SortedFunc(maps.Keys(spelled), longestFirst) {
		list = append(list, spelling, spelled[spelling])
	}
	return strings.NewReplacer(list...)
}

// Replace returns the call with replacements made in its path, query, headers and bodies.
func (c Call) Replace(replacer *strings.Replacer) Call {
	address := *c.Request.URL
	address.Path = replacer.Replace(address.Path)
	address.RawPath = replacer.Replace(address.RawPath)
	address.RawQuery = replacer.Replace(address.RawQuery)
	c.Request.URL = &address
	c.Request.Header = replaceValues(c.Request.Header, replacer)
	c.Header = replaceValues(c.Header, replacer)
	c.Request.Body = ReplaceInBody(c.Request.Body, replacer.Replace)
	return c.withBody(ReplaceInBody(c.Body, replacer.Replace))
}

// ReplaceInBody applies replace to a body. In CBOR, where a string comes after its length, it does so to each string.
func ReplaceInBody(body []byte, replace func(string) string) []byte {
	if !cbor.IsMap(body) {
		return []byte(replace(string(body)))
	}
	replaced, _ := cbor.Rewrite(body, func(v cbor.Value) string {
		if v.Kind == cbor.Integer {
			return v.Text
		}
		return replace(v.Text)
	})
	return replaced
}

func replaceValues(h http.Header, replacer *strings.Replacer) http.Header {
	h = h.Clone()
	for _, values := range h {
		for i := range values {
			values[i] = replacer.Replace(values[i])
		}
	}
	return h
}

// withBody changes the reply's body, and drops the headers that described the old one.
func (c Call) withBody(body []byte) Call {
	if slices.Equal(body, c.Body) {
		return c
	}
	c.Body = body
	c.Header = c.Header.Clone()
	maps.DeleteFunc(c.Header, func(name string, _ []string) bool {
		return name == "Content-Length" || name == "Content-Md5" || name == "X-Amz-Crc32" || name == "X-Goog-Hash" ||
			strings.HasPrefix(name, "X-Amz-Checksum-")
	})
	return c
}
