package shareable

import (
	bigendian "encoding/binary"
	"math"
	"strconv"
)

// The major types of CBOR (RFC 8949), in which some of AWS's services speak. It is
// read here, as a library would decode it to values and lose where each of them stood.
const (
	cborUnsigned = iota
	cborNegative
	cborBytes
	cborText
	cborArray
	cborMap
	cborTag
	cborSimple
)

const (
	cborBreak = 0xff
	// unknownLength stands for the length of an item that goes on up to a break.
	unknownLength = math.MaxUint64
)

// cbor edits a document, or reports false if it is not one.
func (r *rewriter) cbor(data string, at place) ([]edit, bool) {
	w := cborWalk{rewriter: r, data: data}
	_, ok := w.item(at, false, 0)
	return w.edits, ok && w.done == len(data)
}

type cborWalk struct {
	*rewriter
	data  string
	done  int
	edits []edit
}

func (w *cborWalk) head() (major byte, argument uint64, ok bool) {
	if w.done == len(w.data) {
		return 0, 0, false
	}
	major = w.data[w.done] >> 5
	info := w.data[w.done] & 31
	w.done++
	switch {
	case info < 24:
		return major, uint64(info), true
	case info == 31:
		return major, unknownLength, major >= cborBytes && major <= cborMap
	case info > 27 || w.done+1<<(info-24) > len(w.data):
		return 0, 0, false
	}
	for range 1 << (info - 24) {
		argument = argument<<8 | uint64(w.data[w.done])
		w.done++
	}
	return major, argument, true
}

// cborHead gives the shortest head, as encoders do.
func cborHead(major byte, argument uint64) string {
	if argument < 24 {
		return string([]byte{major<<5 | byte(argument)})
	}
	size := byte(0) // as a power of two
	for size < 3 && argument>>(8<<size) != 0 {
		size++
	}
	return string(append([]byte{major<<5 | (24 + size)}, bigendian.BigEndian.AppendUint64(nil, argument)[8-1<<size:]...))
}

// item reads one item, and returns its text if it is a string.
func (w *cborWalk) item(at place, isKey bool, depth int) (text string, ok bool) {
	const deepest = 200
	start := w.done
	major, argument, ok := w.head()
	switch {
	case !ok || depth > deepest:
		return "", false
	case major == cborSimple:
	case major == cborTag:
		return w.item(at, isKey, depth+1)
	case major <= cborNegative:
		numeral := strconv.FormatUint(argument, 10)
		if edits := w.number(numeral, at); len(edits) > 0 {
			madeUp, _ := strconv.ParseUint(apply(numeral, edits), 10, 64) // one too large becomes the largest
			w.edits = append(w.edits, edit{start, w.done, cborHead(major, madeUp)})
		}
	case major >= cborArray || argument == unknownLength:
		return "", w.items(major, argument, at, depth)
	case argument > uint64(len(w.data)-w.done):
		return "", false
	default:
		text = w.data[w.done : w.done+int(argument)]
		w.done += len(text)
		rewrite := w.value
		if isKey {
			rewrite = w.key
		}
		if edits := rewrite(text, at); len(edits) > 0 {
			madeUp := apply(text, edits)
			w.edits = append(w.edits, edit{start, w.done, cborHead(major, uint64(len(madeUp))) + madeUp})
		}
	}
	return text, true
}

// items reads the members of an array or a map, or the chunks of a string.
func (w *cborWalk) items(major byte, length uint64, at place, depth int) bool {
	for range length {
		if length == unknownLength && w.done < len(w.data) && w.data[w.done] == cborBreak {
			w.done++
			return true
		}
		inner := at
		inner.inMap = false
		if major == cborMap {
			key, ok := w.item(at, true, depth+1)
			if !ok {
				return false
			}
			inner.field = key
			inner.inMap = at.inMap || userMap.MatchString(key)
		}
		if _, ok := w.item(inner, false, depth+1); !ok {
			return false
		}
	}
	return true
}
