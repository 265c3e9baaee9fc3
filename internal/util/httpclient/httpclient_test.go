package httpclient

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// secretPath stands for a signed URL, which no error may repeat.
const secretPath = "/secret-path?signature=secret-query"

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// clientFor returns a client that trusts s and does not pause, and a request to s.
func clientFor(t *testing.T, s *httptest.Server) (*Client, Request) {
	c := New(nil)
	c.Pause, c.Transport.TLSClientConfig = time.Microsecond, s.Client().Transport.(*http.Transport).TLSClientConfig
	u, err := url.Parse(s.URL + secretPath)
	if err != nil {
		t.Fatal(err)
	}
	return c, Request{URL: u, Limit: 10, Timeout: time.Minute}
}

func answer(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, body)
	}
}

func TestFaults(t *testing.T) {
	for name, tc := range map[string]struct {
		handler  http.HandlerFunc
		cause    Cause
		attempts int
	}{
		"outage":          {answer(503, ""), Busy, 5},
		"throttled":       {answer(429, "", "Retry-After", "0"), Busy, 5},
		"for an hour":     {answer(429, "", "Retry-After", "3600"), Busy, 1},
		"until a date":    {answer(503, "", "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), Busy, 1},
		"cut":             {answer(200, "abc", "Content-Length", "9"), Broken, 5},
		"gone":            {answer(410, ""), NotFound, 1},
		"forbidden":       {answer(403, ""), Denied, 1},
		"bad request":     {answer(400, ""), Rejected, 1},
		"declared large":  {answer(200, "", "Content-Length", "11"), TooLarge, 1},
		"turns out large": {answer(200, "12345678901"), TooLarge, 1},
		"to plain http":   {answer(302, "", "Location", "http://127.0.0.1:9/"), BadRedirect, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var seen atomic.Int64
			c, r := clientFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if seen.Add(1) > int64(tc.attempts) {
					_, _ = io.WriteString(w, "1234567890")
					return
				}
				tc.handler(w, r)
			}))
			_, _, err := c.Bytes(t.Context(), r)
			failed, ok := errors.AsType[*Error](err)
			if !ok || failed.Cause != tc.cause || failed.Attempts != tc.attempts ||
				strings.Contains(err.Error(), "secret") {
				t.Fatalf("got %#v", err)
			}

			seen.Store(1) // the fault now ends just in time
			if body, _, err := c.Bytes(t.Context(), r); err != nil || string(body) != "1234567890" {
				t.Errorf("got %q and %v", body, err)
			}
		})
	}
}

func TestFaultsOfTheConnection(t *testing.T) {
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c, r := clientFor(t, s)
	expect := func(c *Client, r Request, want Cause) {
		t.Helper()
		if _, _, err := c.Bytes(t.Context(), r); CauseOf(err) != want || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %#v, want the cause %d", err, want)
		}
	}
	expect(New(nil), r, Untrusted)
	expect(c, Request{URL: r.URL, Timeout: time.Millisecond}, TooSlow)
	c.Stall = time.Millisecond
	expect(c, r, Unreachable)
	c.Stall = time.Minute
	s.Close()
	expect(c, r, Unreachable)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := c.Bytes(cancelled, r); !errors.Is(err, context.Canceled) || CauseOf(err) != None {
		t.Errorf("got %v", err)
	}
}

func TestConsumersErrors(t *testing.T) {
	c, r := clientFor(t, serve(t, answer(200, "body")))
	for want, fault := range map[int]error{
		1: &fs.PathError{Op: "write", Err: errors.New("no space left")},
		2: &Error{Cause: Damaged, Err: errors.New("wrong sum")},
	} {
		calls := 0
		err := c.Get(t.Context(), r, func(io.Reader, *http.Response) error {
			calls++
			return fault
		})
		if calls != want || !strings.Contains(err.Error(), fault.Error()) {
			t.Errorf("%d calls gave %v", calls, err)
		}
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization")+r.Referer())
	}
	elsewhere := serve(t, echo)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		echo(w, r)
	})
	for _, tc := range []struct {
		to, token string
		user      *url.Userinfo
		want      string
	}{
		{s.URL, "t", nil, "Bearer t"},
		{s.URL, "", url.UserPassword("a", "b"), "Basic YTpi"},
		{elsewhere.URL, "t", nil, ""},
		{elsewhere.URL, "", url.UserPassword("a", "b"), ""},
	} {
		c, r := clientFor(t, s)
		r.URL.RawQuery, r.URL.User, r.Token, r.Limit = "to="+tc.to, tc.user, tc.token, 1000
		body, final, err := c.Bytes(t.Context(), r)
		if err != nil || string(body) != tc.want || final.String() != tc.to {
			t.Errorf("%+v: got %q from %s, and %v", tc, body, final, err)
		}
	}
}
