package replay

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/cbor"
)

// A translation pairs the values that a run has generated with those of the recorded run, longest first.
// It is never changed in place.
type translation []pair

func (t translation) toRecorded(text string) string {
	for _, p := range t {
		text = replace(text, p.live, p.recorded)
	}
	return text
}

func (t translation) toLive(text string) string {
	for _, p := range t {
		text = replace(text, p.recorded, p.live)
	}
	return text
}

// replace takes a short value only as a word of its own. A long one may follow an escape, such as %2F.
func replace(text, old, with string) string {
	const long = 6
	if len(old) >= long || !strings.Contains(text, old) {
		return strings.ReplaceAll(text, old, with)
	}
	pieces := strings.Split(text, old)
	var out strings.Builder
	for i, piece := range pieces[:len(pieces)-1] {
		out.WriteString(piece)
		next := pieces[i+1]
		if piece != "" && isInWord(rune(piece[len(piece)-1])) || next != "" && isInWord(rune(next[0])) {
			out.WriteString(old)
		} else {
			out.WriteString(with)
		}
	}
	return out.String() + pieces[len(pieces)-1]
}

// reply puts a recorded reply into the run's own values. It changes header.
func (t translation) reply(header http.Header, body []byte) []byte {
	for _, values := range header {
		for i := range values {
			values[i] = t.toLive(values[i])
		}
	}
	var live []byte
	if cbor.IsMap(body) {
		live, _ = cbor.Rewrite(body, func(v cbor.Value) string {
			if v.Kind == cbor.Key || v.Kind == cbor.String {
				return t.toLive(v.Text)
			}
			return v.Text
		})
	} else {
		live = []byte(t.toLive(string(body)))
	}
	if !slices.Equal(live, body) {
		maps.DeleteFunc(header, func(name string, _ []string) bool { return isChecksum(name) })
	}
	return live
}

func isChecksum(header string) bool {
	return slices.ContainsFunc([]string{"crc32", "checksum", "md5", "-hash"}, func(word string) bool {
		return strings.Contains(strings.ToLower(header), word)
	})
}

func (t translation) index(recorded string) int {
	return slices.IndexFunc(t, func(p pair) bool { return p.recorded == recorded })
}

// with adds pairs. One whose live side is a recorded value exchanges the two recorded values.
func (t translation) with(pairs []pair) translation {
	t = slices.Clone(t)
	var done []pair
	for _, p := range pairs {
		if slices.Contains(done, p) {
			continue
		}
		done = append(done, p, pair{p.live, p.recorded})
		mine := t.index(p.live)
		theirs := t.index(p.recorded)
		switch {
		case mine == none && theirs == none:
			t = append(t, p)
		case mine != none && theirs != none:
			t[theirs].recorded = p.live
			fallthrough
		case mine != none:
			t[mine].recorded = p.recorded
		}
	}
	slices.SortStableFunc(t, func(a, b pair) int { return cmp.Compare(len(b.live), len(a.live)) })
	return t
}
