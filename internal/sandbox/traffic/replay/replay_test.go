package replay

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parse reads "METHOD PATH BODY", or "AWS FORM" with an optional key after "AWS".
func parse(text string) traffic.Request {
	method, rest, _ := strings.Cut(text, " ")
	r := traffic.Request{Method: method, Header: http.Header{}}
	path, body, _ := strings.Cut(rest, " ")
	if key, ok := strings.CutPrefix(method, "AWS"); ok {
		r.Method, path, body = "POST", "/", "Action="+rest
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=K"+key+"/20260101/eu-west-1/ec2/aws4_request")
	}
	r.URL, r.Body = must(url.Parse("https://api.test"+path)), []byte(body)
	return r
}

// load makes a tape of lines like "REQUEST -> STATUS BODY".
func load(t *testing.T, lines ...string) *Tape {
	var archive bytes.Buffer
	w := har.NewWriter(&archive)
	for i, line := range slices.Backward(lines) { // an archive is not in the order in which its calls began
		request, reply, _ := strings.Cut(line, " -> ")
		status, body, _ := strings.Cut(reply, " ")
		began := time.Unix(int64(i), 0)
		_ = w.Add(
			har.Call{
				Began:   began,
				Ended:   began,
				Request: parse(request),
				Status:  must(strconv.Atoi(status)),
				Body:    []byte(body),
			},
		)
	}
	_ = w.Close()
	tape := must(Load(&archive, t.TempDir()))
	t.Cleanup(func() { _ = tape.Close() })
	return tape
}

func TestMatching(t *testing.T) {
	life := []string{"GET /q/a -> 404 none", "PUT /q/a {} -> 201 made", "GET /q/a -> 200 busy", "GET /q/a -> 200 ready",
		"DELETE /q/a -> 200 deleted", "GET /q/a -> 404 gone"}
	roles := []string{"AWS GetRole&RoleName=a -> 404 no-a", "AWS GetRole&RoleName=b -> 404 no-b",
		"AWS CreateRole&RoleName=a&Path=p -> 200 made-a", "AWS CreateRole&RoleName=b&Path=p -> 200 made-b",
		"AWS GetRole&RoleName=a -> 200 a", "AWS GetRole&RoleName=b -> 200 b"}
	routes := []string{`AWS CreateTable&VpcId=v -> 200 {"id":"t"}`, "AWS DescribeTables&TableId.1=t -> 200 empty",
		"AWS CreateRoute&TableId=t -> 200 ok", "AWS DescribeTables&TableId.1=t -> 200 routed",
		`AWS AssociateTable&TableId=t&SubnetId=s -> 200 {"id":"link"}`, "AWS DescribeTables&Filter.1=link -> 200 linked"}
	address := []string{"AWS DescribeIps&IpId.1=i -> 200 free", `AWS AssociateIp&IpId=i&HostId=h -> 200 {"id":"link"}`,
		"AWS DescribeIps&IpId.1=i -> 200 taken"}
	for name, test := range map[string]struct{ recorded, played []string }{
		"an association comes sooner":           {routes, slices.Concat(routes[:1], routes[4:], routes[1:4])},
		"an association is read only later":     {routes, []string{routes[0], "AWS DescribeTables&Filter.1=link -> miss"}},
		"an association has no read of its own": {address, address[1:]},
		"as recorded":                           {life, life},
		"more reads than recorded": {life, []string{"GET /q/a -> 404 none", "GET /q/a -> 404 none", "GET /q/a -> 404 none",
			"GET /q/a -> 404 none", "GET /q/a -> 404 none", "PUT /q/a {} -> 201 made", "GET /q/a -> 200 busy",
			"GET /q/a -> 200 ready", "GET /q/a -> 200 ready"}},
		"fewer reads than recorded":      {life, []string{"PUT /q/a {} -> 201 made", "DELETE /q/a -> 200 deleted", "GET /q/a -> 404 gone"}},
		"no reply from before the write": {life[1:], []string{"GET /q/a -> miss", "PUT /q/a {} -> 201 made", "GET /q/a -> 200 busy"}},
		"no reply from after the write":  {life[:2], []string{"PUT /q/a {} -> 201 made", "GET /q/a -> miss"}},
		"a read between two writes": {
			[]string{"PUT /q/a 1 -> 201 made", "PATCH /q/a 2 -> 200 tagged", "GET /q/a -> 200 there"},
			[]string{"PUT /q/a 1 -> 201 made", "GET /q/a -> 200 there"}},
		"resources in another order": {roles, []string{roles[1], roles[3], roles[5], roles[0], roles[0], roles[2], roles[4]}},
		"a write with another body":  {roles, []string{"AWS CreateRole&RoleName=b&Path=new&More=1 -> 200 made-b"}},
		"a write of another thing":   {roles, []string{"AWS CreateRole&RoleName=c&Path=p -> miss", roles[2]}},
		"an error needs the same body": {
			[]string{`PUT /q/a {"size":0} -> 400 bad`},
			[]string{`PUT /q/a {"size":1} -> miss`, `PUT /q/a {"size":0} -> 400 bad`, `PUT /q/a {"size":0} -> 400 bad`}},
		"a write that was retried": {
			[]string{"POST /q 1 -> 409 busy", "POST /q 1 -> 200 made"}, []string{"POST /q 1 -> 409 busy", "POST /q 1 -> 200 made"}},
		"a read needs the same body": {roles, []string{"AWS GetRole&RoleName=a&More=1 -> miss"}},
		"method, path and query count": {life, []string{"HEAD /q/a -> miss", "GET /q/b -> miss", "GET /q/a?v=2 -> miss",
			"PUT /q/a?v=2 {} -> miss"}},
		"what varies by itself does not": {
			[]string{"GET /a?x=1&y=2&sig=p -> 200 query",
				`PUT /b {"a":[1,2],"clientToken":"1","at":"2026-01-01T00:00:00Z"} -> 400 json`,
				"AWS DescribeTags&Filter.1.Name=a&Filter.2.Name=b&ClientToken=1 -> 200 form",
				"GET /terraform-20260101000000000000000001 -> 200 generated", "PUT /c <a><b>1</b><c>2</c></a> -> 400 xml"},
			[]string{"GET /a/?y=2&sig=q&x=1 -> 200 query",
				`PUT /b {"at":"2027-01-01T00:00:00Z", "clientToken":"2", "a":[2,1]} -> 400 json`,
				"AWS DescribeTags&ClientToken=2&Filter.1.Name=b&Filter.2.Name=a -> 200 form",
				"GET /terraform-2027020200000000000000000a -> 200 generated", "PUT /c <a><c>2</c> <b>1</b></a> -> 400 xml"}},
		"a list follows the writes": {
			[]string{"AWS DescribeVpcs&Id=v -> 200 plain", "AWS CreateTags&Resource=v -> 200 ok", "AWS DescribeVpcs&Id=v -> 200 tagged"},
			[]string{"AWS DescribeVpcs&Id=v -> 200 plain", "AWS DescribeVpcs&Id=v -> 200 plain",
				"AWS CreateTags&Resource=v -> 200 ok", "AWS DescribeVpcs&Id=v -> 200 tagged"}},
		"a waiter outlasts a write that never comes": {
			[]string{"GET /v -> 200 busy", "PUT /v/child -> 200 ok", "GET /v -> 200 ready"},
			append(slices.Repeat([]string{"GET /v -> 200 busy"}, 1+patience), "GET /v -> 200 ready")},
		"a long wait is cut short": {
			append(slices.Repeat([]string{"GET /v -> 200 busy"}, 50), "GET /v -> 200 ready"),
			append(slices.Repeat([]string{"GET /v -> 200 busy"}, 1+patience), "GET /v -> 200 ready")},
		"two roles ask the same": {
			[]string{"AWS1 GetCallerIdentity -> 200 one", "AWS2 GetCallerIdentity -> 200 two"},
			[]string{"AWS2 GetCallerIdentity -> 200 two", "AWS1 GetCallerIdentity -> 200 one", "AWS1 GetCallerIdentity -> 200 one"}},
		"a login is repeated": {
			[]string{"POST /oauth2/token a -> 200 token"}, []string{"POST /oauth2/token b -> 200 token", "POST /oauth2/token c -> 200 token"}},
	} {
		tape := load(t, test.recorded...)
		session := tape.Play()
		for i, line := range test.played {
			request, want, _ := strings.Cut(line, " -> ")
			got := "miss"
			if c, _, ok := session.take(parse(request)); ok {
				got = fmt.Sprint(c.status, " ", string(must(io.ReadAll(io.NewSectionReader(tape.replies, c.offset+c.headerSize, c.bodySize)))))
			}
			if got != want {
				t.Errorf("%s, step %d: %s got %q, want %q", name, i+1, request, got, want)
			}
		}
	}
}

func TestUse(t *testing.T) {
	tape := load(t, "POST /oauth2/token -> 200 t", "GET /a -> 200 a", "GET /b -> 200 b", "GET /other -> 200 c")
	play := func(requests ...string) Use {
		session := tape.Play()
		for _, request := range requests {
			session.take(parse(request))
		}
		return session.Use()
	}
	failing := play("POST /oauth2/token", "GET /probe", "GET /a", "GET /b")
	use := play("GET /probe", "GET /b", "GET /other", "GET /new", "GET /new", "GET /a", "GET /b")
	misses := use.NewMisses(failing)
	if len(misses) != 1 || misses[0].Request != "GET api.test/new" || misses[0].After != 2 {
		t.Fatalf("the new misses are %+v", misses)
	}
	if use.HadAll(failing, 2) || !use.HadAll(failing, 3) || use.Recorded != 3 || len(use.Replies) != 3 {
		t.Errorf("got %+v against %+v", use, failing)
	}
}

func TestSessionAnswersForAnyServer(t *testing.T) {
	session := load(t, "GET /unused -> 200 no", "GET /a -> 404 recorded").Play()
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go traffic.Serve(listener, session.Serve)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(session.tape.Roots())
	client := &http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()}),
		TLSClientConfig: &tls.Config{RootCAs: roots},
	}}
	defer client.CloseIdleConnections()
	for address, want := range map[string]string{
		"https://api.test/a": "404 recorded", "http://api.test/a": "404 recorded", "https://other.test/a": "418 ",
	} {
		reply := must(client.Get(address)) //nolint:bodyclose // closed below
		if got := fmt.Sprint(reply.StatusCode, " ", string(must(io.ReadAll(reply.Body)))); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
		_ = reply.Body.Close()
	}
	if use := session.Use(); len(use.Misses) != 1 || use.Misses[0].Request != "GET other.test/a" ||
		len(use.Replies) != 1 {
		t.Errorf("got %+v", use)
	}
	if got := session.Use().Entries; !slices.Equal(got, []int{0}) {
		t.Errorf("the entries played are %v", got)
	}
}

func shapeOf(r traffic.Request) shape { return partsOf(r).shape(r) }
