package fence

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

const dialTimeout = 30 * time.Second

// quiet keeps the servers' complaints out of stderr, which is Terraform's.
var quiet = log.New(io.Discard, "", 0)

// serveProxy runs the far end of the tunnels, outside the fence: an HTTP proxy
// that decrypts nothing and goes through the proxies that env names.
func serveProxy(listener net.Listener, env []string) (stop func()) {
	upstream := usersProxies(env)
	plain := &httputil.ReverseProxy{
		// Signed requests must arrive with their query as it was written.
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: &http.Transport{
			Proxy:              func(r *http.Request) (*url.URL, error) { return upstream(r.URL) },
			DialContext:        (&net.Dialer{Timeout: dialTimeout}).DialContext,
			DisableCompression: true,
			DisableKeepAlives:  true,
		},
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { badGateway(w, err) },
	}
	server := &http.Server{ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			plain.ServeHTTP(w, r)
			return
		}
		via, err := upstream(&url.URL{Scheme: "https", Host: r.Host})
		if err != nil {
			badGateway(w, err)
			return
		}
		connect(w, r, via)
	})}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}

// usersProxies picks the proxy for a URL as a Go program started with env would.
func usersProxies(env []string) func(*url.URL) (*url.URL, error) {
	vars := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	get := func(name string) string { return cmp.Or(vars[name], vars[strings.ToLower(name)]) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return config.ProxyFunc()
}

func badGateway(w http.ResponseWriter, err error) {
	http.Error(w, "tfbisect's tunnel: "+err.Error(), http.StatusBadGateway)
}

func connect(w http.ResponseWriter, r *http.Request, via *url.URL) {
	ctx, cancel := context.WithTimeout(r.Context(), dialTimeout)
	defer cancel()
	far, dialErr := dialVia(ctx, via, r.Host)
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		if dialErr == nil {
			_ = far.Close()
		}
		return
	}
	if dialErr != nil {
		// Clients show only the status line of a refused CONNECT.
		reason := strings.Join(strings.Fields(dialErr.Error()), " ")
		_, _ = fmt.Fprintf(near, "HTTP/1.1 502 proxyconnect: %s\r\nContent-Length: 0\r\n\r\n", reason)
		_ = near.Close()
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	splice(readAhead{near, buffered}, far)
}

// dialVia connects to address through the user's proxy, or directly if via is nil.
func dialVia(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	var dialer proxy.ContextDialer = &net.Dialer{}
	if via == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	port := "80"
	switch via.Scheme {
	case "https":
		dialer, port = &tls.Dialer{}, "443"
	case "socks5", "socks5h":
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if via.User != nil {
		request.Header.Set("Proxy-Authorization", basicAuth(via.User))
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
	return readAhead{conn, reader}, nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// readAhead is a connection whose first bytes have already been buffered.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (c readAhead) Read(p []byte) (int, error) { return c.reader.Read(p) }

// splice copies both ways until either side ends, and closes both.
func splice(a, b net.Conn) {
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_, _ = a.Close(), b.Close()
	}
	go pump(a, b)
	pump(b, a)
}
