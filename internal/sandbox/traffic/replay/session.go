package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A Session plays a tape for one run, from its plan to the end of its apply.
type Session struct {
	tape *Tape

	mu      sync.Mutex
	player  *player
	taken   map[digest]bool
	missed  map[digest]int // how often
	learner *learner
	calls   []call // the first with each reply that was taken, logins aside
	misses  []missedRequest
	altered []alteredWrite

	activity traffic.Activity
}

type missedRequest struct {
	Miss
	asked shape
}

// Play begins a session.
func (t *Tape) Play() *Session {
	return &Session{
		tape: t, player: newPlayer(t), learner: newLearner(t), taken: map[digest]bool{}, missed: map[digest]int{},
	}
}

// Roots is the certificate, as PEM, that providers have to trust.
func (t *Tape) Roots() []byte { return t.authority.PEM() }

// Serve speaks the proxy protocol with one connection, and closes it. It connects to nothing.
func (s *Session) Serve(client net.Conn) {
	s.tape.authority.Impersonate(client, http.HandlerFunc(s.answer), func(address string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		request := traffic.Request{Method: http.MethodConnect, URL: &url.URL{Host: address}}
		s.miss(shape{exact: digestOf(address)}, Miss{Request: request.String()})
	})
}

func (s *Session) answer(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(io.LimitReader(r.Body, traffic.MaxRequestBody+1))
	if err != nil {
		return
	}
	request := traffic.Request{Method: r.Method, URL: r.URL, Header: r.Header, Body: body}
	if len(body) > traffic.MaxRequestBody {
		request.Body = nil
		request.Unread = true
		sum := sha256.New()
		sum.Write(body)
		_, _ = io.Copy(sum, r.Body)
		request.Digest = hex.EncodeToString(sum.Sum(nil))
	}
	c, values, ok := s.take(request)
	if !ok {
		why := "it is not in the recording"
		if s.tape.Blank {
			why = "there is no API behind the fence"
		}
		traffic.Refuse(w, request, why)
	} else if s.tape.send(w, r.Method, c, values) != nil {
		panic(http.ErrAbortHandler) // how a handler breaks off a reply
	}
}

// take returns the call that answers a request, and the values to put into its reply.
func (s *Session) take(request traffic.Request) (_ call, _ translation, ok bool) {
	request, unkept := s.tape.withKnownDigest(request)
	sent := partsOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	values := s.learner.known
	recorded := sent.with(values.toRecorded)
	asked := recorded.shape(request)
	var alike []likeness
	if asked.kind != traffic.Login && len(s.tape.byExact[asked.exact]) == 0 {
		alike = s.learner.nearest(outlineOf(request, recorded), asked.kind == traffic.Write)
	}
	if len(alike) > 0 {
		alike = s.settle(alike)
		values = values.with(alike[0].pairs)
		recorded = sent.with(values.toRecorded)
		asked = recorded.shape(request)
	}
	played := len(s.player.needed)
	found := none
	live := outlineOf(request, recorded)
	rejected, fields := s.player.rejectedAs(asked, live)
	if rejected == none {
		found = s.player.match(asked)
	}
	if len(alike) > 0 && (found != none || rejected != none || len(alike[0].others) == 0) {
		s.learner.learn(alike)
	}
	if len(s.player.needed) > played {
		s.activity.Progress = time.Now()
	}
	if found == none {
		miss := Miss{Request: request.String()}
		if rejected != none {
			miss.Rejected = uint64(s.tape.calls[rejected].reply)
			miss.Fields = slices.DeleteFunc(fields, func(name string) bool { return name == "" })
		}
		s.miss(asked, miss)
		return call{}, nil, false
	}
	c := s.tape.calls[found]
	if c.kind == traffic.Write && (c.exact != asked.exact || unkept != 0) {
		s.altered = append(s.altered, alteredWrite{request.String(), live.fields, c, len(s.calls), unkept})
	}
	if c.kind != traffic.Login && !s.taken[c.reply] {
		s.taken[c.reply] = true
		s.calls = append(s.calls, c)
	}
	return c, values, true
}

// withKnownDigest takes a long body's digest out if the call has none to compare it with, as in a reduced recording.
func (t *Tape) withKnownDigest(request traffic.Request) (_ traffic.Request, taken digest) {
	bare := request
	bare.Digest = ""
	if request.Unread && len(t.byExact[partsOf(bare).shape(bare).exact]) > 0 {
		return bare, digestOf(request.Digest)
	}
	return request, 0
}

func (s *Session) miss(asked shape, miss Miss) {
	const most, retries = 1000, 4
	key := asked.exact
	s.activity.Refused = time.Now()
	if s.missed[key] == 0 && len(s.missed) >= most {
		return
	}
	s.missed[key]++
	if s.missed[key] == retries && s.activity.Stuck.IsZero() {
		s.activity.Stuck = time.Now()
	}
	if s.missed[key] == 1 {
		miss.Key = uint64(key)
		miss.After = len(s.calls)
		s.misses = append(s.misses, missedRequest{miss, asked})
	}
}

// AsRecorded returns text with the recorded values in place of those that the run has generated,
// so that what two runs say can be compared.
func (s *Session) AsRecorded(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.learner.show(text)
}

// Activity says how the session is getting on.
func (s *Session) Activity() traffic.Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activity
}

// Use says what the session has asked for so far.
func (s *Session) Use() Use {
	s.mu.Lock()
	defer s.mu.Unlock()
	use := Use{Recorded: s.tape.distinct, Blank: s.tape.Blank}
	things := things{tape: s.tape, values: map[int][]digest{}}
	for i, c := range s.calls {
		use.Replies = append(use.Replies, uint64(c.reply))
		rejected := s.tape.isRejected(c)
		if rejected {
			use.Rejected = append(use.Rejected, uint64(c.reply))
		}
		if c.status >= http.StatusBadRequest && c.status != http.StatusNotFound {
			use.Failed = append(use.Failed, uint64(c.reply))
		}
		if rejected || i >= len(s.calls)-inFlight {
			use.Suspects = append(use.Suspects, Suspect{Reply: uint64(c.reply), Thing: things.about(c.shape)})
		}
	}
	for _, m := range s.misses {
		m.Request = s.learner.show(m.Request)
		m.Thing = things.about(m.asked)
		use.Misses = append(use.Misses, m.Miss)
	}
	for _, w := range s.altered {
		w.request = s.learner.show(w.request)
		if a := things.alteration(w, s.calls[w.after:]); len(a.Differences) > 0 {
			use.Alterations = append(use.Alterations, a)
		}
	}
	for i := range s.player.needed {
		use.Entries = append(use.Entries, s.tape.calls[i].entry)
	}
	slices.Sort(use.Entries)
	return use
}
