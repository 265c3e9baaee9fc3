package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		facts providerFacts
		want  treatment
		says  string
	}{
		{providerFacts{used: []string{"aws"}}, decrypted, ""},
		{providerFacts{used: []string{"tls"}}, plainOnly, "--provider NAME"},
		{providerFacts{used: []string{"acme"}, named: []string{"acme"}}, decrypted, ""},
		{providerFacts{used: []string{"helm"}, ownRoots: []string{"helm"}}, plainOnly, "Kubernetes cluster"},
		{providerFacts{used: []string{"yandex"}}, plainOnly, "gRPC"},
		{providerFacts{used: []string{"external"}}, leftAlone, ""},
		{providerFacts{used: []string{"vault"}, ownRoots: []string{"vault"}}, plainOnly, "certificate authorities"},
		{providerFacts{used: []string{"a"}, named: []string{"a"}, ownRoots: []string{"a"}}, plainOnly, "authorities"},
		{providerFacts{used: []string{"aws"}, ownProxy: []string{"aws"}}, leftAlone, "a proxy in the provider block"},
	} {
		got, missing := choose(c.facts)
		said := strings.Join(missing, " ")
		if got[c.facts.used[0]] != c.want || !strings.Contains(said, c.says) || (said == "") != (c.says == "") {
			t.Errorf("%+v: got %v and %q", c.facts, got, missing)
		}
	}
}

func TestAProvidersChildGetsTheUsersVariablesBack(t *testing.T) {
	r := recorder{address: "127.0.0.1:1", trust: environment{"SSL_CERT_FILE": "both.pem"}}
	users := []string{"ALL_PROXY=socks5://a", "A=b=c", "SSL_CERT_FILE=mine.pem", "https_proxy=http://b", "NO_PROXY="}
	for treatment, want := range map[treatment][]string{
		plainOnly: {
			"A=b=c", "ALL_PROXY=socks5://a", "HTTP_PROXY=socks5://127.0.0.1:1", "NO_PROXY=", "SSL_CERT_FILE=mine.pem",
			"http_proxy=socks5://127.0.0.1:1", "https_proxy=http://b",
		},
		decrypted: {
			"A=b=c", "ALL_PROXY=socks5://a", "HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=socks5://127.0.0.1:1",
			"NO_PROXY=localhost,127.0.0.1,::1", "SSL_CERT_FILE=both.pem", "http_proxy=socks5://127.0.0.1:1",
			"https_proxy=http://127.0.0.1:1", "no_proxy=localhost,127.0.0.1,::1",
		},
	} {
		set := r.variables(treatment, environmentOf(users))
		providers := withVariables(users, set)
		childs := withoutVariables(append(slices.Clone(providers), "OWN=1"), set, environmentOf(users))
		diff := cmp.Diff(want, sortedSet(providers)) + cmp.Diff(sortedSet(append(users, "OWN=1")), sortedSet(childs))
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestAProviderThatIsLeftOutIsNamedBeforeTheCommandStarts(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "a" { name = "a" }`)
	u.named = ""
	s := u.start("", "plan")
	s.want(t, 0, "recorded 0 calls")
	if first, _, _ := strings.Cut(s.output(), "\n"); !strings.Contains(first, "HTTPS calls of sample are left out") {
		t.Errorf("it began with %q", first)
	}
	u.named = "sampel"
	u.start("", "apply", "-auto-approve").want(t, 99, "its providers are: sample")
	if u.stateHas("sample_queue") {
		t.Error("the apply was run")
	}
}
