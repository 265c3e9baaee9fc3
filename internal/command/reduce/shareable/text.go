package shareable

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A kind says how a piece is made up.
type kind int

const (
	word    kind = iota // a run of letters and digits
	uuid                // which keeps its form
	address             // of IPv4
	blob                // base64 that holds no text
	binary              // bytes that are no text
	secret              // a known one, punctuation and all
)

// A piece is what is replaced or kept as one, wherever it stands. Values are taken word by word, so
// that a name which a configuration joins from others, or an API puts into a URL, still fits them.
type piece struct {
	kind kind
	text string // in lower case for a word or a UUID, as configurations and APIs change the case of names
}

func pieceOf(k kind, spelling string) piece {
	if k == secret && wordPattern.FindString(spelling) == spelling {
		k = word
	}
	if k == word || k == uuid {
		spelling = strings.ToLower(spelling)
	}
	return piece{k, spelling}
}

// A source is the part that some text plays in a replay.
type source int

const (
	input   source = iota // the files, the state and the manifest
	matched               // a part of a request that a replay must send again as it is
	sent                  // another part of a request
	reply
)

// A place is where a value stands.
type place struct {
	source source
	where  string // the file or the call
	field  string
	// inMap is set in a map whose keys the user chose, such as tags.
	inMap bool
	depth int
}

func (p place) in(field string) place {
	p.field = field
	return p
}

func (p place) String() string {
	if p.field == "" {
		return p.where
	}
	return p.where + ", " + p.field
}

// A rewriter goes through a recording's text, and offers every piece of it to swap. It reads the formats that it knows
// only so that a value is replaced alike in each. What it does not understand is still replaced, word by word.
type rewriter struct {
	// public reports whether the CLI or a provider has the text in its own executable.
	public func(text string) bool
	// given holds what the user has named things, which is no field's name in a call even if it is public.
	given map[string]bool
	// secrets are those to take as one piece, the longest first.
	secrets []string

	// see hears of each value once it is decoded, and declare of each name that a configuration gives to something.
	see     func(value string, at place)
	declare func(name string)
	swap    func(p piece, spelling string, at place) string
}

// maxDepth bounds how many encodings are undone, one inside the other.
const maxDepth = 12

// value edits one decoded value.
func (r *rewriter) value(text string, at place) []edit {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	r.see(text, at)
	at.depth++
	switch {
	case slices.Contains(r.secrets, text):
		return r.piece(secret, text, at)
	case isBinary(text):
		return r.bytes(text, at)
	case at.depth > maxDepth:
		return r.words(text, at)
	case isSmallNumber(text):
		return nil
	case isJSON(text):
		return r.json(text, at, nil)
	case isXML(text):
		return r.xml(text, at)
	}
	asSecret := func(match string) ([]edit, bool) { return r.piece(secret, match, at), true }
	return split(text, r.secretsIn(text), asSecret, func(rest string) []edit { return r.prose(rest, at) })
}

func (r *rewriter) rewrite(text string, at place) string { return apply(text, r.value(text, at)) }

func (r *rewriter) piece(k kind, spelling string, at place) []edit {
	return change(spelling, r.swap(pieceOf(k, spelling), spelling, at))
}

func isBinary(text string) bool {
	isControl := func(c rune) bool { return c < ' ' && !strings.ContainsRune("\t\n\r\x1b", c) }
	return !utf8.ValidString(text) || strings.ContainsFunc(text, isControl)
}

// isSmallNumber matches a count, a size or a status, which has too few digits to say whose it is.
func isSmallNumber(text string) bool {
	const mostDigits = 4
	digits := strings.Replace(strings.TrimPrefix(text, "-"), ".", "", 1)
	return len(digits) <= mostDigits && isDigits(digits)
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// longSecret is the length from which a secret counts inside a longer word.
const longSecret = 8

// secretsIn finds the known secrets.
func (r *rewriter) secretsIn(text string) (spans [][]int) {
	for _, known := range r.secrets {
		for end := 0; strings.Contains(text[end:], known); {
			start := end + strings.Index(text[end:], known)
			end = start + len(known)
			inWord := start > 0 && isAlphanumeric(text[start-1]) || end < len(text) && isAlphanumeric(text[end])
			overlaps := func(span []int) bool { return span[0] < end && start < span[1] }
			if (len(known) >= longSecret || !inWord) && !slices.ContainsFunc(spans, overlaps) {
				spans = append(spans, []int{start, end})
			}
		}
	}
	slices.SortFunc(spans, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return spans
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

const (
	uuidPattern    = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
	addressPattern = `\d{1,3}(?:\.\d{1,3}){3}`
	// letters takes in everything beyond ASCII but spaces, so that no script is passed over.
	letters = `[^\x00-/:-@\[-` + "`" + `{-\x7f\pZ\x{feff}]+`
	compass = `(?:north|south|east|west|central|northeast|northwest|southeast|southwest)`
)

var (
	wordPattern = lazyregexp.New(letters)
	uuids       = lazyregexp.New(`\b` + uuidPattern + `\b`)
	addresses   = lazyregexp.New(`\b` + addressPattern + `\b(?:/\d\d?\b)?`)
	// fixed matches what is no free text.
	fixed = lazyregexp.New(strings.Join([]string{
		har.Placeholder, har.PlaceholderKeyID,
		`\b4070908800(?:000)?\b`, // when a placeholder expires
		`\b0{8}(?:-0{4}){3}-0{12}\b`,
		`\b(?:19|20)\d\d-[01]\d-[0-3]\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?\b`,
		`\b[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT\b`,
		`20\d{16}[0-9a-f]{8}`, // the time and the counter that end a name which was left to the provider
		`\b(?:af|ap|ca|cn|eu|il|me|mx|sa|us|us-gov)-` + compass + `-\d[a-f]?\b`,
		`\b(?:africa|asia|australia|europe|me|northamerica|southamerica|us)-` + compass + `\d\d?(?:-[a-f])?\b`,
		`-----(?:BEGIN|END) [A-Z ]+-----`,
	}, "|"))
	// inlineName matches a key in JSON that is not whole, and the name of a URL's parameter.
	inlineName    = lazyregexp.New(`"[\w.:-]+"\s*:|[?&][\w.-]+=`)
	interpolation = lazyregexp.New(`[$%]\{[^{}\n]*\}`)
)

// prose edits text that is in no format as a whole.
func (r *rewriter) prose(text string, at place) []edit {
	if decoded, err := url.PathUnescape(text); err == nil && decoded != text && !isBinary(decoded) {
		return inURL.through(text, func(decoded string) []edit { return r.value(decoded, at) })
	}
	if inProse.sequence.MatchString(text) {
		return r.quoted(inProse, text, at)
	}
	stages := []struct {
		pattern *lazyregexp.Regexp
		claim   claim
	}{
		{fixed, func(string) ([]edit, bool) { return nil, true }},
		{uuids, func(match string) ([]edit, bool) { return r.piece(uuid, match, at), true }},
		{addresses, func(match string) ([]edit, bool) {
			host, _, _ := strings.Cut(match, "/")
			if ip, err := netip.ParseAddr(host); err != nil || isEverywhere(ip) {
				return nil, err == nil
			}
			return r.piece(address, host, at), true
		}},
		{interpolation, func(match string) ([]edit, bool) { return r.reference(match, at), true }},
		{inlineName, func(match string) ([]edit, bool) {
			return nil, r.isField(strings.Trim(match, "\":?&= \t\r\n"), at)
		}},
		{base64Runs, func(match string) ([]edit, bool) { return r.base64(match, at) }},
	}
	var from func(stage int, text string) []edit
	from = func(stage int, text string) []edit {
		if stage == len(stages) || text == "" {
			return r.words(text, at)
		}
		spans := stages[stage].pattern.FindAllStringIndex(text, -1)
		return split(text, spans, stages[stage].claim, func(rest string) []edit { return from(stage+1, rest) })
	}
	return from(0, text)
}

// isEverywhere matches the addresses and masks that mean the same on every network.
func isEverywhere(ip netip.Addr) bool {
	return !ip.IsGlobalUnicast() || ip.As4()[0] == 0 || ip.As4()[0] == 255
}

// words edits each word but a single digit, which is mostly an index.
func (r *rewriter) words(text string, at place) (edits []edit) {
	for _, span := range wordPattern.FindAllStringIndex(text, -1) {
		if spelling := text[span[0]:span[1]]; len(spelling) > 1 || !isDigits(spelling) {
			edits = appendAt(edits, span[0], r.piece(word, spelling, at))
		}
	}
	return edits
}

var longDigits = lazyregexp.New(`\d{4,}`)

// number edits a numeral, which has to remain one.
func (r *rewriter) number(text string, at place) (edits []edit) {
	r.see(text, at)
	switch {
	case slices.Contains(r.secrets, text) && isDigits(text):
		return r.piece(secret, text, at)
	case isSmallNumber(text), fixed.FindString(text) == text:
		return nil
	}
	for _, span := range longDigits.FindAllStringIndex(text, -1) {
		edits = appendAt(edits, span[0], r.piece(word, text[span[0]:span[1]], at))
	}
	return edits
}

// name edits an identifier. One that the programs know may mean something to them, and any other is the user's.
func (r *rewriter) name(text string, at place) []edit {
	if r.public(text) {
		return nil
	}
	return r.value(text, at.in(""))
}

// isField reports whether a key is the name of a field, rather than data.
func (r *rewriter) isField(key string, at place) bool {
	return r.public(key) && !isDigits(key) && (at.source == input || !r.given[key])
}

// key edits the key of an object.
func (r *rewriter) key(text string, at place) []edit {
	if !at.inMap && r.isField(text, at) {
		return nil
	}
	return r.value(text, at)
}

var referenceParts = lazyregexp.New(`provider\["[^"]*"\]|"(?:[^"\\]|\\.)*"|[\pL_][\pL\pN_-]*`)

// reference edits an address such as module.a["key"].aws_vpc.b, or an expression, as its configuration is edited.
func (r *rewriter) reference(text string, at place) []edit {
	part := func(match string) ([]edit, bool) {
		switch {
		case strings.HasPrefix(match, `provider["`):
			return nil, true
		case match[0] == '"':
			return appendAt(nil, 1, r.quoted(inJSON, match[1:len(match)-1], at)), true
		}
		return r.name(match, at), true
	}
	rest := func(text string) []edit { return r.words(text, at) }
	return split(text, referenceParts.FindAllStringIndex(text, -1), part, rest)
}

// quoted edits the value that raw spells.
func (r *rewriter) quoted(e escaping, raw string, at place) []edit {
	return e.through(raw, func(text string) []edit { return r.value(text, at) })
}
