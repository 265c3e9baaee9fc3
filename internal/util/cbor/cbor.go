// Package cbor reads and edits the values of a CBOR document (RFC 8949), in which some of AWS's services speak.
// A library would decode the document to Go's types, and encode numbers, times and maps differently from their source.
package cbor

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
)

// A Kind is the type of a value.
type Kind int

// The kinds.
const (
	Key     Kind = iota // a string that is a map's key
	String              // of text or bytes
	Integer             // whose text is in decimal
	Other               // a float, a boolean, or a time in the form of RFC 3339; it cannot be changed
)

// InList is the step of a path that leads into a list.
const InList = "#"

// A Value is an item that holds no others, and is not null.
type Value struct {
	// Path has the keys that lead to the value, or for a key to its map. It is valid only during the call.
	Path []string
	Kind Kind
	Text string
}

// IsMap reports whether data is one whole map, as the body of a call is. No text in UTF-8 begins as a map does.
func IsMap(data []byte) bool {
	if len(data) == 0 || data[0]>>5 != majorMap {
		return false
	}
	_, ok := Rewrite(data, func(v Value) string { return v.Text })
	return ok
}

// Rewrite returns data with the text that change gives for each value. All other bytes stay.
// It reports false if data is not one whole document.
func Rewrite(data []byte, change func(Value) string) ([]byte, bool) {
	w := walk{data: data, change: change}
	if _, ok := w.item(nil, String, 0); !ok || w.done != len(data) {
		return data, false
	}
	return append(w.out, data[w.copied:]...), true
}

const (
	majorUnsigned = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

const (
	breakMark = 0xff
	timeTag   = 1
	deepest   = 200
)

// A head begins an item.
type head struct {
	major    byte
	argument uint64
	size     int  // of the argument, in bytes
	open     bool // the item goes on up to a break
}

// encode gives the shortest form, as encoders do.
func (h head) encode() []byte {
	if h.argument < 24 {
		return []byte{h.major<<5 | byte(h.argument)}
	}
	size := byte(0) // as a power of two
	for size < 3 && h.argument>>(8<<size) != 0 {
		size++
	}
	return append([]byte{h.major<<5 | (24 + size)}, binary.BigEndian.AppendUint64(nil, h.argument)[8-1<<size:]...)
}

// scalar spells a number or a boolean, and is empty for anything else.
func (h head) scalar() string {
	const isFalse, isTrue = 20, 21
	switch {
	case h.major == majorUnsigned:
		return strconv.FormatUint(h.argument, 10)
	case h.major == majorNegative:
		return "-" + strconv.FormatUint(h.argument+1, 10)
	case h.major != majorSimple:
		return ""
	case h.size == 8:
		return strconv.FormatFloat(math.Float64frombits(h.argument), 'f', -1, 64)
	case h.size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(h.argument))), 'f', -1, 32)
	case h.size == 2: // half a float, which Go lacks
		return "0x" + strconv.FormatUint(h.argument, 16)
	case h.argument == isFalse, h.argument == isTrue:
		return strconv.FormatBool(h.argument == isTrue)
	}
	return ""
}

type walk struct {
	data   []byte
	change func(Value) string
	done   int    // how much of data has been read
	out    []byte // what data[:copied] has become
	copied int
}

func (w *walk) head() (h head, ok bool) {
	if w.done == len(w.data) {
		return h, false
	}
	h.major = w.data[w.done] >> 5
	info := w.data[w.done] & 31
	w.done++
	switch {
	case info < 24:
		h.argument = uint64(info)
		return h, true
	case info == 31:
		h.open = true
		return h, h.major >= majorBytes && h.major <= majorMap
	case info > 27 || w.done+1<<(info-24) > len(w.data):
		return h, false
	}
	h.size = 1 << (info - 24)
	for _, b := range w.data[w.done : w.done+h.size] {
		h.argument = h.argument<<8 | uint64(b)
	}
	w.done += h.size
	return h, true
}

// item reads one item, and returns its text if it is a string. That is then of the given kind.
func (w *walk) item(path []string, kind Kind, depth int) (text string, ok bool) {
	start := w.done
	h, ok := w.head()
	switch {
	case !ok || depth > deepest:
		return "", false
	case h.major == majorTag && h.argument == timeTag:
		return "", w.time(path)
	case h.major == majorTag:
		return w.item(path, kind, depth+1)
	case h.major == majorArray || h.major == majorMap:
		return "", w.members(h, path, depth)
	case h.major <= majorNegative:
		w.integer(h, path, start)
		return "", true
	case h.major == majorSimple:
		if h.scalar() != "" {
			w.change(Value{path, Other, h.scalar()})
		}
		return "", true
	}
	text, ok = w.text(h)
	if !ok {
		return "", false
	}
	if changed := w.change(Value{path, kind, text}); changed != text {
		w.replace(start, append(head{major: h.major, argument: uint64(len(changed))}.encode(), changed...))
	}
	return text, true
}

// replace puts item in the place of all that has been read since start.
func (w *walk) replace(start int, item []byte) {
	w.out = append(w.out, w.data[w.copied:start]...)
	w.out = append(w.out, item...)
	w.copied = w.done
}

// integer keeps the sign. A number that is too large becomes the largest.
func (w *walk) integer(h head, path []string, start int) {
	changed := w.change(Value{path, Integer, h.scalar()})
	if changed == h.scalar() {
		return
	}
	if h.major == majorNegative && changed != "" {
		size, _ := strconv.ParseUint(changed[1:], 10, 64)
		h.argument = max(size, 1) - 1
	} else {
		h.argument, _ = strconv.ParseUint(changed, 10, 64)
	}
	w.replace(start, h.encode())
}

func (w *walk) time(path []string) bool {
	h, ok := w.head()
	seconds, err := strconv.ParseFloat(h.scalar(), 64)
	if !ok || err != nil {
		return false
	}
	w.change(Value{path, Other, time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339)})
	return true
}

// text reads a string, whole or in chunks.
func (w *walk) text(h head) (string, bool) {
	if !h.open {
		if h.argument > uint64(len(w.data)-w.done) {
			return "", false
		}
		start := w.done
		w.done += int(h.argument)
		return string(w.data[start:w.done]), true
	}
	var whole []byte
	for !w.skipBreak() {
		chunk, ok := w.head()
		if !ok || chunk.open || chunk.major != h.major {
			return "", false
		}
		text, ok := w.text(chunk)
		if !ok {
			return "", false
		}
		whole = append(whole, text...)
	}
	return string(whole), true
}

func (w *walk) skipBreak() bool {
	found := w.done < len(w.data) && w.data[w.done] == breakMark
	if found {
		w.done++
	}
	return found
}

func (w *walk) members(h head, path []string, depth int) bool {
	for n := uint64(0); h.open || n < h.argument; n++ {
		if h.open && w.skipBreak() {
			return true
		}
		step := InList
		if h.major == majorMap {
			key, ok := w.item(path, Key, depth+1)
			if !ok {
				return false
			}
			step = key
		}
		if _, ok := w.item(append(path, step), String, depth+1); !ok {
			return false
		}
	}
	return true
}
