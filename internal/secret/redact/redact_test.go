package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestMask(t *testing.T) {
	const odd = `p@ss "wörd"/<1>+&\`
	asJSON, _ := json.Marshal(odd)
	long := strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz", 5)
	for name, c := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"raw":          {[]string{odd}, "a " + odd + " b", "a # b"},
		"Go":           {[]string{odd}, fmt.Sprintf("%q %+q", odd, odd), `"#" "#"`},
		"JSON":         {[]string{odd}, string(asJSON), `"#"`},
		"quoted JSON":  {[]string{odd}, fmt.Sprintf("%q", asJSON), `"\"#\""`},
		"URL":          {[]string{odd}, url.QueryEscape(odd) + " " + url.PathEscape(odd) + " " + url.UserPassword("u", odd).String(), "# # u:#"},
		"base64":       {[]string{odd}, base64.StdEncoding.EncodeToString([]byte(odd)) + " " + base64.RawURLEncoding.EncodeToString([]byte(odd)), "# #"},
		"wrapped":      {[]string{"correct horse  battery"}, "│ got correct\r\n│ horse\n  battery.\n│ Bye", "│ got #.\n│ Bye"},
		"by line":      {[]string{"first line\r\n}\r\nsecond line\r\n"}, "x second line } first line", "x # } #"},
		"JSON field":   {[]string{`{"type":"service_account","key":"0123456789abcdef"}`}, "service_account 0123456789abcdef", "service_account #"},
		"overlapping":  {[]string{"abcdef", "defghi", "bcde"}, "<abcdefghi>", "<#>"},
		"same start":   {[]string{"abcd", "abcdxx", "abcdzz"}, "abcdy abcdzz abcdx", "#y # #x"},
		"long":         {[]string{long}, "<" + long + "> <" + long[:64] + "...", "<#> <#..."},
		"long, wide":   {[]string{"a" + strings.Repeat("é", 99)}, "<a" + strings.Repeat("é", 99) + ">", "<#>"},
		"coloured":     {[]string{"hunter2"}, "hun\x1b[0mter2", "#"},
		"padded":       {[]string{" hunter2\n"}, "(hunter2)", "(#)"},
		"trivial":      {[]string{"", "true", "False", "      "}, "true False      .", "true False      ."},
		"across words": {[]string{"test"}, "state storage", "state storage"},
		"invalid":      {[]string{"ab\xffcd"}, "\xfe ab\xffcd", "\xfe #"},
	} {
		m := New()
		m.Add(c.secrets...)
		if got := strings.ReplaceAll(m.Mask(c.text), marker, "#"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBase64InsideLongerData(t *testing.T) {
	m := New()
	m.Add("s3cr3t-t0ken")
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := m.Mask(base64.StdEncoding.EncodeToString([]byte(user + "s3cr3t-t0ken!")))
		if left := strings.Replace(got, marker, "", 1); len(left) > 9 {
			t.Errorf("behind %q: %s", user, got)
		}
	}
}

func TestAddEnv(t *testing.T) {
	m := New()
	m.AddEnv([]string{
		"API_TOKEN=tok=123", "REGION=eu-west-1", "HOME=/home/zoë/", `USERPROFILE=C:\Users\Bo`, "odd", "=C:=C:\\",
		"DB=postgres://app:pa%24%24word@db/x", "HTTPS_PROXY=me:proxypw@proxy:3128", "PG=host=db password=connpw user=app",
	}, func(name string) bool { return name == "API_TOKEN" })
	text := `tok=123 eu-west-1 pa$$word pa%24%24word proxypw connpw app /home/zoë/x /home/zoë /home/zoë2 C:\Users\Bo\x C:\\Users\\Bo C:/Users/Bo/x`
	want := `# eu-west-1 # # # # app ~/x ~ /home/zoë2 ~\x ~ ~/x`
	if got := strings.ReplaceAll(m.Mask(text), marker, "#"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestShortHome(t *testing.T) {
	const text = "/root/a file:///root/b modules/root/c /rootfs"
	for home, want := range map[string]string{"/root": "~/a file://~/b modules/root/c /rootfs", "/": text, "": text} {
		m := New()
		m.AddEnv([]string{"HOME=" + home}, func(string) bool { return false })
		if got := m.Mask(text); got != want {
			t.Errorf("HOME=%s: %s", home, got)
		}
	}
}

func TestNoSecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[xy][xyü ]{2,90}[xy]`), 1, 8).Draw(t, "secrets")
		m := New()
		m.Add(secrets...)
		got := m.Mask(strings.Join(secrets, rapid.StringMatching(`[xyü\n]{0,3}`).Draw(t, "between")))
		for _, secret := range secrets {
			if strings.Contains(got, secret) && len(strings.Join(strings.Fields(secret), " ")) >= minLength {
				t.Fatalf("%q is in %q", secret, got)
			}
		}
	})
}

func manySecrets(n int) (*Masker, string) {
	m := New()
	var text strings.Builder
	var adders sync.WaitGroup
	for i := range n {
		secret := fmt.Sprintf("shared-prefix-of-every-secret-%06d", i)
		adders.Go(func() { m.Add(secret) })
		text.WriteString(secret + " is here\n")
	}
	adders.Wait()
	return m, text.String()
}

func TestManySecretsAtOnce(t *testing.T) {
	m, text := manySecrets(20000)
	if m.Mask(text) != strings.Repeat(marker+" is here\n", 20000) {
		t.Error("not every secret was masked")
	}
}

func BenchmarkMask(b *testing.B) {
	m, text := manySecrets(20000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.Mask(text)
	}
}
