package traffic

import (
	"fmt"
	"net/http"
	"time"
)

// An Exchange is a request and its whole reply. Its bodies last only while Keep runs.
type Exchange struct {
	Began, Ended time.Time
	Request      *http.Request  // with an absolute URL
	Reply        *http.Response // its head
	RequestBody  *Body
	ReplyBody    *Body

	requestCut bool // its body did not pass to its end
}

func (w *Watcher) newExchange(began time.Time, request *http.Request) *Exchange {
	return &Exchange{
		Began: began, Request: request,
		RequestBody: newRequestBody(w.Dir), ReplyBody: &Body{dir: w.Dir, limit: MaxReplyBody},
	}
}

// guard runs code that only reads a copy. Not even a panic there may stop the traffic.
func (w *Watcher) guard(address string, read func()) {
	defer func() {
		if cause := recover(); cause != nil {
			w.Missed(address, fmt.Sprint("a call could not be kept: ", cause))
		}
	}()
	read()
}

// keep hands over an exchange.
func (w *Watcher) keep(e *Exchange) {
	if e.requestCut && !e.RequestBody.TooLong() { // a part of it may not show that it is a login
		w.Missed(e.Request.URL.Host, "a request was answered before it had been sent whole")
		return
	}
	if e.requestCut {
		e.RequestBody.sum = nil // it is that of a part
	}
	e.Ended = time.Now()
	w.guard(e.Request.URL.Host, func() { w.Keep(e) })
}

func (e *Exchange) discard() {
	e.RequestBody.discard()
	e.ReplyBody.discard()
}
