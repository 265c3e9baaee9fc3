package traffic

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"time"
)

// watchedTransport sends a plain request that came in HTTP's proxy protocol, as where the user has such a proxy.
type watchedTransport struct{ watcher *Watcher }

func (t watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	e := t.watcher.newExchange(time.Now(), r)
	sent := make(chan struct{})
	r = r.Clone(r.Context())
	switch {
	case r.Body == nil:
		close(sent)
	case 0 < r.ContentLength && r.ContentLength <= MaxRequestBody:
		// Read first, as a transport stops reading a body once the server has answered.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		_, _ = e.RequestBody.Write(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		close(sent)
	default:
		r.Body = &copied{ReadCloser: r.Body, to: e.RequestBody, done: func(whole bool) {
			e.requestCut = !whole
			close(sent)
		}}
	}
	finish := func(whole bool) {
		<-sent
		if whole {
			t.watcher.keep(e)
		}
		e.discard()
	}
	reply, err := t.watcher.Route.transport().RoundTrip(r)
	if err != nil || reply.StatusCode == http.StatusSwitchingProtocols {
		go finish(false)
		return reply, err
	}
	e.Reply = &http.Response{StatusCode: reply.StatusCode, Header: reply.Header.Clone()}
	reply.Body = &copied{ReadCloser: reply.Body, to: e.ReplyBody, done: finish}
	return reply, nil
}

// copied is a body that is copied as it is read. done is told at its close whether it was read to its end.
type copied struct {
	io.ReadCloser
	to   *Body
	done func(whole bool)

	mu            sync.Mutex // a transport may close a body while it reads it
	whole, closed bool
}

func (c *copied) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		_, _ = c.to.Write(p[:n])
		c.whole = err == io.EOF
	}
	return n, err
}

func (c *copied) Close() error {
	c.mu.Lock()
	first := !c.closed
	c.closed = true
	c.mu.Unlock()
	if first {
		c.done(c.whole)
	}
	return c.ReadCloser.Close()
}
