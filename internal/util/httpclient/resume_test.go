package httpclient

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// resume gets the rest of a body of which it has the beginning, and returns the whole.
func resume(t *testing.T, have string, limit int64, handler http.HandlerFunc) (body string, ranges []string, _ error) {
	var mu sync.Mutex
	c, r := clientFor(t, serve(t, func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		ranges = append(ranges, req.Header.Get("Range"))
		mu.Unlock()
		handler(w, req)
	}))
	got := bytes.NewBufferString(have)
	r.Limit, r.ResumeAt = limit, func() int64 { return int64(got.Len()) }
	err := c.Get(t.Context(), r, func(body io.Reader, resp *http.Response) error {
		if resp.StatusCode == http.StatusOK {
			got.Reset()
		}
		_, err := got.ReadFrom(body)
		return err
	})
	return got.String(), ranges, err
}

func serving(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
	}
}

func TestResume(t *testing.T) {
	toRanges := func(reply http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				reply(w, r)
			} else {
				answer(200, "abcdef")(w, r)
			}
		}
	}
	once, twice := []string{"bytes=3-"}, []string{"bytes=3-", ""}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		ranges  []string
	}{
		"honoured":        {serving("abcdef"), once},
		"ignored":         {answer(200, "abcdef"), once},
		"not satisfiable": {toRanges(answer(416, "")), twice},
		"not implemented": {toRanges(answer(501, "")), twice},
		"another start":   {toRanges(answer(206, "cdef", "Content-Range", "bytes 2-5/6")), twice},
		"not to the end":  {toRanges(answer(206, "de", "Content-Range", "bytes 3-4/6")), twice},
	} {
		if body, ranges, err := resume(t, "abc", 10, c.handler); body != "abcdef" || !slices.Equal(ranges, c.ranges) {
			t.Errorf("%s: got %q and %v, after asking for %q", name, body, err, ranges)
		}
	}
	if _, _, err := resume(t, "abc", 5, serving("abcdef")); CauseOf(err) != TooLarge {
		t.Errorf("the limit must cover both parts: got %v", err)
	}
	if _, ranges, err := resume(t, "abc", 10, answer(404, "")); CauseOf(err) != NotFound || len(ranges) != 1 {
		t.Errorf("got %v after asking for %q", err, ranges)
	}
}

// cutting drops the connection after its first bytes.
type cutting struct {
	http.ResponseWriter
	left int
}

func (c *cutting) Write(p []byte) (int, error) {
	if c.left <= 0 {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	c.left -= len(p)
	return c.ResponseWriter.Write(p)
}

func TestAttemptsThatGetFurtherAreNotCounted(t *testing.T) {
	const parts = maxAttempts + 2
	whole := strings.Repeat("x", parts*worthwhileGain)
	cutAfter := func(bytes int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { serving(whole)(&cutting{w, bytes}, r) }
	}
	if body, ranges, err := resume(t, "", 1e9, cutAfter(worthwhileGain)); body != whole || len(ranges) != parts {
		t.Errorf("got %d bytes and %v in %d requests", len(body), err, len(ranges))
	}
	if _, ranges, err := resume(t, "", 1e9, cutAfter(1)); CauseOf(err) != Broken || len(ranges) != maxAttempts {
		t.Errorf("a trickle gave %v after %d requests", err, len(ranges))
	}
}
