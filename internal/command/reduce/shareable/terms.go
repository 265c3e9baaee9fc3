package shareable

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// languageWords mean something to Terraform or to tfbisect wherever they stand.
var languageWords = strings.Fields(`true false null default string number bool list map set object tuple dynamic
	http https localhost fetched`)

var (
	// optionField matches the names of fields that hold one of a few values which the API defines.
	optionField = lazyregexp.New(`(?i)(?:action|alg|algorithm|architecture|class|code|direction|effect|engine|format|` +
		`kind|location|method|mode|protocol|provider|region|sku|sku_name|state|status|target|tenancy|tier|typ|type|` +
		`unit|version|visibility)s?$`)
	option = lazyregexp.New(`^[A-Za-z][\w.:/-]*$`)
	// constantName matches how APIs spell their options, and people seldom their names: NOT_FOUND and NotFound.
	constantName = lazyregexp.New(`^(?:[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|(?:[A-Z][a-z\d]+){2,})$`)

	// termPatterns match the fixed parts of ARNs, ids, URLs and paths. The group is what a program must know.
	termPatterns = []*lazyregexp.Regexp{
		lazyregexp.New(`\barn:(?:aws|aws-cn|aws-us-gov):([a-z\d-]+):`),
		lazyregexp.New(`:(?:aws|\d{12}):([a-z-]+[/:])`),
		lazyregexp.New(`\b([a-z]+-)[\da-f]{17}\b`),
		lazyregexp.New(`\b([a-z][a-z\d]*://)`),
	}
	collection = lazyregexp.New(`\b[A-Za-z]{3,}/`)
	dottedName = lazyregexp.New(`[A-Za-z\d-]+(?:\.[A-Za-z\d-]+)+`)
	// commonEnding matches the usual last part of a host's or a file's name.
	commonEnding = lazyregexp.New(`^(?:com|net|org|io|dev|internal|local|test|` +
		`crt|csv|js|json|pem|ps1|py|sh|tftpl|tpl|txt|xml|yaml|yml|zip)$`)
)

// termsIn returns the parts of a value that are the API's own rather than free text: an option, and the fixed parts
// of an address. It asks public about the same texts whatever the answers are.
func termsIn(value string, at place, public func(string) bool) (terms []string) {
	isOption := optionField.MatchString(at.field) && option.MatchString(value) || constantName.MatchString(value)
	if isOption && !at.inMap && !isGivenName(at) && public(value) {
		terms = append(terms, value)
	}
	for _, pattern := range termPatterns {
		for _, match := range pattern.FindAllStringSubmatch(value, -1) {
			if public(match[1]) {
				terms = append(terms, match[1])
			}
			if strings.HasPrefix(match[0], "arn:") {
				terms = append(terms, strings.TrimSuffix(match[0], match[1]+":"))
			}
		}
	}
	// A provider has a template such as projects/%s or projects/{project} for each kind of thing in a path.
	for _, name := range collection.FindAllString(value, -1) {
		for _, template := range []string{name + "%s", name + "{"} {
			if public(template) {
				terms = append(terms, name)
			}
		}
	}
	for _, name := range dottedName.FindAllString(value, -1) {
		for ; strings.Contains(name, "."); name = name[strings.IndexByte(name, '.')+1:] {
			const shortest = 8 // anything shorter may be there by chance
			if len(name) >= shortest && option.MatchString(name) && public(name) {
				terms = append(terms, name)
			}
		}
		if commonEnding.MatchString(name) {
			terms = append(terms, name)
		}
	}
	return terms
}

var namingField = lazyregexp.New(`^(?i:name|id|bucket|project|description)$|_id$|[^u]_name$`)

// isGivenName reports whether the value in a place is what the user called something.
func isGivenName(at place) bool { return at.source == input && namingField.MatchString(at.field) }
