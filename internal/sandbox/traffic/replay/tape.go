// Package replay answers a provider's requests from recorded calls. It invents no
// reply: a request that was not recorded is refused, and remembered.
package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/util/cbor"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Tape is an index of recorded calls, whose replies stay on disk. Any number of sessions may play it at once.
type Tape struct {
	// Blank is set by a caller whose tape has no calls as nothing was recorded, so that no message speaks of that.
	Blank bool
	// HidesGenerated keeps generated values out of what a session shows. Spell sets it if any may be a password,
	// since the recorded one is real, and nothing else knows it for a secret.
	HidesGenerated bool

	authority *traffic.Authority
	replies   *os.File
	calls     []call // in the order in which they began

	// These hold positions in calls, in order.
	byExact, byPlace            map[digest][]int
	writesByValue, writesByHost map[digest][]int
	writesByObject              map[digest][]int
	byValue, byHost, byWithin   map[digest][]int
	readsWithoutValues          map[digest][]int // by host
	rejected                    map[digest][]int // by family

	outlines map[digest][]*outline // of the distinct requests, by family
	words    *vocabulary

	distinct int // how many different replies there are, logins aside
	regions  map[string]int
}

// call is a recorded request, and where its reply is.
type call struct {
	shape
	outline *outline
	entry   int // its position in the archive
	began   time.Time
	status  int
	// reply is equal for two calls that asked and were told the same.
	reply digest
	// mentions are the request's values and, for a write, its reply's.
	mentions []digest

	offset, headerSize, bodySize int64
}

func (c call) succeeded() bool { return c.status < http.StatusBadRequest }

// Load indexes an archive, and copies its replies to a file in dir. Close the result.
func Load(archive io.Reader, dir string) (*Tape, error) {
	authority, err := traffic.NewAuthority()
	if err != nil {
		return nil, err
	}
	replies, err := os.CreateTemp(dir, "replies")
	if err != nil {
		return nil, err
	}
	t := &Tape{authority: authority, replies: replies, regions: map[string]int{}, words: newVocabulary()}
	outlines := map[digest]*outline{}
	out := bufio.NewWriter(replies)
	offset := int64(0)
	err = har.Read(archive, func(recorded har.Call) error {
		header, err := json.Marshal(recorded.Header)
		if err != nil {
			return err
		}
		c := newCall(recorded)
		c.outline = cmp.Or(outlines[c.exact], c.outline)
		outlines[c.exact] = c.outline
		t.hear(c, string(header), recorded.Body)
		c.entry = len(t.calls)
		c.offset = offset
		c.headerSize = int64(len(header))
		c.bodySize = int64(len(recorded.Body))
		t.calls = append(t.calls, c)
		offset = offset + c.headerSize + c.bodySize
		if region := recorded.Request.Signature().Region; region != "" {
			t.regions[region]++
		}
		_, _ = out.Write(header) // the next write reports a fault
		_, err = out.Write(recorded.Body)
		return err
	})
	if err = errors.Join(err, out.Flush()); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.index()
	t.indexByContent()
	return t, nil
}

// requestID differs between replies that are otherwise the same.
var requestID = lazyregexp.New(`(?i)<(request|host)id>[^<]*<`)

func newCall(recorded har.Call) call {
	p := partsOf(recorded.Request)
	c := call{shape: p.shape(recorded.Request), began: recorded.Began, status: recorded.Status}
	c.outline = new(outlineOf(recorded.Request, p))
	body := recorded.Body
	if len(body) <= traffic.MaxRequestBody {
		body = requestID.ReplaceAll(body, nil)
	}
	c.reply = digestOf(strconv.FormatUint(uint64(c.exact), 10), strconv.Itoa(c.status), string(body))
	c.mentions = c.values
	if c.kind == traffic.Write && len(body) <= traffic.MaxRequestBody {
		c.mentions = slices.Concat(c.values, valuesOf(steady("", bodyFields(recorded.Body, false))))
		slices.Sort(c.mentions)
		c.mentions = slices.Compact(c.mentions)
	}
	return c
}

func (t *Tape) hear(c call, header string, body []byte) {
	for _, f := range slices.Concat(c.outline.address, c.outline.fields) {
		t.words.hear(f.value, c.began, false)
	}
	t.words.hear(header, c.began, true)
	if cbor.IsMap(body) { // whose lengths may read as letters
		for _, f := range cborFields(body) {
			t.words.hear(f.value, c.began, true)
		}
	} else if len(body) <= traffic.MaxRequestBody {
		t.words.hear(string(body), c.began, true)
	}
}

func (t *Tape) index() {
	slices.SortStableFunc(t.calls, func(a, b call) int { return a.began.Compare(b.began) })
	t.byExact = map[digest][]int{}
	t.byPlace = map[digest][]int{}
	t.writesByValue = map[digest][]int{}
	t.writesByHost = map[digest][]int{}
	t.writesByObject = map[digest][]int{}
	replies := map[digest]bool{}
	for i, c := range t.calls {
		if c.kind != traffic.Login && !replies[c.reply] {
			replies[c.reply] = true
			t.distinct++
		}
		t.byExact[c.exact] = append(t.byExact[c.exact], i)
		if c.kind == traffic.Read || !c.succeeded() {
			continue
		}
		t.byPlace[c.place] = append(t.byPlace[c.place], i)
		if c.kind == traffic.Write {
			t.writesByHost[c.host] = append(t.writesByHost[c.host], i)
			t.writesByObject[c.object] = append(t.writesByObject[c.object], i)
			for _, value := range c.mentions {
				t.writesByValue[value] = append(t.writesByValue[value], i)
			}
		}
	}
}

// indexByContent is for finding calls that are similar to a request, or about the same thing.
func (t *Tape) indexByContent() {
	t.byValue = map[digest][]int{}
	t.byHost = map[digest][]int{}
	t.byWithin = map[digest][]int{}
	t.readsWithoutValues = map[digest][]int{}
	t.rejected = map[digest][]int{}
	t.outlines = map[digest][]*outline{}
	for i, c := range t.calls {
		if c.kind == traffic.Login {
			continue
		}
		family := c.outline.family
		if t.byExact[c.exact][0] == i {
			t.outlines[family] = append(t.outlines[family], c.outline)
		}
		if t.isRejected(c) {
			t.rejected[family] = append(t.rejected[family], i)
		}
		t.byHost[c.host] = append(t.byHost[c.host], i)
		for _, value := range c.mentions {
			t.byValue[value] = append(t.byValue[value], i)
		}
		for _, name := range c.within {
			t.byWithin[name] = append(t.byWithin[name], i)
		}
		if c.kind == traffic.Read && len(c.values) == 0 {
			t.readsWithoutValues[c.host] = append(t.readsWithoutValues[c.host], i)
		}
	}
}

// Close removes the copy of the replies.
func (t *Tape) Close() error { return errors.Join(t.replies.Close(), os.Remove(t.replies.Name())) }

// Calls is how many there are.
func (t *Tape) Calls() int { return len(t.calls) }

// AWSRegion is the region that most requests were signed for, or empty. Global
// services are signed for us-east-1 from anywhere, so any other goes first.
func (t *Tape) AWSRegion() string {
	const global = "us-east-1"
	best := ""
	for _, region := range slices.Sorted(maps.Keys(t.regions)) {
		if best == "" || best == global || region != global && t.regions[region] > t.regions[best] {
			best = region
		}
	}
	return best
}

func (t *Tape) body(c call) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(t.replies, c.offset+c.headerSize, c.bodySize))
}

// replyFields returns none for a long reply.
func (t *Tape) replyFields(c call) []field {
	if c.bodySize > traffic.MaxRequestBody {
		return nil
	}
	body, _ := t.body(c) // a fault has shown, or will, when the reply is sent
	return bodyFields(body, false)
}

// send writes a recorded reply, with the run's generated values in place of the recorded ones.
func (t *Tape) send(w http.ResponseWriter, method string, c call, values translation) error {
	var header http.Header
	if err := json.NewDecoder(io.NewSectionReader(t.replies, c.offset, c.headerSize)).Decode(&header); err != nil {
		return err
	}
	body := io.NewSectionReader(t.replies, c.offset+c.headerSize, c.bodySize)
	if len(values) > 0 && header.Get("Content-Encoding") == "" {
		recorded, err := t.body(c)
		if err != nil {
			return err
		}
		live := values.reply(header, recorded)
		body = io.NewSectionReader(bytes.NewReader(live), 0, int64(len(live)))
	}
	w.Header()["Content-Type"] = nil // or one would be guessed
	maps.Copy(w.Header(), header)
	// The old date would make AWS's clients correct their clocks.
	for _, name := range []string{"Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Date"} {
		w.Header().Del(name)
	}
	if method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.FormatInt(body.Size(), 10))
	}
	w.WriteHeader(c.status)
	_, err := io.Copy(w, body)
	return err
}
