package fence_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A try is a request that a provider sends during a change. Each has a path of its own, unless it needs "/".
type try struct {
	method, path, body string
	headers            map[string]string
}

func (r try) resource(name, base string) string {
	var headers strings.Builder
	for name, value := range r.headers {
		fmt.Fprintf(&headers, "%q = %q\n", name, value)
	}
	return fmt.Sprintf("\nresource \"sample_request\" %q {\nmethod = %q\nurl = %q\nbody = %q\nheaders = {\n%s}\n}",
		name, r.method, base+r.path, r.body, &headers)
}

// tryAll applies the requests behind a gate, over TLS and without, and then unconfined to show that each can arrive.
// They go on connections that the provider opened, to authenticate, before its first change.
func tryAll(t *testing.T, policy traffic.Policy, reads, writes []try) {
	secure, plain := startAPI(t, httptest.NewTLSServer), newAPI(t)
	config := fmt.Sprintf("provider \"sample\" {\nauth_url = \"%s/auth\"\nkeep_open = %q\n}", secure.URL, plain.Listener.Addr())
	config += fmt.Sprintf("\nresource \"sample_escape\" \"kept\" {\nway = \"kept\"\ntarget = %q\n}", plain.Listener.Addr())
	config += fmt.Sprintf("\nresource \"sample_escape\" \"child\" {\nway = \"child\"\ntarget = \"%s/child\"\n}", secure.URL)
	var want []string
	for i, r := range slices.Concat(reads, writes) {
		config += r.resource(fmt.Sprint("secure", i), secure.URL) + r.resource(fmt.Sprint("plain", i), plain.URL)
		if i < len(reads) {
			path, _, _ := strings.Cut(r.path, "?")
			want = append(want, r.method+" "+path)
		}
	}
	slices.Sort(want)
	b := newBench(t, "1.0.0", config)
	b.trust(secure)
	b.reads = policy
	b.mustRun("plan", "-out=plan")
	arrived := func(server *api) []string {
		server.mu.Lock()
		defer server.mu.Unlock()
		seen := slices.DeleteFunc(server.seen, func(request string) bool { return request == "GET /auth" })
		server.seen = nil
		return slices.Sorted(slices.Values(seen))
	}

	for _, b.shared = range []bool{false, true} {
		f := newFence(t, b.dir)
		out, _ := b.run(t.Context(), f, "apply", "-state-out=fenced.tfstate", "plan")
		if diff := cmp.Diff(want, arrived(secure)) + cmp.Diff(want, arrived(plain)); diff != "" {
			t.Fatalf("what arrived (-want +got):\n%s\n%s", diff, out)
		}
		failures := strings.Split(out, "Error: ")[1:]
		if len(failures) != 2*len(writes)+2 || f.Refusals().First.IsZero() || f.LastRead().Before(f.FirstChange()) {
			t.Errorf("%d changes failed, the refusals are %v, and the last read was at %v\n%s", len(failures), f.Refusals(), f.LastRead(), out)
		}
		for _, message := range failures {
			if !fence.Caused(message) {
				t.Errorf("not recognised as the fence's doing: %s", message)
			}
		}
		first := writes[0].method + " " + secure.Listener.Addr().String()
		if !slices.ContainsFunc(f.RefusedRequests(), func(request string) bool { return strings.HasPrefix(request, first) }) {
			t.Errorf("%s is not among %q", first, f.RefusedRequests())
		}
	}
	b.mustRun("apply", "plan")
	if all := len(reads) + len(writes) + 1; len(arrived(secure)) != all || len(arrived(plain)) != all {
		t.Error("not every request arrives even without the fence")
	}
}

func TestGatePassesOnlyAWSReads(t *testing.T) {
	const signature = "AWS4-HMAC-SHA256 Credential=K/20260101/eu-west-1/ec2/aws4_request"
	with := func(more ...string) map[string]string {
		headers := map[string]string{"Authorization": signature}
		for i := 0; i < len(more); i += 2 {
			headers[more[i]] = more[i+1]
		}
		return headers
	}
	form := with("Content-Type", "application/x-www-form-urlencoded")
	tryAll(t, traffic.AWSReads, []try{
		{"POST", "/", "Action=DescribeVpcs", form},
		{"GET", "/functions/f", "", with()},
	}, []try{
		{"POST", "/", "Action=CreateVpc", form},
		{"GET", "/?Action=DeleteVpc", "", with()},
		{"POST", "/?Action=DescribeVpcs", "Action=DeleteVpc", form},
		{
			"POST",
			"/",
			"{}",
			with("Content-Type", "application/x-amz-json-1.0", "X-Amz-Target", "DynamoDB.BatchWriteItem"),
		},
		{"POST", "/functions/f/invocations", "Action=GetThing", form},
		{"GET", "/override", "", with("X-HTTP-Method-Override", "DELETE")},
		{"DELETE", "/functions/f", "", with()},
	})
}

func TestGatePassesOnlyFetchesAndLogins(t *testing.T) {
	form := map[string]string{"Content-Type": "application/x-www-form-urlencoded"}
	tryAll(t, traffic.FetchesAndLogins, []try{
		{"GET", "/thing", "", nil},
		{"HEAD", "/thing", "", nil},
		{"POST", "/tenant/oauth2/v2.0/token", "grant_type=client_credentials", form},
	}, []try{
		{"PUT", "/thing", "{}", nil},
		{"PATCH", "/thing", "{}", nil},
		{"POST", "/batch", `{"requests":[{"httpMethod":"DELETE"}]}`, nil},
		{"GET", "/$batch", `{"requests":[{"method":"DELETE"}]}`, nil},
		{"GET", "/override?_method=DELETE", "", nil},
		{"GET", "/override", "", map[string]string{"X-HTTP-Method": "DELETE"}},
		{"GET", "/socket", "", map[string]string{"Connection": "Upgrade", "Upgrade": "websocket"}},
	})
}

// The user's roots do not hold this server's certificate, so the gate has no business standing in for it.
func TestGateVerifiesTheRealServer(t *testing.T) {
	server := startAPI(t, httptest.NewTLSServer)
	b := newBench(t, "1.0.0", try{method: "GET", path: "/read"}.resource("r", server.URL))
	b.reads = traffic.Fetches
	f := newFence(t, b.dir)
	out, err := b.run(t.Context(), f, "apply", "-auto-approve")
	if want := []string{
		"CONNECT " + server.Listener.Addr().String(),
	}; err == nil || server.count("") > 0 ||
		!slices.Equal(f.RefusedRequests(), want) {
		t.Errorf("%d requests arrived, and %q were refused: %v\n%s", server.count(""), f.RefusedRequests(), err, out)
	}
}

func TestSealedShowsOnlyWhatItIsGiven(t *testing.T) {
	given, other, sandbox := t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{given, other} {
		must(t, os.WriteFile(filepath.Join(dir, "file"), []byte("seen"), 0o600))
	}
	alias := filepath.Join(other, "alias")
	must(t, os.Symlink(given, alias))
	f := newFence(t, sandbox)
	f.Sealed, f.Visible = true, []string{alias}
	// The first process starts outside the new root, so a variable must have no effect on it.
	spec := launch.Spec{Path: "/bin/sh", Fence: f, Env: map[string]string{"GODEBUG": "inittrace=1"}}
	out, err := launch.Command(t.Context(), sandbox, spec, "-c", `cat "$0/file"; ls "$1"; ls /sys; echo $GODEBUG`, alias, other).
		CombinedOutput()
	if must(t, f.Err()); err != nil || string(out) != "seenalias\ninittrace=1\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
