package replay

import (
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

	mu     sync.Mutex
	player *player
	taken  map[digest]bool
	missed map[digest]int // how often
	use    Use

	activity traffic.Activity
}

// Play begins a session.
func (t *Tape) Play() *Session {
	return &Session{tape: t, player: newPlayer(t), taken: map[digest]bool{}, missed: map[digest]int{}}
}

// Roots is the certificate, as PEM, that providers have to trust.
func (t *Tape) Roots() []byte { return t.authority.PEM() }

// Serve speaks the proxy protocol with one connection, and closes it. It connects to nothing.
func (s *Session) Serve(client net.Conn) {
	s.tape.authority.Impersonate(client, http.HandlerFunc(s.answer), func(address string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.miss(digestOf(address), traffic.Request{Method: http.MethodConnect, URL: &url.URL{Host: address}})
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
		_, _ = io.Copy(io.Discard, r.Body)
	}
	if c, ok := s.take(request); !ok {
		why := "it is not in the recording"
		if s.tape.Blank {
			why = "there is no API behind the fence"
		}
		traffic.Refuse(w, request, why)
	} else if s.tape.send(w, r.Method, c) != nil {
		panic(http.ErrAbortHandler) // how a handler breaks off a reply
	}
}

func (s *Session) take(request traffic.Request) (call, bool) {
	asked := shapeOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	played := len(s.player.used)
	found := s.player.match(asked)
	if len(s.player.used) > played {
		s.activity.Progress = time.Now()
	}
	if found == none {
		s.miss(asked.exact, request)
		return call{}, false
	}
	c := s.tape.calls[found]
	if c.kind != traffic.Login && !s.taken[c.reply] {
		s.taken[c.reply] = true
		s.use.Replies = append(s.use.Replies, uint64(c.reply))
	}
	return c, true
}

func (s *Session) miss(key digest, request traffic.Request) {
	const most, retries = 1000, 4
	s.activity.Refused = time.Now()
	if s.missed[key] == 0 && len(s.missed) >= most {
		return
	}
	s.missed[key]++
	if s.missed[key] == retries && s.activity.Stuck.IsZero() {
		s.activity.Stuck = time.Now()
	}
	if s.missed[key] == 1 {
		s.use.Misses = append(s.use.Misses,
			Miss{Request: request.String(), Key: uint64(key), After: len(s.use.Replies)})
	}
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
	use := Use{Replies: slices.Clone(s.use.Replies), Misses: slices.Clone(s.use.Misses), Recorded: s.tape.distinct}
	use.Blank = s.tape.Blank
	for i := range s.player.used {
		use.Entries = append(use.Entries, s.tape.calls[i].entry)
	}
	slices.Sort(use.Entries)
	return use
}
