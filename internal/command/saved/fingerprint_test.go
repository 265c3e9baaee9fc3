package saved

import (
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

func fingerprintOf(t *testing.T, f Asked) string {
	t.Helper()
	got, err := Fingerprint(f, "digest", "Terraform 1.11.4", []subject.Subject{
		{Product: trial.Product{Provider: tfaddr.MustParseProviderSource("acme/a")}, Pinned: version.Must(version.NewVersion("1.2.3"))},
		{Product: trial.Product{Provider: tfaddr.MustParseProviderSource("acme/b")}, Override: "/dev/b"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// The values are what commit 2dccb49 computes. If one changes, users' saved runs refuse to resume.
func TestFingerprintIsFrozen(t *testing.T) {
	for want, f := range map[string]Asked{
		"718e0f945db44fa724519a9e20c193b6a247fae8aeacf7988e48072d8cd4c864": {},
		"a3218c6761781b1397e94dd042e2644e1b58f989caa872b9809a9304e1b52f30": {
			Provider: "a", Bad: "1", Good: "2", Versions: "< 3", Core: true, Prerelease: true,
			Match: "m", FailOn: "change", Script: "s",
			Like:  "2024-05-01T10:00:00Z │ \x1b[31mError:\x1b[0m no\r\n```\r\n    /src/a.go:1\r\n",
			Apply: true, Destroy: true, AllowWrites: true, NoRefresh: true, Reset: "r", State: "st", Workspace: "w",
			Vars: []workspace.Var{{Assignment: "a=b"}, {File: "f"}}, Targets: []string{"t"}, BackendConfig: []string{"b"},
			Mirror: "mi", ReleasesURL: "u", ReleasesKey: "k", Terraform: "tf", Repeat: 3,
		},
	} {
		if got := fingerprintOf(t, f); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if fingerprintOf(t, Asked{AllowReplace: true}) == fingerprintOf(t, Asked{}) {
		t.Error("a new flag must count once it is set")
	}
}
