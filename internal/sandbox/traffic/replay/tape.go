// Package replay answers a provider's requests from recorded calls. It invents no
// reply: a request that was not recorded is refused, and remembered.
package replay

import (
	"bufio"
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
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Tape is an index of recorded calls, whose replies stay on disk. Any number of sessions may play it at once.
type Tape struct {
	// Blank is set by a caller whose tape has no calls as nothing was recorded, so that no message speaks of that.
	Blank bool

	authority *traffic.Authority
	replies   *os.File
	calls     []call // in the order in which they began

	// These hold positions in calls, in order.
	byExact, byPlace            map[digest][]int
	writesByValue, writesByHost map[digest][]int
	writesByObject              map[digest][]int

	distinct int // how many different replies there are, logins aside
	regions  map[string]int
}

// call is a recorded request, and where its reply is.
type call struct {
	shape
	entry  int // its position in the archive
	began  time.Time
	status int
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
	t := &Tape{authority: authority, replies: replies, regions: map[string]int{}}
	out := bufio.NewWriter(replies)
	offset := int64(0)
	err = har.Read(archive, func(recorded har.Call) error {
		header, err := json.Marshal(recorded.Header)
		if err != nil {
			return err
		}
		c := newCall(recorded)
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
	return t, nil
}

// requestID differs between replies that are otherwise the same.
var requestID = lazyregexp.New(`(?i)<(request|host)id>[^<]*<`)

func newCall(recorded har.Call) call {
	c := call{shape: shapeOf(recorded.Request), began: recorded.Began, status: recorded.Status}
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

// send writes a recorded reply.
func (t *Tape) send(w http.ResponseWriter, method string, c call) error {
	var header http.Header
	if err := json.NewDecoder(io.NewSectionReader(t.replies, c.offset, c.headerSize)).Decode(&header); err != nil {
		return err
	}
	w.Header()["Content-Type"] = nil // or one would be guessed
	maps.Copy(w.Header(), header)
	// The old date would make AWS's clients correct their clocks.
	for _, name := range []string{"Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Date"} {
		w.Header().Del(name)
	}
	if method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.FormatInt(c.bodySize, 10))
	}
	w.WriteHeader(c.status)
	_, err := io.Copy(w, io.NewSectionReader(t.replies, c.offset+c.headerSize, c.bodySize))
	return err
}
