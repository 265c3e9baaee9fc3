package example

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// makeUp writes a value of a type, on one line. No collection is empty, no number 0 and no flag false, as those
// tend to switch resources off. names are what the value is called: by itself, and then where it is used.
func (r *rewrite) makeUp(of cty.Type, names ...string) string {
	var members []string
	switch {
	case of == cty.Number:
		return "1"
	case of == cty.Bool:
		return "true"
	case of.IsListType() || of.IsSetType():
		return "[" + r.makeUp(of.ElementType(), names...) + "]"
	case of.IsMapType():
		return `{ "stand-in" = ` + r.makeUp(of.ElementType(), names[0]) + " }"
	case of.IsTupleType():
		for _, element := range of.TupleElementTypes() {
			members = append(members, r.makeUp(element, names...))
		}
		return "[" + strings.Join(members, ", ") + "]"
	case of.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(of.AttributeTypes())) {
			if !of.AttributeOptional(name) {
				members = append(members, quote(name)+" = "+r.makeUp(of.AttributeType(name), name))
			}
		}
		return "{ " + strings.Join(members, ", ") + " }"
	}
	return quote(r.makeUpText(names...))
}

// quote is for texts that hold no template.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// A shape is the form of the strings whose names have some ending.
type shape struct {
	name *lazyregexp.Regexp
	// text makes one. label tells it from others, and is fit for a host name.
	text func(label string) string
}

func ending(pattern string) *lazyregexp.Regexp {
	return lazyregexp.New(`(?:^|-)(?:` + pattern + `)s?$`)
}

func like(template string) func(string) string {
	return func(label string) string { return strings.ReplaceAll(template, "*", label) }
}

// shapes name only hosts and addresses that are reserved for documentation, and so lead nowhere.
var shapes = []shape{
	{ending(`arn`), like("arn:aws:iam::123456789012:role/*")},
	{ending(`url|uri|endpoint|issuer`), like("https://*.invalid")},
	{ending(`domain|domain-name|dns-name|host|hostname|fqdn`), like("*.invalid")},
	{ending(`email|email-addresse?`), like("*@example.invalid")},
	{ending(`cidr|cidr-block|cidr-range`), like("192.0.2.0/24")},
	{ending(`ip|ipv4|(?:ip|ipv4)-addresse?`), like("192.0.2.1")},
	{ending(`uuid|guid|(?:tenant|subscription|client|principal|object)-id`), like("00000000-0000-4000-8000-000000000000")},
	{ending(`account-id`), like("123456789012")},
	{ending(`duration|timeout`), like("1s")},
	{ending(`rfc3339|timestamp`), like("2030-01-01T00:00:00Z")},
	{ending(`base64|b64`), like("c3RhbmQtaW4=")},
	{ending(`json|ya?ml`), like(`{"name": "*"}`)},
	{ending(`(?:csr|cert-request|certificate-request)(?:-pem)?`), func(string) string { return keys().request }},
	{ending(`private-key(?:-pem|-openssh)?(?:-wo)?`), func(string) string { return keys().private }},
	{ending(`public-key-pem`), func(string) string { return keys().public }},
	{ending(`pub|(?:public|ssh)-key(?:-openssh)?`), func(string) string { return keys().authorized }},
	{ending(`key-pem`), func(string) string { return keys().private }},
	{ending(`cert|certificate|certificate-body|crt|pem`), func(string) string { return keys().certificate }},
}

var notInLabel = lazyregexp.New(`[^a-z0-9]+`)

func hyphenated(name string) string {
	return strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
}

// makeUpText returns a string in the shape that its names suggest, of which the last counts most.
func (r *rewrite) makeUpText(names ...string) string {
	text := textNamed(names)
	r.texts = append(r.texts, text)
	return text
}

func textNamed(names []string) string {
	const longest = 23 // which keeps a label within the 32 characters that many APIs allow
	own := hyphenated(names[0])
	label := hyphenated("stand-in-" + own[:min(len(own), longest)])
	for _, name := range slices.Backward(names) {
		for _, s := range shapes {
			if s.name.MatchString(hyphenated(name)) {
				return s.text(label)
			}
		}
	}
	return label
}
