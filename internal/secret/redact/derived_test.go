package redact

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"hash"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDigestsAreMasked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[g-m]{1,40}\d{0,3}\n?`).Draw(t, "secret")
		m := New()
		m.Add(secret)
		for _, h := range []hash.Hash{md5.New(), sha1.New(), sha256.New(), sha512.New()} {
			h.Write([]byte(secret))
			sum := h.Sum(nil)
			text := fmt.Sprintf("%x %X %x %s %s", sum, sum, sum[:12],
				base64.StdEncoding.EncodeToString(sum), base64.RawURLEncoding.EncodeToString(sum))
			if got := strings.ReplaceAll(m.Mask(text), marker, "#"); got != "# # # # #" {
				t.Fatalf("%s became %s", text, got)
			}
			h.Write([]byte("more"))
			if other := fmt.Sprintf("%x", h.Sum(nil)); m.Mask(other) != other {
				t.Fatalf("%s was masked", other)
			}
		}
	})
}

// Each text has «» around what is to be hidden.
func TestCasesPartsAndShortSecrets(t *testing.T) {
	for secret, texts := range map[string][]string{
		"Correct-Horse-9-Battery-Staple": {
			"«correct-horse-9-battery-staple» «CORRECT-HORSE-9-BATTERY-STAPLE»",
			"«Correct-Hors»... ...«Battery-Staple» («orse-9-Batte»)", "a Battery-Sta",
		},
		"Admin":                {"«admin» «ADMIN» aDmin"},
		"größere-überraschung": {"«ßere-überras» ßere-überra"},
		"postgres://app:Zx81kQp0Lm3vT6wYb@db.example.com/orders": {"«81kQp0Lm3vT6w» at db.example.com/orders"},
		`{"type":"service_account","key":"Zx81kQp0Lm3vT6wYb"}`:   {`«81kQp0Lm3vT6w» of "type":"service_account"`},
		"arn:aws:iam::123456789012:role/deploy":                  {"arn:aws:iam::aws:policy/ReadOnly"},
		"731": {
			"«731»", "«731»: refused", `pin «731» is "«731»", pin=«731», pin:«731», [«731»] GET /pins/«731».`,
			"1731 7310 x731 1.731.0 731.2 1.2.731 i-731 731-a 10:731 731/8 a.b[731] main.tf:731",
			"  on main.tf line 731, in x:\n 731:   pin = «731»\n│  731: }", "Plan: 731 to add", "731 added",
			"goroutine 731 [running]:\nmain.f(0x731)\n\t/src/main.go:731 +0x731",
			"panic: runtime error: index out of range [731] with length 731", "the script exited with 731",
		},
		"on":   {"mode «on», once", "  on main.tf line 3:"},
		"ä!b":  {"(«ä!b») ä!bc"},
		"1":    {`got "«1»", pin=«1», pin: «1»`, "attempt 1 of 3", "Plan: 1 to add", "version = 1.2"},
		"}":    {"a = }"},
		"true": {"a = true"},
	} {
		m := New()
		m.Add(secret)
		for _, marked := range texts {
			text := strings.NewReplacer("«", "", "»", "").Replace(marked)
			if got, want := m.Mask(text), hiddenPart.ReplaceAllString(marked, marker); got != want {
				t.Errorf("with %s:\ngot  %s\nwant %s", secret, got, want)
			}
		}
	}
}

var hiddenPart = regexp.MustCompile(`«.*?»`)
