package traffic

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// A telling is how a provider learns that a connection could not be made. A proxy can only refuse in words,
// but the clouds' clients retry by the type of an error, so some have to be told in a way that they treat alike.
type telling int

const (
	inWords   telling = iota // the proxy refuses, with the error's text
	byReset                  // the client tries again
	byAttempt                // each request is read, to see whether the client would have tried again
)

// tellingFor goes by the retry rules of aws-sdk-go-v2, aws-sdk-go-base and Google's provider.
func tellingFor(provider string, failure error) telling {
	lookup, isLookup := errors.AsType[*net.DNSError](failure)
	switch {
	case IsAWS(provider) && (isUnknownHost(failure) || errors.Is(failure, syscall.ECONNREFUSED)):
		return byAttempt
	case (provider == "google" || provider == "google-beta") && isLookup && lookup.IsTemporary:
		return byReset
	}
	return inWords
}

// IsAWS reports whether a type of provider is built on AWS's SDK.
func IsAWS(provider string) bool { return provider == "aws" || provider == "awscc" }

func isUnknownHost(failure error) bool {
	lookup, ok := errors.AsType[*net.DNSError](failure)
	return ok && lookup.IsNotFound
}

// isLastAttempt reports whether AWS's SDK would give up after this failure of a request.
// It never retries an unknown host, and the providers end the retries of a refused connection early.
func isLastAttempt(failure error, header http.Header) bool {
	const mostWithoutNetwork = 9
	var attempt, most int
	found, _ := fmt.Sscanf(header.Get("Amz-Sdk-Request"), "attempt=%d; max=%d", &attempt, &most)
	return isUnknownHost(failure) || attempt >= mostWithoutNetwork || found == 2 && attempt >= most
}

// tellingAt is tellingFor, unless the client of that address has turned out to go by an error's words.
func (w *Watcher) tellingAt(address string, failure error) telling {
	if _, found := w.goesByWords.Load(address); found {
		return inWords
	}
	return tellingFor(w.Provider, failure)
}

// A proxyReply is how a proxy's protocol answers the request for a connection.
type proxyReply struct {
	accept func() bool
	refuse func()
}

// tell lets a client know that its connection failed.
func (w *Watcher) tell(client net.Conn, from *bufio.Reader, address string, failure error, reply proxyReply) {
	switch w.tellingAt(address, failure) {
	case inWords:
		reply.refuse()
	case byReset:
		w.Missed(address, failure.Error())
		reset(client)
	case byAttempt:
		if reply.accept() {
			w.failAttempt(client, from, address, failure)
		}
	}
}

// failAttempt hangs up on a request that would have been tried again, and else gives it an error that no client
// retries. Neither is kept, as no server sent it.
func (w *Watcher) failAttempt(client net.Conn, from *bufio.Reader, address string, failure error) {
	handler := http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.UserAgent(), "aws-sdk-go-v2/"):
			w.goesByWords.Store(address, true) // as the first SDK does
		case isLastAttempt(failure, r.Header):
			reply.Header().Set("Connection", "close")
			if r.Method == http.MethodHead {
				reply.Header().Set("X-Amz-Request-Id", failure.Error()) // all that is shown of a reply without a body
			}
			writeError(reply, peek(r), "ServerNotReached", failure.Error())
			return
		}
		panic(http.ErrAbortHandler)
	})
	switch first, err := from.Peek(1); {
	case err != nil:
	case first[0] != handshakeRecord:
		serveHTTP(client, handler)
	case w.Authority != nil:
		host, _, _ := net.SplitHostPort(address)
		w.Authority.serveDecrypted(client, host, address, handler)
	default:
		w.goesByWords.Store(address, true)
	}
}
