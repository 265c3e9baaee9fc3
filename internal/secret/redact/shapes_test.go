package redact

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// Credentials are put together here so that no scanner takes this file for a leak.
var (
	filler     = strings.Repeat("aB3dE6gH9", 8)
	keyBegin   = "-----BEGIN RSA " + "PRIVATE KEY-----"
	keyEnd     = "-----END RSA " + "PRIVATE KEY-----"
	privateKey = keyBegin + "\n" + filler[:64] + "\n" + filler[1:65] + "\nZm9v\n" + keyEnd
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestShapesAreMaskedUnasked(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	cases := map[string]string{
		privateKey:                      keyBegin + "#" + keyEnd,
		fmt.Sprintf("%q", privateKey):   `"` + keyBegin + "#" + keyEnd + `"`,
		inBase64(privateKey):            "#",
		privateKey[:120] + "... (cut)":  keyBegin + "#... (cut)",
		"http://me:pa/ss@host/x":        "http://me:#@host/x",
		`"postgres://me:p@ss@db:5432"`:  `"postgres://me:#@db:5432"`,
		"a://b:pw-1@c,d://e:pw-2@f":     "a://b:#@c,d://e:#@f",
		url.QueryEscape("x://a:pass@h"): "x%3A%2F%2Fa%3A#%40h",

		"https://h/b?sv=2024&sig=aB3%2BdE6gH9%3D&sp=r":   "https://h/b?sv=2024&sig=#&sp=r",
		`https://h/b?a=1\u0026X-Amz-Signature=0f1e2d3c4`: `https://h/b?a=1\u0026X-Amz-Signature=#`,
		"https://hooks.slack.com/services/T0/" + filler:  "https://hooks.slack.com/services/#",
		"Authorization: Bearer some-token":               "Authorization: Bearer #",
		"map[Authorization:[SSWS 00aB-3]]":               "map[Authorization:[SSWS #]]",
		"sent Bearer aB3dE6gH9.":                         "sent Bearer #.",
		"sent Basic " + inBase64("me:hunter2"):           "sent Basic #",
	}
	for _, token := range []string{
		"eyJ" + filler[:17] + ".eyJ" + filler[:30] + "." + filler[:43], "AKIA" + strings.ToUpper(filler[:16]),
		"AIza" + filler[:35], "ya29." + filler, "ghp_" + filler[:36], "github_pat_" + filler, "glpat-" + filler[:20],
		"hvs." + filler[:24], filler[:14] + ".atlasv1." + filler, "dop_v1_" + strings.Repeat("0a", 32),
		"xoxb-" + filler[:30], "sk_live_" + filler[:24],
	} {
		cases["bad token "+token+", sorry"] = "bad token #, sorry"
	}
	for _, ordinary := range []string{
		"a key starts with " + keyBegin + " and ends with " + keyEnd,
		certificate + filler + "\n-----END CERTIFICATE-----",
		"https://host:8443/users/ann@example.com ssh://git@host/x https://host:443?to=a@b",
		"postgres://me:${var.password}@db https://me:xxxxx@host",
		"Bearer authentication failed, Basic authentication too. Authorization: Bearer required",
		"token=expired ?page_token=aB3dE6gH9 invalid token: malformed",
		"github.com/hashicorp/terraform-plugin-sdk/v2@v2.34.0/helper/schema/resource.go:806 +0x1d4",
		"sha256:" + strings.Repeat("0a", 32) + " ASIA_PACIFIC_SOUTHEAST_REGION",
	} {
		cases[ordinary] = ordinary
	}
	m := New()
	for text, want := range cases {
		if got := strings.ReplaceAll(m.Mask(text), marker, "#"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// Each text has its secret between « and ».
func TestOnlyTheSecretOfAURLIsMasked(t *testing.T) {
	const id = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
	hex32 := strings.ReplaceAll(id, "-", "")
	m := New()
	for _, marked := range []string{
		"postgres://app:«1234/x9Qz»@db.example.test/app", "https://me:«1234/x»@host", "amqp://me:«80?ab»@host:5672",
		"https://me:«443#ab»@host", "mysql://me:«12,ab»@host", "https://ann.lee:«8080/Ab/cd»@example.com/x",
		"https://me:«99999/users/ann»@example.com", "redis://:«6379/ab»@host", "a://me:«p@ss/wo#rd?»@host/x",
		"a://me:«p/ss@word»@host", "postgres://me@server:«hunter2»@host/db", "a://me:«1234»@host",
		"https://me:«pw»@host/users/ann@example.com", `{"url":"a://me:«pw»@host:80","to":"ann@example.com"}`,
		"https://host:8443/path?email=a@b.c", "https://registry:5000/img@sha256:" + hex32,
		"postgres://db:5432/app?sslmode=require&user=me@server", "mongodb://a:27017,b:27017/db?user=me@server",
		`{"url":"http://host:8080/x","to":"a@b"}`, "http://proxy:3000/example.com/mod@v1.2.3/x.go",
		"https://[::1]:8443/a@b", "ssh://git@host:22/group/repo.git", "abfss://" + hex32 + "@account.example.com/x",

		"POST hooks.slack.com/services/«T01/B02/abcdefghijklmnopqrstuvwx».",
		"https://hooks.slack.com/triggers/«T01/123/" + hex32 + "»",
		`"https://discordapp.com/api/webhooks/«123/` + filler + `»"`,
		"https://acme.webhook.office.com/webhookb2/«" + id + "@" + id + "/IncomingWebhook/" + hex32 + "/" + id + "»",
		"https://p.logic.azure.com:443/workflows/" + hex32 + "/triggers/manual/paths/invoke?sv=1.0&sig=«" + filler + "»",
		"https://chat.googleapis.com/v1/spaces/AAAA/messages?key=«" + filler + "»&token=«" + filler + "%3D»",
		"https://api.telegram.org/bot«123456789:AA" + filler[:33] + "/sendMessage»?chat_id=1",
		"bot 123456789:«AA" + filler[:33] + "»", "https://events.eu.pagerduty.com/integration/«" + hex32 + "/enqueue»",
		"https://api.opsgenie.com/v1/json/cloudwatch?apiKey=«" + id + "»", "Authorization: GenieKey «" + id + "»",
		"https://hooks.zapier.com/hooks/catch/«123456/abcdef/»", "https://«" + hex32 + "»@o1.ingest.sentry.io/42",
		"https://f.azurewebsites.net/api/run?code=«" + filler + "»", "http://chat:8065/hooks/«" + filler[:26] + "»",
		"https://hook.eu1.make.com/«" + hex32 + "»", "https://flows.example.com/webhook/«" + id + "»",
		"https://api.github.com/repos/acme/app/hooks/123456789", "https://example.com/commit/" + hex32,
		"https://example.com/webhooks/production-alerts-2024", "/home/ci/.git/hooks/" + hex32,
		"example.com/webhook/lib@v0.0.0-20240101000000-0f1e2d3c4b5a/hook.go:12", "https://h/x?code=NotFoundError",

		"Server=db;Password=«x9!Qz-71»;User=me", `sent {"client_secret":"«aB3\"dE6gH9»"}.`, "(AccountKey=«" + filler + "==»)",
		"password = var.db_password", `password = "${var.x}"`, "password = (sensitive value)", "password=required.",
		`{"password":"must have 8 characters","NextToken":"aB3dE6gH9"}`, "tags.«ghp_" + filler[:36] + "»",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := regexp.MustCompile(`«[^»]*»`).ReplaceAllLiteralString(marked, marker)
		if got := m.Mask(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEncodedSecretsAreMasked(t *testing.T) {
	zipped := func(text string) string {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		_, _ = io.WriteString(w, strings.Repeat("#cloud-config\n", 20)+text)
		_ = w.Close()
		return out.String()
	}
	m := New()
	m.Add("hunter2")
	for content, want := range map[string]bool{"login hunter2": true, "ghp_" + filler[:36]: true, "nothing": false} {
		for _, text := range []string{
			inBase64(content), hex.EncodeToString([]byte(content)), inBase64(zipped(content)),
			inBase64(zipped("content: " + inBase64(content))),
		} {
			if got := m.Mask(text) == marker; got != want {
				t.Errorf("%s as %s: masked is %v", content, text, got)
			}
		}
	}
}

func TestPartsOfASecretAreMasked(t *testing.T) {
	for _, secret := range []string{
		"Bearer hunter2",
		"Basic " + inBase64("admin:hunter2"),
		"admin:hunter2",
		inBase64("hunter2\n"),
		`{"user":"admin","password":"hunter2"}`,
		`{"user":"admin","password":"hun\u0074er2"}`,
		inBase64(`{"auths":{"registry":{"auth":"` + inBase64("admin:hunter2") + `"}}}`),
		"user: admin\r\npassword: hunter2\r\n",
		"USER=admin\nexport DB_PASS='hunter2'\n",
		"Server=db;User Id=admin;Password=hunter2;",
		"mysql://admin:hunter%32@db/x",
		"mysql://admin:hunter2/and/more@db/x",
	} {
		m := New()
		m.Add(secret)
		if got := m.Mask("admin gave hunter2"); got != "admin gave "+marker {
			t.Errorf("%s gave %s", secret, got)
		}
	}
}
