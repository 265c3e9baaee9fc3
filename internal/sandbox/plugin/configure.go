package plugin

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"sync"
)

// A configuration lets a provider process be configured once. An apply configures it again after its
// plan, and gets the first answer if nothing has changed. Any other configuration is refused.
type configuration struct {
	forward   http.Handler
	onAnother func()

	mu      sync.Mutex
	request []byte
	answer  *recorder
}

func (c *configuration) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answer == nil && err == nil {
		r.Body = io.NopCloser(bytes.NewReader(request))
		c.request = request
		c.answer = record(c.forward, r)
	}
	if err != nil || !bytes.Equal(settingsIn(request), settingsIn(c.request)) {
		c.onAnother()
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	c.answer.replay(w)
}

// settingsIn returns the provider block's values in a framed request. The rest
// says what Terraform can do, and differs between a plan and an apply.
func settingsIn(frame []byte) []byte {
	const config = 2
	if len(frame) < frameHeader || frame[0] != 0 {
		return frame
	}
	return valueOf(frame[frameHeader:], config)
}

// A recorder holds a provider's answer.
type recorder struct {
	header http.Header
	status int
	body   bytes.Buffer
	// sent is the header as it was before the body. What came later are the trailers.
	sent http.Header
}

func record(provider http.Handler, r *http.Request) *recorder {
	answer := &recorder{header: http.Header{}, status: http.StatusOK}
	provider.ServeHTTP(answer, r)
	return answer
}

func (r *recorder) Header() http.Header         { return r.header }
func (r *recorder) Write(p []byte) (int, error) { return r.body.Write(p) }
func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.sent = r.header.Clone()
}

func (r *recorder) replay(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.sent)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body.Bytes())
	maps.Copy(w.Header(), r.header.Clone())
}
