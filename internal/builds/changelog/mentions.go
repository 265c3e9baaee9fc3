package changelog

import (
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Span is the releases after one, up to and including another. If After is nil, it is Through alone.
type Span struct{ After, Through *version.Version }

func (s Span) holds(v *version.Version) bool {
	return v.Equal(s.Through) || s.After != nil && v.GreaterThan(s.After) && v.LessThan(s.Through)
}

// A Line is one entry of a changelog, as it is written but on one line.
type Line struct{ Version, Text string }

// A bearing is why an entry is quoted. The lowest is the most telling.
type bearing int

const (
	namesType bearing = iota
	providerWide
	inShortSection
	unrelated
)

// shortSection is the most entries that a release may have to be quoted whole.
const shortSection = 5

// mentions returns the entries of a span that may bear on some resource types, the most telling first.
func mentions(sections []section, span Span, types []string) []Line {
	// A prerelease is mostly listed under the release that it leads to.
	if span.Through.Prerelease() != "" && !lists(sections, span.Through) {
		span.Through = span.Through.Core()
	}
	sections = slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !span.holds(s.version) })
	slices.SortStableFunc(sections, func(a, b section) int { return a.version.Compare(b.version) })
	names := namesOf(types)
	var found [unrelated][]Line
	for _, s := range sections {
		for _, entry := range s.entries {
			why := bearingOf(entry, names)
			if len(s.entries) <= shortSection {
				why = min(why, inShortSection)
			}
			if why != unrelated {
				found[why] = append(found[why], Line{s.version.Original(), entry})
			}
		}
	}
	return slices.Concat(found[:]...)
}

func lists(sections []section, v *version.Version) bool {
	return slices.ContainsFunc(sections, func(s section) bool { return s.version.Equal(v) })
}

// namesOf returns the words by which a changelog may name the types. Some leave out the provider's
// prefix, which counts unless an ordinary word is all that is left.
func namesOf(types []string) map[string]bool {
	names := map[string]bool{}
	for _, name := range types {
		names[name] = true
		if _, rest, _ := strings.Cut(name, "_"); strings.Contains(rest, "_") {
			names[rest] = true
		}
	}
	return names
}

var (
	inlineLink = lazyregexp.New(`\[([^][]*)\]\([^()\s]*\)`)
	word       = lazyregexp.New(`[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*`)
	// scope matches what an entry begins with to say what it is about: "compute:", "`cdn` -", "**New Resource:**".
	scope     = lazyregexp.New("^[*_`]*([\\w/-]+(?: [\\w/-]+){0,2})[*_`]*(?::| - )")
	wideScope = lazyregexp.New(`(?i)^(?:provider|all|all resources|core|dependencies|deps|auth|authentication)$`)
	// upkeep is in an entry about the repository, and not about what a release does.
	upkeep = lazyregexp.New(`(?i)\b(?:docs|documentation|README|lint(?:ers?|ing)?|tests)\b`)
)

// WithoutLinks leaves of each Markdown link only its label.
func WithoutLinks(text string) string { return inlineLink.ReplaceAllString(text, "$1") }

// bearingOf takes an entry for provider-wide if it says so, or names neither a service, a type nor an argument
// and is not about upkeep.
func bearingOf(entry string, names map[string]bool) bearing {
	text := strings.ReplaceAll(WithoutLinks(entry), `\_`, "_")
	words := word.FindAllString(text, -1)
	isIdentifier := func(w string) bool { return strings.Contains(w, "_") }
	about := scope.FindStringSubmatch(text)
	switch {
	case slices.ContainsFunc(words, func(w string) bool { return names[w] }):
		return namesType
	case about != nil && wideScope.MatchString(about[1]):
		return providerWide
	case about == nil && !slices.ContainsFunc(words, isIdentifier) && !upkeep.MatchString(text):
		return providerWide
	}
	return unrelated
}
