package shareable

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Version is a recording in which all but some pieces are made up.
type Version struct {
	Recording
	inventory *Inventory
	kept      map[piece]bool
	// untried holds those of them that no replay has shown to be needed by themselves.
	untried map[piece]bool
	// originals gives the spelling that each made-up one stands for.
	originals map[string]string
	// secrets has those of them that are known secrets, which may run on into the text around them.
	secrets map[string]string
	// left lists where the kept pieces and the terms stand, and names the public names that the configuration declares.
	left  []occurrence
	names []string
	// figures are the short numbers and the dates, which stay.
	figures []found
}

type occurrence struct {
	piece
	spelling string
	at       place
}

// figure matches what is mostly a port, a size or a version, and may be a PIN or a birthday.
var figure = lazyregexp.New(`^(?:\d{3,4}|\d{4}-\d\d-\d\d)$`)

func (inv *Inventory) version(kept map[piece]bool) (_ *Version, err error) {
	v := &Version{inventory: inv, kept: kept, originals: map[string]string{}, secrets: map[string]string{}}
	r := inv.rewriter()
	r.secrets = slices.DeleteFunc(slices.Clone(inv.secrets), func(text string) bool {
		_, occurs := inv.secretPlaces[text]
		return !occurs || kept[pieceOf(secret, text)]
	})
	r.see = func(value string, at place) {
		if figure.MatchString(value) && !slices.Contains(inv.secrets, value) {
			v.figures = append(v.figures, found{value, at})
		}
	}
	r.declare = func(name string) {
		if r.public(name) {
			v.names = append(v.names, name)
		}
	}
	r.swap = func(p piece, spelling string, at place) string {
		if kept[p] || inv.terms[p] {
			v.left = append(v.left, occurrence{p, spelling, at})
			return spelling
		}
		madeUp := inv.inventor.replace(p, spelling)
		v.originals[madeUp] = spelling
		if p.kind == secret || len(spelling) >= longSecret && slices.Contains(r.secrets, spelling) {
			v.secrets[madeUp] = spelling
		}
		return madeUp
	}
	v.Recording, err = r.recording(inv.original)
	return v, err
}

// escape matches what stands for one character, and so is no part of the word after it.
const escape = `\\u[[:xdigit:]]{4}|\\[nrt]|%[[:xdigit:]]{2}`

var (
	restorable  = lazyregexp.New(`(?:` + escape + `)?(?:` + uuidPattern + `|` + addressPattern + `|` + letters + `)`)
	startEscape = lazyregexp.New(`^(?:` + escape + `)`)
)

// Restore puts the real values back into what a replay of this version has said, so that it can be held against
// what the original said.
func (v *Version) Restore(text string) string {
	for madeUp, original := range v.secrets {
		text = strings.ReplaceAll(text, madeUp, original)
	}
	var restore func(match string) string
	restore = func(match string) string {
		if original, isMadeUp := v.originals[match]; isMadeUp {
			return original
		}
		// After a backslash or a percent sign that stands for itself, the whole word is made up.
		if prefix := startEscape.FindString(match); prefix != "" && v.originals[match[1:]] == "" {
			return prefix + restore(match[len(prefix):])
		}
		if wordPattern.FindString(match) != match {
			return wordPattern.ReplaceAllStringFunc(match, restore)
		}
		return match
	}
	return restorable.ReplaceAllStringFunc(text, restore)
}
