package failure

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// Resembles reports whether got is a failure that was pasted from elsewhere, where
// resources have other names, and which may be cut short or run on into prose.
// Of several errors on either side, one pair is enough.
func Resembles(pasted, got *Failure) bool {
	if pasted.Kind == Error && got.Kind == Error {
		return shareError(withoutTitles(pasted.Errors), got.Errors)
	}
	anywhere := *pasted
	anywhere.Addresses = nil
	if pasted.Kind == Crash && lacksKind(pasted.Message, got.Message) {
		anywhere.Message = got.Message
		return Compare(&anywhere, got) == Same
	}
	return Compare(&anywhere, got) != Unlike
}

func shareError(pasted, got []Diagnostic) bool {
	var wordings []wording
	gists := map[string]bool{}
	for _, d := range got {
		wordings = append(wordings, wordingOf(d))
		gists[gist(d.String())] = true
		gists[d.identity()] = true
	}
	return slices.ContainsFunc(pasted, func(d Diagnostic) bool {
		known := gists[gist(d.String())] || gists[d.identity()]
		return !d.hidesCrash() && (known || slices.ContainsFunc(wordings, wordingOf(d).quotes))
	})
}

// withoutTitles drops a summary that stands alone if the whole error is there too, as in an issue.
func withoutTitles(errors []Diagnostic) []Diagnostic {
	explained := map[string]bool{}
	for _, d := range errors {
		explained[d.Summary] = explained[d.Summary] || d.Detail != ""
	}
	return slices.DeleteFunc(slices.Clone(errors), func(d Diagnostic) bool {
		return d.Detail == "" && !d.located() && explained[d.Summary]
	})
}

// lacksKind reports whether a pasted panic's message is missing, or ends before it says what went wrong.
func lacksKind(pasted, whole string) bool {
	return pasted == noMessage || pasted != whole && strings.HasPrefix(whole, strings.TrimRight(pasted, ".… "))
}

// A wording is an error as a list of words, for comparing with one from another configuration.
type wording struct {
	words []word
	// inSummary is how many of the words are the summary's.
	inSummary int
	// located errors go on to say where they are, so their summary is whole and has no prose.
	located bool
}

type word struct {
	text string
	// name is set for the name or id of something, which stands for any other word.
	name bool
	// hides is how many words a mask or an ellipsis may stand for.
	hides int
}

const (
	// maxWording is how many bytes of a summary, and of a detail, are compared.
	maxWording    = 4096
	maskHides     = 3
	ellipsisHides = maxWording
	// minQuoted is how many words an error must have if it is cut inside its summary.
	minQuoted = 3
)

var (
	resourceAddress = lazyregexp.New(`(?:module\.[\w-]+\.)*((?:data\.)?[a-z0-9]+_\w+)\.[\w-]+`)
	wordPattern     = lazyregexp.New(`\.\.\.|…|<\w+>|[\pL\pN_*/\\]+(?:(?:[.@+=-]|:+)[\pL\pN_*/\\]+)*`)
	maskWord        = lazyregexp.New(`\*\*\*|^(?i:<\w+>|x{3,}|redacted)$`)
	idWord          = lazyregexp.New(`[-/\\@:]|\d{4}|\d\.\d|\d\pL+\d|^\d+[nµm]?[smh]$`)
	codeWord        = lazyregexp.New(`^(?:\d{3}|(?:[A-Z][a-z]+){2,}|[a-z0-9.]+_[\w.]+)$`)
	beforeAttribute = lazyregexp.New(`^(?:argument|attribute|block|expected|field|named|parameter|property|type)$`)
	beforeID        = lazyregexp.New(`^(?:request|trace|correlation|operation|host)?_?id$`)
)

func wordingOf(d Diagnostic) wording {
	summary := splitWords(d.Summary, d.Address)
	return wording{slices.Concat(summary, splitWords(d.Detail, d.Address)), len(summary), d.located()}
}

// splitWords leaves out punctuation, and all of a resource's address but its type.
func splitWords(text, address string) []word {
	text = changedValue.ReplaceAllString(text, "was 0.0")
	text = WithoutKeys(text[:min(len(text), maxWording)])
	address = WithoutKeys(address)
	ownName := address[strings.LastIndex(address, ".")+1:]
	text = withoutResourceNames(text)

	var words []word
	previous := word{}
	for _, span := range wordPattern.FindAllStringIndex(text, -1) {
		raw := text[span[0]:span[1]]
		w := word{text: strings.ToLower(raw)}
		switch {
		case raw == "..." || raw == "…":
			w.hides = ellipsisHides
		case maskWord.MatchString(raw):
			w.hides = maskHides
		case enclosed(text, span[0], span[1]):
			w.name = previous.text != "" && !beforeAttribute.MatchString(previous.text) && !codeWord.MatchString(raw)
		}
		isID := idWord.MatchString(raw) || beforeID.MatchString(previous.text)
		w.name = w.hides == 0 && (w.name || isID || raw == ownName)
		if !w.name || !previous.name {
			words = append(words, w)
		}
		previous = w
	}
	return words
}

func withoutResourceNames(text string) string {
	var out strings.Builder
	done := 0
	for _, m := range resourceAddress.FindAllStringSubmatchIndex(text, -1) {
		// After a dot it is the path of an attribute.
		if m[0] == 0 || strings.ContainsRune(` "'(`, rune(text[m[0]-1])) {
			out.WriteString(text[done:m[0]] + text[m[2]:m[3]])
			done = m[1]
		}
	}
	return out.String() + text[done:]
}

// enclosed reports whether text[start:end] is alone in quotes or brackets.
func enclosed(text string, start, end int) bool {
	return start > 0 && end < len(text) &&
		slices.Contains([]string{`""`, `''`, `()`, `[]`}, text[start-1:start]+text[end:end+1])
}

// quotes reports whether w is whole, or its beginning, or whole followed by prose.
func (w wording) quotes(whole wording) bool {
	// reached holds how many words of whole the words so far can stand for, in rising order.
	reached := []int{0}
	literal := 0
	for i, pasted := range w.words {
		if pasted.hides > 0 {
			reached = spread(reached, pasted.hides, len(whole.words))
			continue
		}
		last := i == len(w.words)-1
		reached = advance(reached, whole.words, func(other word) bool {
			return pasted.text == other.text || pasted.name || other.name ||
				last && !numeric(pasted.text) && strings.HasPrefix(other.text, pasted.text)
		})
		if len(reached) == 0 {
			return false
		}
		if !pasted.name {
			literal++
		}
		if reached[len(reached)-1] == len(whole.words) && (!w.located || i+1 >= w.inSummary) {
			return literal > 0 || pasted.text == whole.words[len(whole.words)-1].text
		}
	}
	return literal > 0 && reached[len(reached)-1] >= whole.inSummary || !w.located && literal >= minQuoted
}

// advance moves each position past the word that is there, and drops it if that word does not match.
func advance(positions []int, words []word, matches func(word) bool) []int {
	var next []int
	for _, at := range positions {
		if at < len(words) && matches(words[at]) {
			next = append(next, at+1)
		}
	}
	return next
}

// spread adds to each position those up to distance further on, as far as limit.
func spread(positions []int, distance, limit int) []int {
	var next []int
	from := 0
	for _, at := range positions {
		for from = max(from, at); from <= min(at+distance, limit); from++ {
			next = append(next, from)
		}
	}
	return next
}
