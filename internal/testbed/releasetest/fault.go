package releasetest

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// Fault stands in front of a server's own handler, next, and may answer in its place.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Always stands for every request in On.
const Always = -1

// On limits f to the first few requests whose path ends in suffix, such as ".zip" or ".sig".
func On(suffix string, times int, f Fault) Fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, suffix) && (times == Always || seen.Add(1) <= int64(times)) {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Status answers with an HTTP status and no body.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

// Cut drops the connection part of the way through the body.
func Cut(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(halfThen(w, func() {}), r)
}

// Stall sends part of the body and then nothing, until the client gives up.
func Stall(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(halfThen(w, func() { <-r.Context().Done() }), r)
}

// Corrupt changes bytes of the body and keeps its length.
func Corrupt(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(tamperer{w, func(p []byte) (int, error) {
		p = slices.Clone(p)
		if len(p) > 0 {
			p[len(p)-1] ^= 1
		}
		return w.Write(p)
	}}, r)
}

func halfThen(w http.ResponseWriter, wait func()) http.ResponseWriter {
	return tamperer{w, func(p []byte) (int, error) {
		_, _ = w.Write(p[:len(p)/2])
		_ = http.NewResponseController(w).Flush()
		wait()
		panic(http.ErrAbortHandler)
	}}
}

type tamperer struct {
	http.ResponseWriter
	write func([]byte) (int, error)
}

func (t tamperer) Write(p []byte) (int, error) { return t.write(p) }
