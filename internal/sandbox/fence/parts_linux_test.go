package fence

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// testTunnel returns a tunnel to a proxy with the given environment, and a way through it.
func testTunnel(t *testing.T, env ...string) (*tunnel, *http.Transport) {
	far := listen(t)
	t.Cleanup(serveProxy(far, env))
	tun, err := openTunnel(func() (net.Conn, error) { return net.Dial("tcp", far.Addr().String()) })
	if err != nil {
		t.Fatal(err)
	}
	tun.start(os.Getpid())
	t.Cleanup(tun.shut)
	return tun, &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", User: tun.user, Host: tun.listener.Addr().String()})}
}

func get(via *http.Transport, address string) string {
	response, err := (&http.Client{Transport: via}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.RequestURI+r.Header.Get("Proxy-Authorization"))
})

func TestOnlyKnownReadsLeaveTheTunnelOpen(t *testing.T) {
	server := httptest.NewServer(echo)
	defer server.Close()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	for method, open := range map[string]bool{
		"/tfplugin5.Provider/Configure":           true,
		"/tfplugin6.Provider/PlanResourceChange":  true,
		"/tfplugin6.Provider/ApplyResourceChange": false,
		"/tfplugin5.Provider/InvokeAction":        false,
		"/tfplugin6.Provider/WriteStateBytes":     false,
		"/tfplugin6.Provider/NotInventedYet":      false,
		"/tfplugin7.Provider/ReadResource":        false,
	} {
		tun, via := testTunnel(t)
		if got := get(via, server.URL+"/?a;b"); got != "200 /?a;b" { // and leaves a connection open
			t.Fatalf("before %s: %s", method, got)
		}
		provider, front := listen(t), listen(t)
		go func() {
			_ = (&http.Server{Protocols: &h2c, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(w, get(via, server.URL))
			})}).Serve(provider)
		}()
		go func() { _ = newRelay("tcp", provider.Addr().String(), func() {}, tun.shut).Serve(front) }()
		got := get(&http.Transport{Protocols: &h2c}, "http://"+front.Addr().String()+method)
		if (got == "200 200 /") != open || Caused(got) == open {
			t.Errorf("during %s the provider got: %s", method, got)
		}
	}
}

func TestTunnelNeedsItsPassword(t *testing.T) {
	server := httptest.NewServer(echo)
	defer server.Close()
	tun, _ := testTunnel(t)
	other, _ := testTunnel(t)
	for _, user := range []*url.Userinfo{nil, other.user} {
		via := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", User: user, Host: tun.listener.Addr().String()})}
		if got := get(via, server.URL); got != "407 " {
			t.Errorf("as %v: %s", user, got)
		}
	}
}

func TestTLSPassesThroughTheUsersProxy(t *testing.T) {
	server := httptest.NewTLSServer(echo)
	defer server.Close()
	var asked atomic.Value
	usersProxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != traffic.BasicAuth(url.UserPassword("me", "secret")) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		asked.Store(r.Host)
		far, _ := net.Dial("tcp", server.Listener.Addr().String())
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		traffic.Splice(near, far)
	}))
	defer usersProxy.Close()
	for password, want := range map[string]string{"secret": "200 /", "wrong": "answered 403 Forbidden"} {
		_, via := testTunnel(t, fmt.Sprintf("HTTPS_PROXY=http://me:%s@%s", password, usersProxy.Listener.Addr()))
		via.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		via.TLSClientConfig.ServerName = "127.0.0.1"
		if got := get(via, "https://api.invalid/"); !strings.HasSuffix(got, want) || strings.Contains(got, password) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if asked.Load() != "api.invalid:443" {
		t.Errorf("the proxy was asked for %v", asked.Load())
	}
}

func TestNoProxyIsHonoured(t *testing.T) {
	upstream := traffic.UsersRoute([]string{"https_proxy=proxy.invalid:1", "no_proxy=.inner.invalid"}).Proxy
	for host, want := range map[string]string{"api.invalid:443": "http://proxy.invalid:1", "api.inner.invalid:443": "<nil>"} {
		if via, err := upstream(&url.URL{Scheme: "https", Host: host}); err != nil || fmt.Sprint(via) != want {
			t.Errorf("%s goes through %v (%v), want %s", host, via, err, want)
		}
	}
}

func TestCheckNoticesAnOpenFence(t *testing.T) {
	err := check(t.Context(), t.TempDir(), func(f *Fence, cmd *exec.Cmd) (func(), error) {
		cmd.Env = append(cmd.Env, controlVar+"="+f.Control)
		return func() {}, cmd.Start()
	})
	for _, want := range []string{"a file", "a TCP port", "a UDP port", "a Unix socket"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s is missing from: %v", want, err)
		}
	}
}

func TestAdviceNamesTheSwitch(t *testing.T) {
	got := advice(fstest.MapFS{
		"kernel/apparmor_restrict_unprivileged_userns": {Data: []byte("1\n")},
		"kernel/unprivileged_userns_clone":             {Data: []byte("1\n")},
	})
	if !strings.Contains(got, "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0") || strings.Count(got, "sysctl") != 1 {
		t.Error(got)
	}
	if !strings.Contains(got, "on the host") || strings.Contains(got, "docker run") {
		t.Errorf("a container is offered as a way around the switch: %s", got)
	}
	if got := advice(fstest.MapFS{}); !strings.Contains(got, containerCommand("linux")) {
		t.Error(got)
	}
}
