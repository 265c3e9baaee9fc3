package traffic

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/proxy"

	"github.com/tfbisect/tfbisect/internal/util/environ"
)

const (
	dialTimeout = 30 * time.Second
	// connectPatience is how long Go's clients wait for a proxy's answer to CONNECT.
	connectPatience = time.Minute
)

// A Route is the way to servers.
type Route struct {
	// Proxy picks the proxy for a URL, or nil for none.
	Proxy func(*url.URL) (*url.URL, error)
	// Dial connects to that proxy, or else to the server.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// UsersRoute goes where a Go program started with env would.
func UsersRoute(env []string) Route {
	variables := environ.Split(env)
	proxy := environ.ProxyOf(func(name string) string { return variables[name] })
	return Route{Proxy: proxy, Dial: (&net.Dialer{Timeout: dialTimeout}).DialContext}
}

// WithoutProxies returns env without the variables that choose a proxy.
func WithoutProxies(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, strings.ToLower(name))
	})
}

// ProxyEnv returns the variables that point a program at a proxy.
func ProxyEnv(proxy *url.URL) []string {
	address := proxy.String()
	return []string{
		"HTTP_PROXY=" + address, "HTTPS_PROXY=" + address, "http_proxy=" + address, "https_proxy=" + address,
	}
}

// AsPlainHTTP returns the route that sends everything the way that plain HTTP goes.
func (r Route) AsPlainHTTP() Route {
	proxyFor := r.Proxy
	r.Proxy = func(target *url.URL) (*url.URL, error) { return proxyFor(&url.URL{Scheme: "http", Host: target.Host}) }
	return r
}

// openFor is Open for a client that waits. If the server is silent, so is this until the client gives up:
// clients retry after their own timeout, and not after a proxy's word of one.
func (r Route) openFor(client net.Conn, from *bufio.Reader, address string) (net.Conn, error) {
	server, err := r.Open(context.Background(), address)
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		_ = client.SetReadDeadline(time.Now().Add(connectPatience))
		_, _ = from.Peek(1)
	}
	return server, err
}

// Open returns a connection that carries bytes to the server at address.
func (r Route) Open(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	via, err := r.Proxy(&url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return r.Dial(ctx, "tcp", address)
	case via.Scheme == "socks5" || via.Scheme == "socks5h":
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := r.Dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), usualPort(via.Scheme))))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	return connectThrough(ctx, conn, via, address)
}

// connectThrough asks the proxy at the other end of conn for a tunnel.
func connectThrough(ctx context.Context, conn net.Conn, via *url.URL, address string) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if via.User != nil {
		request.Header.Set("Proxy-Authorization", BasicAuth(via.User))
	}
	_ = request.Write(conn) // a failure shows when the answer is read
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", via.Host, response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return ReadAhead{conn, reader}, nil
}

// BasicAuth is the value of an authorization header for user.
func BasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// transport sends each request once, on a connection of its own, with nothing added.
func (r Route) transport() *http.Transport {
	return &http.Transport{
		Proxy:              func(request *http.Request) (*url.URL, error) { return r.Proxy(request.URL) },
		DialContext:        r.Dial,
		DisableCompression: true,
		DisableKeepAlives:  true,
	}
}
