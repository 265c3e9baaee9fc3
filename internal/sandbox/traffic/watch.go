package traffic

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"
)

// passing writes what it reads to the other side, before its reader has seen it.
type passing struct {
	from io.Reader
	to   io.Writer
	last time.Time // when the latest bytes came

	failed, wasReset bool
}

func (p *passing) Read(buffer []byte) (int, error) {
	n, err := p.from.Read(buffer)
	p.failed = err != nil
	if errors.Is(err, syscall.ECONNRESET) {
		p.wasReset = true
	}
	if n > 0 {
		p.last = time.Now()
		if _, err := p.to.Write(buffer[:n]); err != nil {
			p.failed = true
			return n, err
		}
	}
	return n, err
}

// asked is an exchange that waits for its reply. sent is closed once its request has passed.
type asked struct {
	*Exchange
	sent chan struct{}
}

// watch passes bytes both ways, reading them as HTTP for as long as it can. It returns when the server has ended.
// origin is the scheme and host of the requests' URLs. If it has no host, each request's own is taken.
func (w *Watcher) watch(client, server net.Conn, origin url.URL) {
	const pipelined = 64
	queue := make(chan asked, pipelined)
	w.pass(client, server, origin, func(requests *passing) {
		defer close(queue)
		w.readRequests(requests, origin, queue)
	}, func(replies *passing) {
		defer func() { go discardAll(queue) }()
		w.readReplies(bufio.NewReader(replies), queue)
	})
}

func discardAll(queue <-chan asked) {
	for left := range queue {
		<-left.sent
		left.discard()
	}
}

// pass has each direction read, and goes on passing it once its reader has ended, even by a panic.
func (w *Watcher) pass(client, server net.Conn, origin url.URL, readRequests, readReplies func(*passing)) {
	carry := func(stream *passing, read func(*passing)) {
		w.guard(cmp.Or(origin.Host, "a server"), func() { read(stream) })
		_, _ = io.Copy(io.Discard, stream)
	}
	go func() {
		carry(&passing{from: client, to: server}, readRequests)
		// Closing only this half lets a server that has begun on a request finish it.
		_ = closeWrite(server)
		_ = server.SetReadDeadline(time.Now().Add(dialTimeout))
	}()
	replies := &passing{from: server, to: client}
	carry(replies, readReplies)
	if replies.wasReset {
		reset(client)
	}
}

func (w *Watcher) readRequests(stream *passing, origin url.URL, queue chan<- asked) {
	reader := bufio.NewReader(stream)
	for {
		if _, err := reader.Peek(1); err != nil {
			return
		}
		began := stream.last
		request, err := http.ReadRequest(reader)
		if err != nil {
			w.Missed(cmp.Or(origin.Host, "a server"), "a request could not be read")
			return
		}
		request.URL.Scheme = origin.Scheme
		request.URL.Host = cmp.Or(origin.Host, request.Host)
		a := asked{w.newExchange(began, request), make(chan struct{})}
		queue <- a
		_, err = io.Copy(a.RequestBody, request.Body)
		a.requestCut = err != nil
		close(a.sent)
		if err != nil || request.Header.Get("Upgrade") != "" {
			return
		}
	}
}

func (w *Watcher) readReplies(reader *bufio.Reader, queue <-chan asked) {
	for {
		if _, err := reader.Peek(1); err != nil {
			return
		}
		var a asked
		select {
		case a = <-queue:
		case <-time.After(dialTimeout): // the server speaks unasked, as before it hangs up
		}
		if a.Exchange == nil {
			return
		}
		whole := readReply(reader, a.Exchange)
		finish := func() {
			<-a.sent
			if whole {
				w.keep(a.Exchange)
			}
			a.discard()
		}
		select {
		case <-a.sent:
			finish()
		case <-time.After(10 * time.Millisecond): // the server answered early, and may now hang up
			go finish()
		}
		if !whole {
			return
		}
	}
}

// readReply reports whether it read a whole reply to e's request.
func readReply(reader *bufio.Reader, e *Exchange) bool {
	for {
		reply, err := http.ReadResponse(reader, e.Request) //nolint:bodyclose // closing would only read on
		if err != nil || reply.StatusCode == http.StatusSwitchingProtocols {
			return false
		}
		if reply.StatusCode >= http.StatusOK {
			e.Reply = reply
			_, err = io.Copy(e.ReplyBody, reply.Body)
			return err == nil
		}
	}
}
