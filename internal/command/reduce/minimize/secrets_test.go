package minimize

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var gitHubToken = "ghp_s3cret" + strings.Repeat("aB3dE6", 5)

func stateWith(value string) string {
	return stateOf(strings.Replace(stored("", "bad", ""), `"big"`, `"note":"`+value+`","big"`, 1))
}

func TestSecretsThatTheFailureDoesNotNeedAreReplaced(t *testing.T) {
	in := setUp(t, t.TempDir(), files{
		"main.tf": `resource "cloud_thing" "bad" {
  url    = "postgres://me:1234/s3cret@db/${path.module}"
  known  = "s3cret\"$${known}"
  pin    = 987654
  keyed  = { ` + gitHubToken + ` = 1 }
  file   = "app.env"
  word   = "badge"
  script = <<-END
    post https://hooks.slack.com/services/T0/B0/s3cretabcdef
    -----BEGIN PRIVATE KEY-----
    s3cret` + strings.Repeat("A", 58) + `
    -----END PRIVATE KEY-----
  END
}`,
		"more.tf.json":      `{"resource": {"cloud_thing": {"json": {"auth": "` + gitHubToken + `"}}}}`,
		"app.env":           "USER=me\r\nDB_PASSWORD=s3cret-file\r\n",
		"terraform.tfstate": stateWith(gitHubToken),
	}, needs(`url = "postgres://me:`, "@db/", "known =", "pin =", "keyed = { ", "= 1 }", `"app.env"`, "USER=me", "badge",
		"script =", `"json"`, "id-bad", `"cloud_thing" "bad"`))
	in.Masker.Add(`s3cret"${known}`, "987654", "badg", "cloud_thing", "managed", "attributes")
	e, f := reduced(t, in)
	expect(t, f, []string{
		`"mode": "managed"`, `"type": "cloud_thing"`, `"attributes"`, "USER=me DB_PASSWORD=tfbisect-placeholder-1",
		"@db/${path.module}", "post https://hooks.slack.com/services/tfbisect-placeholder-", "pin = 10000",
	}, []string{"s3cret", "987654"})
	if count := strings.Count(f.all(), "tfbisect-placeholder-5"); count != 3 {
		t.Errorf("the token has one placeholder in %d of its 3 places: %s", count, f.all())
	}
	if diff := cmp.Diff([]string{
		"terraform.tfstate: state, with the attributes of the resources that are left",
		"app.env: copied, with placeholders for its secrets",
	}, append(e.Review, e.PutBack...)); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsThatRunsNeedAreNotWrittenEither(t *testing.T) {
	guarded := []string{"s3cret-provider", "s3cret-kube"}
	in := setUp(t, t.TempDir(), files{
		"main.tf": `provider "cloud" {
  url    = "https://me:s3cret-provider@api"
  config = "kube.yaml"
}
resource "cloud_thing" "bad" { spare = "s3cret-spare" }`,
		"kube.yaml":         "token: s3cret-kube\n",
		"terraform.tfstate": stateWith("s3cret-needed"),
	}, func(f files) bool {
		if f.has(`"bad" {`) {
			expect(t, f, guarded, nil)
		}
		return f.has(`"bad" {`, "spare =", "s3cret-needed")
	})
	in.Masker.Add("s3cret-needed", "s3cret-spare")
	e, f := reduced(t, in)
	expect(t, f, nil, []string{"s3cret"})
	if diff := cmp.Diff([]string{
		"kube.yaml: tfbisect-placeholder-1", "main.tf: tfbisect-placeholder-2", "terraform.tfstate: tfbisect-placeholder-4",
	}, e.PutBack); diff != "" {
		t.Error(diff)
	}
	whole, err := read(e.Whole)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, whole, append(guarded, "s3cret-needed"), []string{"s3cret-spare"})
}

func TestAReductionThatIsCutShortWritesNoSecret(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := setUp(t, t.TempDir(), files{"main.tf": `resource "cloud_thing" "bad" { x = "` + gitHubToken + `" }`},
		func(files) bool { cancel(); return true })
	e, f := reducedUntil(ctx, t, in)
	if !e.Cut || len(e.PutBack) != 1 {
		t.Errorf("got %+v", e)
	}
	expect(t, f, []string{"tfbisect-placeholder-1"}, []string{"s3cret"})
}
