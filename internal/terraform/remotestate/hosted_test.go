package remotestate

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

func TestHosted(t *testing.T) {
	storage, _ := readsOnly(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another host")
		}
		_, _ = fmt.Fprint(w, stateOf(r.URL.Path))
	})
	storage.StartTLS()
	api, _ := readsOnly(t, func(w http.ResponseWriter, r *http.Request) {
		body := map[string]string{
			"/.well-known/terraform.json":                  `{"tfe.v2":"/api/v2/"}`,
			"/api/v2/organizations/org/workspaces/app-a":   `{"data":{"id":"ws-1"}}`,
			"/api/v2/organizations/org/workspaces/new":     `{"data":{"id":"ws-2"}}`,
			"/api/v2/organizations/org/workspaces/private": `{"data":{"id":"ws-3","attributes":{"resource-count":4}}}`,
			"/api/v2/workspaces/ws-1/current-state-version": `{"data":{"id":"sv-1","attributes":{"hosted-state-download-url":"` +
				storage.URL + `/signed"}}}`,
		}[r.URL.Path]
		switch {
		case strings.HasPrefix(r.URL.Path, "/api") && r.Header.Get("Authorization") != "Bearer good":
			w.WriteHeader(http.StatusUnauthorized)
		case body == "":
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, body)
	})
	api.StartTLS()
	newClient = func(env environ.Overlay) *httpclient.Client {
		client := httpclient.New(env)
		client.Transport = api.Client().Transport.(*http.Transport)
		return client
	}
	t.Cleanup(func() { newClient = httpclient.New })
	host := strings.TrimPrefix(api.URL, "https://")
	t.Setenv("TF_CLOUD_HOSTNAME", host)
	t.Setenv("TF_CLOUD_ORGANIZATION", "org")
	named := directory(t, "cloud {\nworkspaces { name = \"app-a\" }\n}")
	tagged := directory(t, "cloud {\nworkspaces { tags = [\"a\"] }\n}")
	remote := directory(t, `backend "remote" { hostname = "`+host+`" }`, "more.hcl", "organization = \"org\"\nworkspaces { prefix = \"app-\" }")

	expect(t, "there is no token", named, "")
	t.Setenv("TEST_TOKEN", "bad")
	expect(t, "refused the token", named, "")
	expect(t, `"/signed"`, remote, "a", "more.hcl", "token=good")
	t.Setenv("TEST_TOKEN", "good")
	expect(t, `"/signed"`, named, "")
	expect(t, `"/signed"`, tagged, "app-a")
	expect(t, "state:  error: <nil>", tagged, "new")
	expect(t, "may not download", tagged, "private")
	expect(t, `has no workspace "gone"`, tagged, "gone")
	expect(t, "none is selected", tagged, "")
	expect(t, "no organization", remote, "a")
}
