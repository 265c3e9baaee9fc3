package plugin

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// serve starts a gRPC-like server on loopback, and returns its address.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := NewServer(handler)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

// callThroughRelay starts a provider and a relay, and returns a function that makes one call.
func callThroughRelay(t *testing.T, provider http.HandlerFunc) func() *http.Response {
	t.Helper()
	relay := serve(t, Forward("tcp", serve(t, provider), nil).ServeHTTP)
	client := &http.Client{Transport: &http.Transport{Protocols: onlyHTTP2()}}
	return func() *http.Response {
		answer, err := client.Post("http://"+relay+"/Call", "application/grpc", nil)
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
}

func TestOnlyAnAnswerWithMoreToComeIsFlushed(t *testing.T) {
	for status, wantFlushed := range map[string]bool{"": true, "0": false, "12": false} {
		recorder := httptest.NewRecorder()
		w := &answerWriter{ResponseWriter: recorder}
		if status != "" {
			w.Header().Set("Grpc-Status", status)
		}
		w.WriteHeader(http.StatusOK)
		if err := http.NewResponseController(w).Flush(); err != nil || recorder.Flushed != wantFlushed {
			t.Errorf("status %q: flushed %t, %v", status, recorder.Flushed, err)
		}
	}
}

func TestTrailersOnlyAnswerStaysOneFrame(t *testing.T) {
	call := callThroughRelay(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Length"] = nil // gRPC sends none
		w.Header().Set("Grpc-Status", "12")
	})
	for i := range 3000 {
		answer := call()
		_ = answer.Body.Close()
		// The length is known only if the headers ended the stream.
		if answer.ContentLength != 0 || answer.Header.Get("Grpc-Status") != "12" {
			t.Fatalf("answer %d has length %d and headers %v", i, answer.ContentLength, answer.Header)
		}
	}
}

func TestStreamIsPassedOnAsItComes(t *testing.T) {
	received := make(chan struct{})
	answer := callThroughRelay(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "first\n")
		_ = http.NewResponseController(w).Flush()
		<-received
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	})()
	defer func() { _ = answer.Body.Close() }()
	first, _ := bufio.NewReader(answer.Body).ReadString('\n')
	close(received)
	_, err := io.Copy(io.Discard, answer.Body)
	if first != "first\n" || err != nil || answer.Trailer.Get("Grpc-Status") != "0" {
		t.Errorf("got %q, %v and trailers %v", first, err, answer.Trailer)
	}
}
