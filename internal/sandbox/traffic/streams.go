package traffic

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	frames "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A side is one direction of an HTTP/2 connection.
type side int

const (
	asking side = iota
	answering
)

// streams puts the exchanges of an HTTP/2 connection together from its frames. Each side has its own reader,
// and as bytes pass before they are read, either may be the first to see a stream.
type streams struct {
	watcher *Watcher
	origin  url.URL
	keeping sync.WaitGroup

	mu    sync.Mutex
	open  map[uint32]*stream
	ended [2]bool
}

// A stream's request is written only by one reader, and its reply only by the other.
type stream struct {
	*Exchange
	done, whole [2]bool
}

// watchHTTP2 is watch for a connection that has agreed on that protocol.
func (w *Watcher) watchHTTP2(client, server net.Conn, origin url.URL) {
	s := &streams{watcher: w, origin: origin, open: map[uint32]*stream{}}
	asked := make(chan struct{})
	w.pass(client, server, origin, func(requests *passing) {
		defer close(asked)
		_, _ = io.CopyN(io.Discard, requests, int64(len(frames.ClientPreface))) // a failure shows in the next read
		s.read(asking, requests)
	}, func(replies *passing) { s.read(answering, replies) })
	// To close the client would tell Serve's caller that all has been kept.
	_ = client.SetReadDeadline(time.Now())
	_ = server.SetWriteDeadline(time.Now())
	<-asked
	s.keeping.Wait()
}

func (s *streams) read(from side, in *passing) {
	defer s.endAll(from)
	const firstTable, largestTable = 4096, 16 << 20
	framer := frames.NewFramer(nil, in)
	framer.ReadMetaHeaders = hpack.NewDecoder(firstTable, nil)
	framer.ReadMetaHeaders.SetAllowedMaxDynamicTableSize(largestTable)
	for {
		frame, err := framer.ReadFrame()
		if err == nil {
			err = s.take(from, frame, in.last)
		}
		if err == nil {
			continue
		}
		if !in.failed {
			s.watcher.Missed(s.origin.Host, "its HTTP/2 could not be read")
		}
		return
	}
}

var errPush = errors.New("the headers of a push are not decoded, so later ones cannot be")

func (s *streams) take(from side, frame frames.Frame, came time.Time) error {
	id := frame.Header().StreamID
	switch f := frame.(type) {
	case *frames.MetaHeadersFrame:
		if len(f.PseudoFields()) > 0 { // trailers have none
			if err := s.begin(from, f, came); err != nil {
				return err
			}
		}
		if f.StreamEnded() {
			s.end(from, id, true)
		}
	case *frames.DataFrame:
		if isFull := s.add(from, id, f.Data()); isFull || f.StreamEnded() {
			s.end(from, id, true)
		}
	case *frames.RSTStreamFrame:
		s.end(from, id, false)
	case *frames.PushPromiseFrame:
		return errPush
	}
	return nil
}

// begin takes the head of a request or a reply.
func (s *streams) begin(from side, f *frames.MetaHeadersFrame, came time.Time) error {
	header := http.Header{}
	for _, field := range f.RegularFields() {
		header.Add(field.Name, field.Value)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.open[f.StreamID]
	if st == nil {
		st = &stream{Exchange: s.watcher.newExchange(came, nil), done: s.ended}
		s.open[f.StreamID] = st
	}
	if from == answering { // the last one counts, after any with a status of 1xx
		status, err := strconv.Atoi(f.PseudoValue("status"))
		st.Reply = &http.Response{StatusCode: status, Header: header}
		return err
	}
	address, err := url.ParseRequestURI(f.PseudoValue("path"))
	if err != nil {
		return err
	}
	address.Scheme = s.origin.Scheme
	address.Host = s.origin.Host
	st.Began = came
	st.Request = &http.Request{Method: f.PseudoValue("method"), URL: address, Header: header}
	return nil
}

// add reports whether a reply has its declared length, at which a client may cancel the stream.
func (s *streams) add(from side, id uint32, data []byte) (isFull bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch st := s.open[id]; {
	case st == nil || st.done[from]:
	case from == asking:
		_, _ = st.RequestBody.Write(data)
	case st.Reply != nil:
		_, _ = st.ReplyBody.Write(data)
		return st.Reply.Header.Get("Content-Length") == strconv.FormatInt(st.ReplyBody.Size, 10)
	}
	return false
}

func (s *streams) end(from side, id uint32, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLocked(from, id, whole)
}

func (s *streams) endAll(from side) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended[from] = true
	for id := range s.open {
		s.endLocked(from, id, false)
	}
}

// endLocked hands an exchange over once both sides are done with it. The other streams do not wait for that.
func (s *streams) endLocked(from side, id uint32, whole bool) {
	st := s.open[id]
	if st == nil || st.done[from] {
		return
	}
	st.done[from] = true
	st.whole[from] = whole
	if !st.done[asking] || !st.done[answering] {
		return
	}
	delete(s.open, id)
	st.requestCut = !st.whole[asking]
	s.keeping.Go(func() {
		if st.whole[answering] && st.Request != nil && st.Reply != nil && st.Reply.StatusCode >= http.StatusOK {
			s.watcher.keep(st.Exchange)
		}
		st.discard()
	})
}
