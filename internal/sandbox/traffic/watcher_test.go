package traffic

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// A login is told by its body, so a call with only a part of that could keep what the login issued.
func TestARequestThatIsAnsweredEarlyIsKeptWholeOrNotAtAll(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.WriteString(w, "issued")
	}))
	defer server.Close()
	outcome := make(chan string, 1)
	w := &Watcher{
		Route: UsersRoute(nil), Dir: t.TempDir(),
		Missed: func(string, string) { outcome <- "left out" },
		Keep: func(e *Exchange) {
			body, _ := e.RequestBody.Bytes()
			outcome <- string(body)
		},
	}
	const body = "Action=AssumeRole"
	request := httptest.NewRequest(http.MethodPost, server.URL, iotest.OneByteReader(strings.NewReader(body)))
	request.RequestURI, request.ContentLength = "", int64(len(body))
	reply, err := watchedTransport{w}.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, reply.Body)
	_ = reply.Body.Close()
	if got := <-outcome; got != body {
		t.Errorf("kept %q of a plain request", got)
	}

	client, inside := net.Pipe()
	outside, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = outside.Close() }()
	go w.watch(inside, outside, url.URL{Scheme: "https", Host: "api.test"})
	_, _ = fmt.Fprintf(client, "POST / HTTP/1.1\r\nHost: api.test\r\nContent-Length: %d\r\n\r\nAct", len(body))
	_ = client.SetReadDeadline(time.Now().Add(time.Minute))
	for seen, buffer := "", make([]byte, 1024); !strings.HasSuffix(seen, "issued"); {
		n, err := client.Read(buffer)
		if seen += string(buffer[:n]); err != nil {
			t.Fatal(err)
		}
	}
	_ = client.Close()
	if got := <-outcome; got != "left out" {
		t.Errorf("kept %q of a request that was cut short", got)
	}
}
