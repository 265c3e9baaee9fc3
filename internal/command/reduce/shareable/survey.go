package shareable

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// Facts are what is known about a recording from outside it.
type Facts struct {
	// Executables are those of the CLI and the providers.
	Executables []string
	// Secrets are the values that are marked sensitive. They need not be in the recording.
	Secrets []string
	// Error is the message of the failure, if that is an error which is told from others by its words.
	Error string
}

// An Inventory is a recording with the list of its pieces.
type Inventory struct {
	original   Recording
	vocabulary vocabulary
	given      map[string]bool
	// secrets are the known ones that the recording holds, the longest first, and secretPlaces the first place of each.
	secrets      []string
	secretPlaces map[string]place
	// terms are the words that are the API's own. They stay without a replay.
	terms map[piece]bool
	// pieces are the rest, in the order of the recording. sources says where each is found.
	pieces  []piece
	sources map[piece]map[source]bool
	// errorWords are those with which the API words the failure, which would be another without them.
	errorWords map[piece]bool
	inventor   *inventor
}

// Survey lists the pieces of a recording.
func Survey(ctx context.Context, rec Recording, facts Facts) (*Inventory, error) {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // which never fails
	inv := &Inventory{
		original: rec, vocabulary: vocabulary{}, given: map[string]bool{}, secretPlaces: map[string]place{},
		terms: map[piece]bool{}, sources: map[piece]map[source]bool{}, errorWords: map[piece]bool{},
		inventor: newInventor(seed),
	}
	if err := inv.askVocabulary(); err != nil {
		return nil, err
	}
	for _, executable := range facts.Executables {
		if err := inv.vocabulary.read(ctx, executable); err != nil {
			return nil, err
		}
	}
	values, err := inv.readPieces()
	if err != nil {
		return nil, err
	}
	inv.findTerms(values)
	inv.findErrorWords(values, facts.Error)
	inv.findSecrets(values, facts.Secrets)
	inv.pieces = slices.DeleteFunc(inv.pieces, func(p piece) bool { return inv.terms[p] })
	const keywords = " as for if in var" // which no name may become
	for _, p := range slices.Concat(wordsOf(facts.Error+keywords), inv.pieces, slices.Collect(maps.Keys(inv.terms))) {
		inv.inventor.taken[p.text] = true
	}
	return inv, nil
}

// Len is the number of values to replace.
func (inv *Inventory) Len() int { return len(inv.pieces) }

// A found is a decoded value in its place.
type found struct {
	text string
	at   place
}

func wordsOf(text string) (words []piece) {
	for _, spelling := range wordPattern.FindAllString(text, -1) {
		words = append(words, pieceOf(word, spelling))
	}
	return words
}

// rewriter returns one that changes nothing.
func (inv *Inventory) rewriter() *rewriter {
	return &rewriter{
		public: inv.vocabulary.has, given: inv.given,
		see: func(string, place) {}, declare: func(string) {},
		swap: func(_ piece, spelling string, _ place) string { return spelling },
	}
}

// askVocabulary goes through the recording as if nothing were public, which brings up every question.
func (inv *Inventory) askVocabulary() error {
	r := inv.rewriter()
	r.public = inv.vocabulary.ask
	r.see = func(value string, at place) {
		termsIn(value, at, inv.vocabulary.ask)
		if isGivenName(at) {
			inv.given[value] = true
		}
	}
	r.swap = func(p piece, spelling string, _ place) string {
		inv.vocabulary.ask(p.text)
		return spelling
	}
	_, err := r.recording(inv.original)
	return err
}

// readPieces lists the pieces, and returns the values.
func (inv *Inventory) readPieces() (values []found, err error) {
	r := inv.rewriter()
	r.see = func(value string, at place) { values = append(values, found{value, at}) }
	r.swap = func(p piece, spelling string, at place) string {
		inv.add(p, at)
		return spelling
	}
	_, err = r.recording(inv.original)
	return values, err
}

func (inv *Inventory) add(p piece, at place) {
	if inv.sources[p] == nil {
		inv.sources[p] = map[source]bool{}
		inv.pieces = append(inv.pieces, p)
	}
	inv.sources[p][at.source] = true
}

func (inv *Inventory) findTerms(values []found) {
	terms := slices.Clone(languageWords)
	for _, value := range values {
		terms = append(terms, termsIn(value.text, value.at, inv.vocabulary.has)...)
	}
	for _, p := range wordsOf(strings.Join(terms, " ")) {
		inv.terms[p] = true
	}
	for _, p := range inv.pieces {
		if inv.isProvidersOwn(p) && p.kind == word && inv.vocabulary.has(p.text) {
			inv.terms[p] = true
		}
	}
}

// isProvidersOwn reports whether a replay sends a piece that it cannot have read anywhere.
func (inv *Inventory) isProvidersOwn(p piece) bool {
	sources := inv.sources[p]
	return sources[matched] && !sources[input] && !sources[reply]
}

var (
	plainWord = lazyregexp.New(`^\(?\pL+(?:['-]\pL+)?[).,:;!]*$`)
	errorCode = lazyregexp.New(`^[A-Za-z._]+$`)
	codeField = lazyregexp.New(`(?i)(?:code|type|reason|status)$`)
)

// findErrorWords leaves out the names that an error quotes, which are translated back when runs are compared.
func (inv *Inventory) findErrorWords(values []found, message string) {
	prose := map[piece]bool{}
	names := map[piece]bool{}
	for _, value := range values {
		fields := strings.Fields(value.text)
		isCode := codeField.MatchString(value.at.field) && errorCode.MatchString(value.text)
		for _, field := range fields {
			isProse := value.at.source == reply && (isCode || len(fields) > 1 && plainWord.MatchString(field))
			for _, p := range wordsOf(field) {
				prose[p] = prose[p] || isProse
				isName := value.at.source == input && (len(fields) == 1 || !inv.vocabulary.has(p.text))
				names[p] = names[p] || isName
			}
		}
	}
	for _, p := range wordsOf(message) {
		inv.errorWords[p] = prose[p] && !names[p]
	}
}

// shortestSecret is the length below which a value would be found in every other word.
const shortestSecret = 4

// findSecrets makes one piece of each known secret, so that not even its punctuation shows.
func (inv *Inventory) findSecrets(values []found, marked []string) {
	known := slices.Clone(marked)
	for _, value := range values {
		known = append(known, credential.Within(value.text)...)
		if credential.HintOf(value.at.field).Fits(value.text) && !isJSON(value.text) {
			known = append(known, value.text)
		}
	}
	for i, text := range known {
		if data, encoding := decodeBase64(text); encoding != nil && holdsText(text, data) {
			known[i] = data
		}
	}
	known = slices.DeleteFunc(known, func(text string) bool { return len(text) < shortestSecret || isPlaceholder(text) })
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	inv.secrets = slices.Compact(known)

	for _, text := range inv.secrets {
		finder := rewriter{secrets: []string{text}}
		i := slices.IndexFunc(values, func(value found) bool { return len(finder.secretsIn(value.text)) > 0 })
		if i < 0 {
			continue
		}
		inv.secretPlaces[text] = values[i].at
		p := pieceOf(secret, text)
		inv.add(p, values[i].at)
		delete(inv.terms, p)
		delete(inv.errorWords, p)
	}
}

// isPlaceholder matches what the recorder has put in the place of a credential, and switches.
func isPlaceholder(text string) bool {
	return strings.HasSuffix(text, har.Placeholder) || strings.Contains(text, "IAPLACEH") ||
		strings.HasSuffix(text, base64.RawURLEncoding.EncodeToString([]byte(har.Placeholder))) ||
		slices.Contains([]string{"true", "false", "null"}, text)
}
