package shareable

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A Review says what a version still holds of the original. It never quotes a known secret.
type Review struct {
	// Replaced and Kept count the values.
	Replaced, Kept int
	// Secrets gives the place of each known secret that is left, in whole or in part.
	Secrets []string
	// Values lists the kept values, with a line for each place in which one first stands.
	Values []string
	// Terms are the words that stayed as the programs' own, and Names those of blocks that they also know.
	Terms, Names []string
	// Figures are the short numbers and the dates, with an entry for each place.
	Figures []string
}

// Review lists what to read before posting the version.
func (v *Version) Review() Review {
	r := Review{Figures: v.listFigures()}
	hidden := map[piece]bool{}
	r.Secrets = v.secretsLeft(hidden)

	var places []string
	listed := map[string][]string{}
	seen := map[piece]bool{}
	for _, o := range v.left {
		if seen[o.piece] {
			continue
		}
		seen[o.piece] = true
		if !v.kept[o.piece] {
			if !slices.Contains(languageWords, o.text) && !hidden[o.piece] {
				r.Terms = append(r.Terms, o.spelling)
			}
			continue
		}
		r.Kept++
		where := o.at.String()
		if v.untried[o.piece] {
			where += " (not all of these may be needed)"
		}
		if listed[where] == nil {
			places = append(places, where)
		}
		listed[where] = append(listed[where], describe(o, hidden[o.piece]))
	}
	for _, where := range places {
		r.Values = append(r.Values, where+": "+strings.Join(listed[where], " "))
	}
	for _, p := range v.Manifest.Providers {
		if source, err := tfaddr.ParseProviderSource(p.Address); err == nil && !tflang.IsPublic(source) {
			r.Values = append(r.Values, "manifest.json, providers: "+p.Address)
		}
	}
	r.Replaced = len(v.inventory.pieces) - r.Kept
	r.Names = slices.Compact(slices.Sorted(slices.Values(v.names)))
	return r
}

// listFigures puts each under the first field that has it.
func (v *Version) listFigures() (lines []string) {
	seen := map[string]bool{}
	lineOf := map[string]int{}
	for _, value := range v.figures {
		if seen[value.text] {
			continue
		}
		seen[value.text] = true
		where := value.at.where
		if v.inventory.vocabulary.has(value.at.field) && value.at.field != "" && !value.at.inMap {
			where = value.at.field
		}
		if _, known := lineOf[where]; !known {
			lineOf[where] = len(lines)
			lines = append(lines, where+":")
		}
		lines[lineOf[where]] += " " + value.text
	}
	return lines
}

func describe(o occurrence, isSecret bool) string {
	const longest = 80
	switch {
	case isSecret:
		return "(secret)"
	case o.kind == binary || o.kind == blob:
		return "(" + humanize.Bytes(uint64(len(o.text))) + " of binary data, as it was)"
	}
	return words.Shorten(o.spelling, longest)
}

// secretsLeft returns the places of the secrets that could be read from the version, and adds their pieces to hidden.
func (v *Version) secretsLeft(hidden map[piece]bool) (places []string) {
	left := map[piece]place{}
	for _, o := range v.left {
		if _, seen := left[o.piece]; seen {
			continue
		}
		left[o.piece] = o.at
		if v.kept[o.piece] && v.holdsSecret(o) {
			hidden[o.piece] = true
			places = append(places, o.at.String())
		}
	}
	inv := v.inventory
	for _, text := range inv.secrets {
		at, occurs := inv.secretPlaces[text]
		stays := occurs && v.kept[pieceOf(secret, text)]
		var telling []piece
		total := 0
		for _, p := range inv.piecesOf(text) {
			total += len(p.text)
			// Where the secret itself is gone, a common word that it shares with other values tells nothing.
			if _, isLeft := left[p]; isLeft && (stays || v.kept[p] && !inv.vocabulary.has(p.text)) {
				telling = append(telling, p)
			}
		}
		if !givesAway(telling, total, inv.vocabulary) && (!stays || total > 0) {
			continue
		}
		for _, p := range telling {
			hidden[p] = true
		}
		if !stays {
			at = left[telling[0]]
		}
		places = append(places, at.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

// givesAway reports whether some pieces of a secret are half of it, or one is a long word that no program knows.
func givesAway(pieces []piece, total int, known vocabulary) bool {
	const long = 8
	length := 0
	for _, p := range pieces {
		if len(p.text) >= long && !known.has(p.text) {
			return true
		}
		length += len(p.text)
	}
	return length > 0 && 2*length >= total
}

// holdsSecret looks inside a piece that is kept whole, which may be an archive or in an encoding of its own.
func (v *Version) holdsSecret(o occurrence) bool {
	finder := rewriter{secrets: v.inventory.secrets}
	return slices.ContainsFunc(contents(o.spelling, 0), func(text string) bool {
		isSecret := func(part string) bool { return !isPlaceholder(part) }
		return len(finder.secretsIn(text)) > 0 || slices.ContainsFunc(credential.Within(text), isSecret)
	})
}

func (inv *Inventory) piecesOf(text string) (pieces []piece) {
	r := inv.rewriter()
	r.swap = func(p piece, spelling string, _ place) string {
		pieces = append(pieces, p)
		return spelling
	}
	r.value(text, place{})
	return pieces
}

// Lines is the review as a list to read.
func (r Review) Lines() (lines []string) {
	for _, where := range r.Secrets {
		lines = append(lines, "A SECRET is left in "+where)
	}
	lines = append(lines, r.Values...)
	if len(r.Terms) > 0 {
		lines = append(lines, "Words that the providers themselves use: "+strings.Join(r.Terms, " "))
	}
	if len(r.Figures) > 0 {
		lines = append(lines, "Short numbers and dates, in "+strings.Join(r.Figures, "; "))
	}
	if len(r.Names) > 0 {
		lines = append(lines, "Common names of blocks: "+strings.Join(r.Names, " "))
	}
	return lines
}
