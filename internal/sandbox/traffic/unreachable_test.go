package traffic

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
)

var (
	errUnknownHost = &net.OpError{
		Op: "dial", Net: "tcp", Err: &net.DNSError{Name: "api.test", Err: "no such host", IsNotFound: true},
	}
	errBusyResolver = &net.OpError{
		Op: "dial", Net: "tcp", Err: &net.DNSError{Name: "api.test", Err: "server misbehaving", IsTemporary: true},
	}
	errClosedPort = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
)

func TestTellingFor(t *testing.T) {
	for _, c := range []struct {
		provider string
		failure  error
		want     telling
	}{
		{"aws", errUnknownHost, byAttempt},
		{"awscc", errClosedPort, byAttempt},
		{"aws", errBusyResolver, inWords}, // it retries any other error
		{"google", errBusyResolver, byReset},
		{"google-beta", errUnknownHost, inWords},
		{"azurerm", errUnknownHost, inWords},
		{"", errClosedPort, inWords},
	} {
		if got := tellingFor(c.provider, c.failure); got != c.want {
			t.Errorf("%s, %v: got %d, want %d", c.provider, c.failure, got, c.want)
		}
	}
}

func TestIsLastAttempt(t *testing.T) {
	for _, c := range []struct {
		failure error
		header  string
		want    bool
	}{
		{errUnknownHost, "attempt=1; max=25", true},
		{errUnknownHost, "", true},
		{errClosedPort, "attempt=1; max=25", false},
		{errClosedPort, "attempt=8; max=25; ttl=20240101T000000Z", false},
		{errClosedPort, "attempt=9; max=25", true},
		{errClosedPort, "attempt=2; max=2", true},
		{errClosedPort, "attempt=2", false},
		{errClosedPort, "", false},
	} {
		if got := isLastAttempt(c.failure, http.Header{"Amz-Sdk-Request": {c.header}}); got != c.want {
			t.Errorf("%v, %q: got %v", c.failure, c.header, got)
		}
	}
}

// unreachable returns a function that sends a request through a watcher whose connections all fail.
// That returns the reply or the error, as text.
func unreachable(t *testing.T, provider, proxyScheme string, failure error) (try func(url, agent, attempt string) string) {
	var kept, missed list
	t.Cleanup(func() { kept.want(t, "kept") })
	w := newWatcher(t, nil, &kept, &missed)
	w.Provider = provider
	w.Route.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, failure }
	proxy, _ := listen(t, w.Serve)
	client := newClient(&url.URL{Scheme: proxyScheme, Host: proxy.Host}, trusting(w.Authority, x509.NewCertPool()))
	return func(url, agent, attempt string) string {
		request := must(http.NewRequest(http.MethodPost, url, strings.NewReader("{}")))
		request.Header = http.Header{"User-Agent": {agent}, "Amz-Sdk-Request": {attempt}}
		reply, err := client.Do(request)
		if err != nil {
			return "error: " + err.Error()
		}
		defer func() { _ = reply.Body.Close() }()
		return reply.Status + " " + string(must(io.ReadAll(reply.Body)))
	}
}

func TestAFailedConnectionIsRetriedAsItWouldHaveBeen(t *testing.T) {
	const second, first = "APN/1.0 aws-sdk-go-v2/1.41.0", "APN/1.0 aws-sdk-go/1.55.0"
	want := func(got, start, part string) {
		t.Helper()
		if !strings.HasPrefix(got, start) || !strings.Contains(got, part) {
			t.Errorf("got %s, want %s with %q", got, start, part)
		}
	}
	for proxyScheme, address := range map[string]string{"http": "https://api.test", "socks5": "http://api.test"} {
		try := unreachable(t, "aws", proxyScheme, errUnknownHost)
		want(try(address, second, "attempt=1; max=25"), "418", "dial tcp: lookup api.test: no such host")

		try = unreachable(t, "aws", proxyScheme, errClosedPort)
		want(try(address, second, "attempt=8; max=25"), "error", "")
		want(try(address, second, "attempt=9; max=25"), "418", syscall.ECONNREFUSED.Error())
	}

	try := unreachable(t, "aws", "http", errUnknownHost)
	want(try("https://api.test", first, ""), "error", "")
	want(try("https://api.test", first, ""), "error", "no such host")

	try = unreachable(t, "google", "http", errBusyResolver)
	want(try("https://api.test", "", ""), "error", "read tcp")

	try = unreachable(t, "azurerm", "http", errUnknownHost)
	want(try("https://api.test", second, ""), "error", "no such host")
}
