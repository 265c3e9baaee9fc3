package har

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCallsSurviveTheArchive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
		var want, got []Call
		var archive bytes.Buffer
		w := NewWriter(&archive)
		for range rapid.IntRange(0, 3).Draw(t, "calls") {
			began := time.Unix(1e9, 123456789).UTC()
			c := Call{
				Began:  began,
				Ended:  began.Add(time.Second),
				Status: 404,
				Header: http.Header{"A": {"1", "2"}},
				Body:   body.Draw(t, "reply"),
				Request: traffic.Request{
					Method: "PUT",
					URL:    must(url.Parse("https://a.test/a%2Fb?z=1&a")),
					Header: http.Header{},
				},
			}
			if c.Request.Unread = rapid.Bool().Draw(t, "unread"); !c.Request.Unread {
				c.Request.Body = body.Draw(t, "request")
			}
			want = append(want, c)
			_ = w.Add(c)
		}
		if err := w.Close(); err != nil || !json.Valid(archive.Bytes()) {
			t.Fatalf("%v: %s", err, &archive)
		}
		if err := Read(&archive, func(c Call) error { got = append(got, c); return nil }); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil }

func TestReadRefusesBadArchives(t *testing.T) {
	entries := func(text string) io.Reader { return strings.NewReader(`{"log":{"entries":[` + text) }
	for want, archive := range map[string]io.Reader{
		"not an HTTP archive": strings.NewReader(`{"other":1}`),
		"expected {":          strings.NewReader(`[]`),
		"EOF":                 entries(`{"request":`),
		`the URL "/a"`:        entries(`{"request":{"url":"/a"}}]}}`),
		"the status 101":      entries(`{"request":{"url":"http://a"},"response":{"status":101}}]}}`),
		"over the limit":      io.MultiReader(entries(`{"comment":"`), endless{}),
	} {
		if err := Read(archive, func(Call) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// scrubbed sends a request past a watcher to a server that gives the reply, and returns what is kept of that.
func scrubbed(t *testing.T, s *Scrubber, method, target, body string, header http.Header, reply http.HandlerFunc) (Call, error) {
	server := httptest.NewServer(reply)
	defer server.Close()
	var call Call
	var err error
	kept := make(chan struct{})
	watcher := &traffic.Watcher{Route: traffic.UsersRoute(nil), Dir: t.TempDir(), Keep: func(e *traffic.Exchange) {
		call, err = s.Call(e)
		close(kept)
	}}
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go traffic.Serve(listener, watcher.Serve)
	request := must(http.NewRequest(method, server.URL+target, strings.NewReader(body)))
	request.Header = header
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})}
	defer transport.CloseIdleConnections()
	response := must(transport.RoundTrip(request)) //nolint:bodyclose // closed below
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	<-kept
	return call, err
}

func answering(body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		_, _ = io.WriteString(w, body)
	}
}

func TestNoCredentialIsKept(t *testing.T) {
	form := func() http.Header { return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}} }
	sts := form()
	sts.Set("Authorization", "AWS4-HMAC-SHA256 Credential=AKIALEAK0000/20260101/eu-west-1/sts/aws4_request, Signature=LEAK")
	sts.Set("X-Amz-Security-Token", "LEAK")
	jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"oid":"me","upn":"LEAK"}`)) + ".LEAK"
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, `{"access_token":"LEAK-zipped","token_type":"Bearer"}`)
	_ = zipper.Close()

	scrubber := NewScrubber(Secrets{"LEAK/from env": Placeholder})
	for _, test := range []struct {
		name, method, target, body string
		header                     http.Header
		reply                      http.HandlerFunc
		keeps                      []string
	}{
		{"headers and a query", "GET", "/a?sig=LEAK&api-version=1&access_token=LEAK", "",
			http.Header{"Authorization": {"Bearer LEAK"}, "Cookie": {"a=LEAK"}, "X-Homemade": {"LEAK"}},
			answering("whole", "Set-Cookie", "id=LEAK", "X-Subject-Token", "LEAK", "X-Ms-Continuation-Token", "page-2",
				"Location", "https://b.test/c?X-Amz-Signature=LEAK"),
			[]string{"api-version=1", "whole", "page-2", "https://b.test/c"}},
		{"STS", "POST", "/", "Action=AssumeRole&RoleArn=role-1&ExternalId=LEAK&TokenCode=LEAK", sts,
			answering(`<R><Credentials><AccessKeyId>ASIALEAK0000</AccessKeyId><SecretAccessKey>LEAK-key</SecretAccessKey>` +
				`<SessionToken><![CDATA[LEAK]]></SessionToken><Expiration>2026-01-01T00:00:00Z</Expiration></Credentials></R>`),
			[]string{"RoleArn=role-1", "/eu-west-1/sts/", "<AccessKeyId>ASIAPLACEH", never}},
		{"OAuth", "POST", "/t/oauth2/v2.0/token", "grant_type=client_credentials&client_secret=LEAK&client_assertion=LEAK", form(),
			answering(`{"access_token":"` + jwt + `","refresh_token":"LEAK","token_type":"Bearer","expires_on":"1700000000"}`),
			[]string{"grant_type=client_credentials", "Bearer", neverInSeconds,
				base64.RawURLEncoding.EncodeToString([]byte(`{"exp":` + neverInSeconds + `,"oid":"me"}`))}},
		{"a JSON login", "POST", "/v3/auth/tokens", `{"user":{"pw":"LEAK"}}`, http.Header{},
			answering(`{"auth":{"client_token":"LEAK","odd":"LEAK` + strings.Repeat("0", 40) + `"},"url":"https://c.test"}`),
			[]string{"https://c.test"}},
		{"a bare token", "PUT", "/latest/api/token", "", http.Header{}, answering("LEAK-imds"), nil},
		{"a compressed reply", "POST", "/oauth/token", "", http.Header{"Accept-Encoding": {"gzip"}},
			answering(zipped.String(), "Content-Encoding", "gzip"), []string{"Bearer"}},
		{"echoes of earlier ones", "PUT", "/LEAK-key?x=LEAK%2Ffrom+env", `"LEAK\/from env"`, http.Header{},
			answering("AKIALEAK0000 ASIALEAK0000 LEAK-zipped"), []string{PlaceholderKeyID}},
	} {
		call := must(scrubbed(t, scrubber, test.method, test.target, test.body, test.header, test.reply))
		text := string(must(json.Marshal(call.entry()))) + string(call.Body)
		if strings.Contains(text, "LEAK") {
			t.Errorf("%s: a credential is kept: %s", test.name, text)
		}
		for _, want := range test.keeps {
			if !strings.Contains(text, want) {
				t.Errorf("%s: %q is lost: %s", test.name, want, text)
			}
		}
	}
}

func TestATokenFromAzIsNoted(t *testing.T) {
	claims := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	header := http.Header{"Authorization": {"Bearer e30." + claims(`{"tid":"t","upn":"LEAK"}`) + ".LEAK"}}
	scrubber := NewScrubber(nil)
	must(scrubbed(t, scrubber, "GET", "/subscriptions/s/providers", "", header, answering("{}")))
	managed := http.Header{"Metadata": {"true"}}
	must(scrubbed(t, scrubber, "GET", "/metadata/identity/oauth2/token?resource=r", "", managed, answering("{}")))
	token := claims(`{"alg":"none"}`) + "." + claims(`{"exp":`+neverInSeconds+`,"tid":"t"}`) + "." + Placeholder
	if diff := cmp.Diff(&AzureLogin{Tenant: "t", Subscription: "s", Token: token}, scrubber.AzureLogin()); diff != "" {
		t.Error(diff)
	}
	if must(scrubbed(t, scrubber, "POST", "/t/oauth2/token", "", http.Header{}, answering("{}"))); scrubber.AzureLogin() != nil {
		t.Error("a provider that logs in by itself was taken to use az")
	}
}

func TestLongBodies(t *testing.T) {
	upload := strings.Repeat("x", traffic.MaxRequestBody+1)
	call := must(
		scrubbed(t, NewScrubber(nil), "PUT", "/", upload, http.Header{}, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
		}),
	)
	if !call.Request.Unread || len(call.Request.Body) > 0 {
		t.Errorf("%d bytes of a long upload are kept", len(call.Request.Body))
	}
	_, err := scrubbed(
		t,
		NewScrubber(nil),
		"GET",
		"/",
		"",
		http.Header{},
		func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.CopyN(w, endless{}, traffic.MaxReplyBody+1)
		},
	)
	if !errors.Is(err, ErrLongReply) {
		t.Errorf("a long download gave %v", err)
	}
}
