package record

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// servers are those of one differential test. They write down each request whole.
type servers struct {
	// addresses replaces the words PLAIN, SECURE, ONLY_H2, ALSO_H2, CLOSED, SOCKS and USERS_PROXY.
	addresses *strings.Replacer

	mu       sync.Mutex
	requests []string
}

func (s *servers) note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, line)
}

func (s *servers) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := slices.Sorted(slices.Values(s.requests))
	s.requests = nil
	return taken
}

func (s *servers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.URL.IsAbs() {
		r.Header.Del("Connection") // it is between a client and its proxy
	}
	s.note(fmt.Sprintf("%s %s %s host=%s %v %q", r.Proto, r.Method, r.RequestURI, r.Host, r.Header, body))
	_, _ = io.WriteString(w, "hello")
}

func newServers(t *testing.T) *servers {
	s := &servers{}
	address := func(server *httptest.Server) string {
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	onlyH2 := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
		s.ServeHTTP(w, r)
	}))
	onlyH2.EnableHTTP2 = true
	onlyH2.TLS = &tls.Config{NextProtos: []string{"h2"}}
	onlyH2.StartTLS()
	alsoH2 := httptest.NewUnstartedServer(s)
	alsoH2.EnableHTTP2 = true
	alsoH2.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	alsoH2.StartTLS()
	plain := address(httptest.NewServer(s))

	// The user's own SOCKS tunnel leads every name to the plain server.
	socks := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = socks.Close() })
	go traffic.Serve(socks, func(conn net.Conn) {
		route := traffic.UsersRoute(nil)
		dial := route.Dial
		route.Dial = func(ctx context.Context, network, target string) (net.Conn, error) {
			s.note("tunnel to " + target)
			return dial(ctx, network, plain)
		}
		(&traffic.Watcher{Route: route}).Serve(conn)
	})
	s.addresses = strings.NewReplacer(
		"PLAIN", plain, "SECURE", address(httptest.NewTLSServer(s)), "ONLY_H2", address(onlyH2),
		"ALSO_H2", address(alsoH2),
		"CLOSED", "127.0.0.1:1", "SOCKS", socks.Addr().String(), "USERS_PROXY", address(httptest.NewServer(s)),
	)
	return s
}

// An effect is all that an apply does.
type effect struct {
	ExitCode int
	State    string
	Requests []string
	Errors   []string
	Written  string // by a provisioner, to the file "written"
}

var errorLine = regexp.MustCompile(`(?m)^Error: .*`)

var generatedID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// apply runs from an empty state, and returns the output too.
func (u *user) apply(s *servers, recorded bool) (effect, string) {
	u.startFrom(nil)
	written := filepath.Join(u.dir, "written")
	_ = os.Remove(written)
	args := []string{"apply", "-auto-approve", "-no-color"}
	var cmd *exec.Cmd
	var output string
	if recorded {
		started := u.start("", args...)
		_ = started.Wait()
		cmd = started.Cmd
		output = started.output()
	} else {
		cmd = exec.Command(u.cli, args...)
		cmd.Dir = u.dir
		cmd.Env = u.env
		text, _ := cmd.CombinedOutput()
		output = string(text)
	}
	text, _ := os.ReadFile(written)
	return effect{
		ExitCode: cmd.ProcessState.ExitCode(),
		State:    generatedID.ReplaceAllString(string(u.stored()), "ID"),
		Requests: append(s.take(), u.sent()...),
		Errors:   errorLine.FindAllString(output, -1),
		Written:  string(text),
	}, output
}

func provisioner(command string) string {
	return fmt.Sprintf(`
		resource "sample_queue" "q" {
		  name = "q"
		  provisioner "local-exec" { command = %q }
		}`, command)
}

// asAPIClient keeps a probe from looking at the certificate.
const asAPIClient = "\napi = true"

func probe(arguments string) string { return `data "sample_probe" "p" {` + "\n" + arguments + "\n}" }

func TestAnApplyIsTheSameWithAndWithoutRecord(t *testing.T) {
	const showProcess = `env | grep -v ^RECORD_TEST | sort >written
		grep -E '^(TracerPid|SigIgn|SigBlk)' /proc/self/status >>written`
	for name, c := range map[string]struct {
		resources string
		env       []string
		unnamed   bool   // the provider is not named with --provider
		wrapper   string // a script that stands for terraform
		exitCode  int
		reworded  bool   // its error names the proxy
		recorded  string // a call that the recording must hold
	}{
		"a provider that stores a server's certificate": {
			resources: probe(`url = "https://SECURE/"`), unnamed: true,
		},
		"a data source with its own authority": {
			resources: probe(`url = "https://SECURE/"` + "\n" + `roots = file("../ca.pem")`), unnamed: true,
		},
		"a Host header of its own": {
			resources: probe(`url = "http://PLAIN/a"` + "\n" + `host = "other.example.test"`), unnamed: true,
			recorded: "GET /a",
		},
		"a provider's refused connection": {
			resources: probe(`url = "http://CLOSED/"`), unnamed: true, exitCode: 1, reworded: true,
		},
		"a provider's refused HTTPS connection": {
			resources: probe(`url = "https://CLOSED/"`), exitCode: 1,
		},
		"a server with only HTTP/2": {
			resources: probe(`url = "https://ONLY_H2/only"` + asAPIClient), recorded: "GET /only",
		},
		"a server and a provider with both protocols": {
			resources: probe(`url = "https://ALSO_H2/both?a=%2F"` + asAPIClient), recorded: "GET /both",
		},
		"a server without HTTP/2": {
			resources: probe(`url = "https://SECURE/old"` + asAPIClient), recorded: "GET /old",
		},
		"an API client": {
			resources: `resource "sample_request" "r" {
				method  = "PUT"
				url     = "https://SECURE/a%2Fb?z=1&a=2"
				body    = "text"
				headers = { X-Forwarded-For = "me", Connection = "keep-alive", Te = "trailers" }
			}`,
			recorded: "PUT /a/b",
		},
		"a provider behind the user's HTTP proxy": {
			resources: probe(`url = "http://api.example.test/a"`), unnamed: true,
			env: []string{"HTTP_PROXY=http://me:secret@USERS_PROXY"}, recorded: "GET /a",
		},
		"a provider behind the user's SOCKS proxy": {
			resources: probe(`url = "http://api.example.test/a"`), unnamed: true,
			env: []string{"HTTP_PROXY=socks5://SOCKS"}, recorded: "GET /a",
		},
		"a provider's own child": {
			resources: `resource "sample_escape" "e" {
				way    = "child"
				target = "http://PLAIN/child"
			}`,
			recorded: "GET /whoami",
		},
		"a provisioner's environment and signals": {
			resources: provisioner(showProcess),
			env:       []string{"ALL_PROXY=socks5h://SOCKS", "no_proxy=example.test"}, recorded: "POST /queues/q",
		},
		"a provisioner's refused connection": {
			resources: provisioner("curl -sS -o written http://CLOSED/token"), exitCode: 1,
		},
		"a provisioner behind ALL_PROXY": {
			resources: provisioner("curl -fsS -o written -X POST http://db.example.test/migrate"),
			env:       []string{"ALL_PROXY=socks5h://SOCKS"},
		},
		"a provisioner that chooses an address": {
			resources: provisioner("curl -fsS -o written --connect-to new.example.test:80:PLAIN http://new.example.test/"),
		},
		"a wrapper script": {
			resources: provisioner("echo $ADDED $HTTP_PROXY >written"),
			wrapper:   `ADDED=$(echo one) "$CLI" "$@"`, recorded: "POST /queues/q",
		},
		"a wrapper that sets a proxy": {
			resources: probe(`url = "http://api.example.test/a"`),
			wrapper:   `HTTP_PROXY=http://USERS_PROXY exec "$CLI" "$@"`,
		},
		"proxy variables that disagree": {
			resources: probe(`url = "http://api.example.test/a"`),
			env:       []string{"HTTP_PROXY=http://USERS_PROXY", "http_proxy=http://CLOSED"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(c.resources, "curl") {
				testbed.Need(t, "curl", "apt-get install curl")
			}
			s := newServers(t)
			u := newUser(t, s.addresses.Replace(c.resources))
			if strings.Contains(c.resources, "sample_probe") { // its provider block would send a login by HTTP_PROXY
				u.write("provider.tf", "")
			}
			for _, entry := range c.env {
				u.env = append(u.env, s.addresses.Replace(entry))
			}
			if c.unnamed {
				u.named = ""
			}
			if c.wrapper != "" {
				u.wrap(s.addresses.Replace(c.wrapper))
			}

			without, output := u.apply(s, false)
			if without.ExitCode != c.exitCode {
				t.Fatalf("without record, exit %d:\n%s", without.ExitCode, output)
			}
			with, output := u.apply(s, true)
			if c.reworded {
				with.Errors = without.Errors
			}
			if diff := cmp.Diff(without, with); diff != "" {
				t.Fatalf("without and with record:\n%s\n%s", diff, output)
			}
			if c.recorded == "" {
				return
			}
			_, calls, _ := u.recorded()
			isCall := func(prefix string) func(string) bool {
				return func(call string) bool { return strings.HasPrefix(call, prefix) }
			}
			if !slices.ContainsFunc(calls, isCall(c.recorded)) || slices.ContainsFunc(calls, isCall("GET /child")) {
				t.Errorf("recorded %q:\n%s", calls, output)
			}
		})
	}
}

// wrap puts a shell script in Terraform's place, which finds that in $CLI.
func (u *user) wrap(script string) {
	u.env = append(u.env, "CLI="+u.cli)
	u.cli = filepath.Join(u.t.TempDir(), "terraform")
	// A file that this process has open for writing may be held by a fork of it, and could then not be executed.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, u.cli)
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	if err := write.Run(); err != nil {
		u.t.Fatal(err)
	}
}
