package traffic

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
)

// These tests send nothing, except to a stand-in on loopback.

func TestWhereAMetadataServersClientsAreSent(t *testing.T) {
	const google = "GCE_METADATA_HOST=here:1"
	const azure = "ARM_MSI_ENDPOINT=http://here:1/metadata/identity/oauth2/token"
	for _, test := range []struct {
		env  map[string]string
		want []string
	}{
		{nil, []string{google, azure}},
		{map[string]string{"ARM_MSI_ENDPOINT": "http://a.test/t"}, []string{google, "ARM_MSI_ENDPOINT=http://here:1/t"}},
		{map[string]string{"MSI_ENDPOINT": "http://localhost:5/t"}, []string{google, azure, "MSI_ENDPOINT=http://here:1/t"}},
		{map[string]string{"ARM_MSI_ENDPOINT": "https://a.test/t"}, []string{google}},
	} {
		var got []string
		for _, server := range MetadataServers(func(name string) string { return test.env[name] }) {
			got = append(got, server.MovedTo("here:1"))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%v: got %q, want %q", test.env, got, test.want)
		}
	}
}

func TestWhatIsALoginAtAMetadataServer(t *testing.T) {
	env := map[string]string{"GCE_METADATA_HOST": "g.test", "ARM_MSI_ENDPOINT": "http://a.test/identity/token"}
	servers := MetadataServers(func(name string) string { return env[name] })
	const google = "http://g.test/computeMetadata/v1/"
	const token = "instance/service-accounts/default/token"
	for line, want := range map[string]bool{
		"GET " + google + token + "?scopes=a":                     true,
		"GET " + google + "project/project-id":                    true,
		"GET " + google + "universe/universe-domain":              true,
		"GET " + google + "instance/attributes/startup-script":    false,
		"GET " + google + "instance/service-accounts/../token":    false,
		"GET " + google + "?recursive=true":                       false,
		"GET " + google + token + "?_method=PUT":                  false,
		"POST " + google + token:                                  false,
		"GET http://a.test/computeMetadata/v1/project/project-id": false,
		"GET http://a.test/identity/token?resource=r":             true,
		"POST http://a.test/identity/token":                       true,
		"DELETE http://a.test/identity/token":                     false,
		"GET http://a.test/metadata/instance":                     false,
		"GET http://b.test/identity/token":                        false,
	} {
		logsIn := func(m MetadataServer) bool { return m.isLogin(request(line, "", form)) }
		if got := slices.ContainsFunc(servers, logsIn); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func TestAnAssumedMetadataServerMustAnswerAsGoogles(t *testing.T) {
	for name, c := range map[string]struct {
		flavor                  string
		assumed, closed, absent bool
	}{
		"Google's":           {flavor: "Google", assumed: true},
		"another cloud's":    {assumed: true, absent: true},
		"none":               {assumed: true, closed: true, absent: true},
		"named by the user":  {},
		"named, and is down": {closed: true},
	} {
		standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Metadata-Flavor", c.flavor)
		}))
		if c.closed {
			standIn.Close()
		}
		server := MetadataServer{address: url.URL{Scheme: "http", Host: standIn.Listener.Addr().String()}, assumed: c.assumed}
		if got := server.IsAbsent(UsersRoute(nil)); got != c.absent {
			t.Errorf("%s: absent is %t", name, got)
		}
		standIn.Close()
	}
}
