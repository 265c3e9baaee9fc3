package redact

import (
	"encoding/base64"
	"fmt"
	"net/url"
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
	} {
		m := New()
		m.Add(secret)
		if got := m.Mask("admin gave hunter2"); got != "admin gave "+marker {
			t.Errorf("%s gave %s", secret, got)
		}
	}
}
