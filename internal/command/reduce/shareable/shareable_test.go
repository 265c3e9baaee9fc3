package shareable

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// provider stands for the text in a provider's executable.
const provider = "name tags Value status available payroll password resource variable sample_topic projects/%s " +
	"topics/{topic} api.cloud.example version Action DescribeTopics item message code script data locals role/ " +
	"terraform required_providers source resources instances attributes index_key module mode managed provider type " +
	"each for_each AWS_REGION main owner"

func survey(t *testing.T, rec Recording, facts Facts) *Inventory {
	t.Helper()
	facts.Executables = []string{filepath.Join(t.TempDir(), "provider")}
	if err := os.WriteFile(facts.Executables[0], []byte(provider), 0o600); err != nil {
		t.Fatal(err)
	}
	rec.Manifest.Command = "plan"
	inv, err := Survey(t.Context(), rec, facts)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

// needing searches with a test that passes while the version holds some texts.
func needing(t *testing.T, inv *Inventory, needed ...string) (v *Version, tests int) {
	t.Helper()
	var accepted *Version
	v, err := inv.Search(nil, func(v *Version) (Outcome, error) {
		tests++
		for _, text := range needed {
			if !strings.Contains(textOf(v.Recording), text) {
				return Outcome{}, nil
			}
		}
		accepted = v
		return Outcome{Alike: true}, nil
	})
	if err != nil || v != accepted {
		t.Fatalf("got a version that did not pass, or %v", err)
	}
	return v, tests
}

func textOf(rec Recording) string {
	manifest, _ := json.Marshal(rec.Manifest)
	text := fmt.Sprintf("%s\n%s\n", manifest, rec.State)
	for _, file := range rec.Files {
		text += fmt.Sprintf("%s\n%s\n", file.Path, file.Content)
	}
	for _, c := range rec.Calls {
		text += fmt.Sprintf("%s %v\n%s\n%v\n%s\n", c.Request.URL, c.Request.Header, c.Request.Body, c.Header, c.Body)
	}
	return text
}

func get(address, contentType, body string) har.Call {
	parsed, _ := url.Parse(address)
	return har.Call{
		Request: traffic.Request{Method: http.MethodGet, URL: parsed}, Status: http.StatusOK,
		Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body),
	}
}

func replying(body string) Recording {
	return Recording{Calls: []har.Call{get("https://api.cloud.example/", "application/json", body)}}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// gzipped is what Terraform's base64gzip encodes.
func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = errors.Join(w.Flush(), w.Close())
	return out.String()
}

func inJSONString(text string) string {
	quoted, _ := json.Marshal(map[string]string{"data": text})
	return string(quoted)
}

// spellings are the ways in which an API gives a value back.
var spellings = map[string]func(string) string{
	"JSON":   inJSONString,
	"base64": func(text string) string { return inBase64(text + strings.Repeat(" ", 16)) },
	"wrapped": func(text string) string {
		return wrapLike(strings.Repeat("a", 64)+"\r\n", inBase64(text+strings.Repeat(" ", 60)))
	},
	"gzip":    func(text string) string { return inBase64(gzipped(text)) },
	"percent": func(text string) string { return url.PathEscape(" " + text) },
	"XML": func(text string) string {
		return "<item>" + strings.NewReplacer("&", "&amp;", "<", "&lt;", "\r", "&#13;").Replace(text) + "</item>"
	},
}

func TestAValueIsMadeUpAlikeInEverySpelling(t *testing.T) {
	const value = `Zorblax & "quux"<ü>`
	for outerName, outer := range spellings {
		for innerName, inner := range spellings {
			rec := replying(outer(inner(value)))
			rec.Files = []File{{Path: "a.txt", Content: []byte(value)}}
			v, _ := needing(t, survey(t, rec, Facts{}))
			madeUp := string(v.Files[0].Content)
			if !regexp.MustCompile(`^[A-Z][a-z]{6} & "[a-z]{4}"<[a-z]>$`).MatchString(madeUp) || madeUp == value {
				t.Fatalf("made up %q", madeUp)
			}
			// An escaped text may be escaped in more than one way.
			want, got := outer(inner(madeUp)), string(v.Calls[0].Body)
			if outerName == "percent" {
				want, _ = url.PathUnescape(want)
				got, _ = url.PathUnescape(got)
			}
			if got != want {
				t.Errorf("%s in %s:\ngot  %q\nwant %q", innerName, outerName, got, want)
			}
		}
	}
}

func TestWhatStaysWithoutAReplay(t *testing.T) {
	for body, want := range map[string]string{
		`{"name":"payroll"}`:                          `{"name":"[a-z]{7}"}`,
		`{"status":"available"}`:                      `{"status":"available"}`,
		`{"status":"zorblax"}`:                        `{"status":"[a-z]{7}"}`,
		`{"zorblax":1,"owner":4096}`:                  `{"[a-z]{7}":1,"owner":4096}`,
		`{"tags":{"payroll":true}}`:                   `{"tags":{"[a-z]{7}":true}}`,
		`[444455556666,1.5e9,"2024-02-03T04:05:06Z"]`: `\[1\d{11},1.5e9,"2024-02-03T04:05:06Z"\]`,
		`arn:aws:iam::444455556666:role/payroll`:      `arn:aws:iam::1\d{11}:role/[a-z]{7}`,
		`projects/zorblax/topics/payroll`:             `projects/[a-z]{7}/topics/[a-z]{7}`,
		`zorblax.us-east-1.api.cloud.example`:         `[a-z]{7}.us-east-1.api.cloud.example`,
		`payroll@zorblax.com 0.0.0.0/0 127.0.0.1`:     `[a-z]{7}@[a-z]{7}.com 0.0.0.0/0 127.0.0.1`,
		`{"password":"p@$$ zorblax!"}`:                `{"password":"[A-Z][a-z]{11}\d"}`,
		`ls payroll\u0026\u007aorblax&amp;`:           `[a-z]{2} [a-z]{7}\\u0026[a-z]{7}&amp;`,
		`<payroll@zorblax.com>`:                       `<[a-z]{7}@[a-z]{7}.com>`,
		`<item zorblax="payroll"><![CDATA[zorblax]]><!-- payroll --></item>`: `<item [a-z]{7}="[a-z]{7}">` +
			`<!\[CDATA\[[a-z]{7}\]\]><!-- [a-z]{7} --></item>`,
	} {
		v, _ := needing(t, survey(t, replying(body), Facts{}))
		got := string(v.Calls[0].Body)
		isLeft := regexp.MustCompile(`payroll|zorblax|444455556666`).MatchString(got)
		if isLeft || !regexp.MustCompile(`^`+want+`$`).MatchString(got) {
			t.Errorf("%s became %s, want %s", body, got, want)
		}
	}
}

func TestShortNumbersAndDatesAreListed(t *testing.T) {
	v, _ := needing(t, survey(t, replying(`{"owner":"7391","status":"1984-03-17","name":12,"id":7391}`), Facts{}))
	if got, want := v.Review().Figures, []string{"owner: 7391", "status: 1984-03-17"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShortNumberIsListedUnderItsFilesNewName(t *testing.T) {
	v, _ := needing(t, survey(t, Recording{Files: []File{{Path: "zorblax.txt", Content: []byte("7391")}}}, Facts{}))
	if got, want := v.Review().Figures, []string{"files/" + v.Files[0].Path + ": 7391"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryPlaceIsMadeUpAlike(t *testing.T) {
	const keyID = "ASIAPLACEH0A1B2C3D4E" // which is made from a role's ARN
	c := get("https://zorblax.example/projects/Zorblax?name=zorblax%2Fa&zorblax", "application/cbor",
		"\xbf\x64name\x67zorblax\x65owner\x1b\x00\x00\x00\x67\x7b\x96\x00\x3a\x64tags\xa1\x67zorblax\x82\xf5\x01\xff")
	c.Request.Header = http.Header{
		"User-Agent": {"zorblax"}, "Content-Type": {"application/x-www-form-urlencoded"},
		"Authorization": {"AWS4-HMAC-SHA256 Credential=" + keyID + "/00000000/us-east-1/sns/aws4_request, Signature=x"},
	}
	c.Request.Body = []byte("Action=DescribeTopics&tags.1.Value=a+zorblax")
	c.Header["X-Meta-Zorblax"] = []string{"zorblax"}
	c.Header["Content-Md5"] = []string{"zorblax"}
	rec := Recording{
		Manifest: recording.Manifest{
			Dir: "zorblax", Workspace: "zorblax", Options: []string{`-target=module.zorblax["zorblax"]`},
			Settings: map[string]string{"AWS_REGION": "zorblax"}, AWSProfiles: map[string]string{"zorblax": ""},
			AzureLogin: &har.AzureLogin{Tenant: "zorblax"}, Gaps: []string{"zorblax"}, SavedPlan: "zorblax",
			Variables: map[string]string{"a": "zorblax"},
		},
		Files: []File{
			{Path: "zorblax/zorblax_override.tf", Content: []byte("\ufeffterraform {\r\n  required_providers {\r\n" +
				"    a = { source = \"public/a\" }\r\n  }\r\n}\r\nresource \"sample_topic\" \"zorblax\" { # zorblax\r\n" +
				"  name = \"${var.zorblax}\\nzorblax\"\r\n  tags = { zorblax = <<EOT\r\nzorblax\r\nEOT\r\n}\r\n}\r\n")},
			{Path: "zorblax/zorblax.bin", Content: []byte("\x00zorblax")},
		},
		State: []byte(`{"resources":[{"module":"module.zorblax[\"zorblax\"]","mode":"managed","type":"sample_topic",` +
			`"name":"zorblax","provider":"provider[\"registry.terraform.io/public/a\"].zorblax",` +
			`"instances":[{"index_key":"zorblax","attributes":{"name":"ZORBLAX"}}]}]}`),
		Calls: []har.Call{c},
	}
	v, _ := needing(t, survey(t, rec, Facts{}))
	text := textOf(v.Recording)
	if left := regexp.MustCompile(`(?i)zorblax|\x67\x7b` + "|" + keyID).FindString(text); left != "" {
		t.Errorf("%q is left in:\n%s", left, text)
	}
	for _, pair := range [][2][]byte{{v.State, rec.State}, {v.Files[0].Content, rec.Files[0].Content}} {
		if got := v.Restore(string(pair[0])); got != string(pair[1]) {
			t.Errorf("got\n%s\nwant\n%s", got, pair[1])
		}
	}
	name := v.Manifest.Workspace
	for _, before := range []string{`\u003e`, `\\u0026`, `\n`, "%2F", `\`, "%"} {
		if got := v.Restore("got " + before + name); got != "got "+before+"zorblax" {
			t.Errorf("%s%s is restored as %q", before, name, got)
		}
	}
	for _, want := range []string{
		name + "/" + name + "_override.tf", `module.` + name + `[\"` + name + `\"]`, "?name=" + name + "%2F",
		"/projects/" + capitalised(name), "Action=DescribeTopics&tags.1.Value=", "/us-east-1/sns/",
		"\x64name\x67" + name + "\x65owner\x1b", "\xa1\x67" + name + "\x82\xf5\x01\xff",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// A write that succeeded is answered whatever its body, which may hold arguments that the reduction has removed.
func TestOnlyAMatchedRequestShowsWhatIsTheProvidersOwn(t *testing.T) {
	write := get("https://api.cloud.example/script", "", "")
	write.Request.Method = http.MethodPut
	write.Request.Body = []byte(`{"name":"payroll"}`)
	v, _ := needing(t, survey(t, Recording{Calls: []har.Call{write}}, Facts{}))
	if got := v.Calls[0].Request; got.URL.Path != "/script" || bytes.Contains(got.Body, []byte("payroll")) {
		t.Errorf("got %s %s", got, got.Body)
	}
}

func TestMadeUpValuesAreRandom(t *testing.T) {
	rec := replying("zorblaxquux 444455556666")
	one, _ := needing(t, survey(t, rec, Facts{}))
	other, _ := needing(t, survey(t, rec, Facts{}))
	if bytes.Equal(one.Calls[0].Body, other.Calls[0].Body) {
		t.Errorf("got %s twice", one.Calls[0].Body)
	}
}

func TestAddressesStayInTheirNetworks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := newInventor([32]byte{rapid.Byte().Draw(t, "seed")})
		host := [4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "host"))
		host[0] = rapid.SampledFrom([]byte{10, 52, 203}).Draw(t, "first")
		bits := rapid.SampledFrom([]int{8, 16, 24}).Draw(t, "bits")
		network := netip.PrefixFrom(netip.AddrFrom4(host), bits).Masked()
		made := netip.PrefixFrom(netip.MustParseAddr(v.address(network.Addr().As4())), bits)
		got := netip.MustParseAddr(v.address(host))
		if made != made.Masked() || !made.Contains(got) || got.IsPrivate() != (host[0] == 10) {
			t.Fatalf("%v in %v became %v in %v", host, network, got, made)
		}
	})
}

func TestAnyJSONStaysValid(t *testing.T) {
	inv := survey(t, Recording{}, Facts{})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a-c0-9%\\<>/="{}$.& \n]{0,40}`))
		body, _ := json.Marshal([]map[string]string{rapid.MapOf(text, text).Draw(t, "object")})
		inv.original.Calls = []har.Call{get("https://a.test/", "application/cbor", string(body))}
		v, err := inv.version(nil)
		if err != nil || !json.Valid(v.Calls[0].Body) {
			t.Fatalf("%s became %s, %v", body, v.Calls[0].Body, err)
		}
	})
}

func manyWords(n int) (list []string) {
	for i := range n {
		list = append(list, fmt.Sprintf("word%04dx", i))
	}
	return list
}

func TestSearch(t *testing.T) {
	list := manyWords(1000)
	for _, test := range []struct {
		needed []string
		most   int
	}{
		{nil, 1},
		{list[700:701], 22},
		{[]string{list[3], list[500], list[999]}, 56},
	} {
		v, tests := needing(t, survey(t, replying(inJSONString(strings.Join(list, " "))), Facts{}), test.needed...)
		var want []string
		if test.needed != nil {
			want = []string{"calls.har, call 1, reply, data: " + strings.Join(test.needed, " ")}
		}
		if diff := cmp.Diff(want, v.Review().Values); diff != "" || tests > test.most {
			t.Errorf("in %d tests: %s", tests, diff)
		}
	}
}

func TestWhatTheSearchDoesNotGetToIsListed(t *testing.T) {
	list := manyWords(300)
	v, tests := needing(t, survey(t, replying(strings.Join(list, " ")), Facts{}), list...)
	lines := strings.Join(v.Review().Lines(), "\n")
	if tests > maxTests+1 || strings.Count(lines, "word0") != len(list) || !strings.Contains(lines, "not all of these") {
		t.Errorf("in %d tests:\n%s", tests, lines)
	}
}

func TestAnUnsteadyFailureGivesNoVersion(t *testing.T) {
	never := func(*Version) (Outcome, error) { return Outcome{}, nil }
	if _, err := survey(t, replying("zorblax"), Facts{}).Search(nil, never); !errors.Is(err, ErrUnsteady) {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorKeepsItsWordsButNotItsNames(t *testing.T) {
	const message = "Topic zorblax of Joan Quuxley jane@quux.com in 444455556666 is full"
	rec := replying(`{"code":"TooFull","message":"` + message + `"}`)
	rec.Files = []File{{Path: "main.tf", Content: []byte("name = \"zorblax\"\nowner = \"Joan Quuxley\"")}}
	v, tests := needing(t, survey(t, rec, Facts{Error: "TooFull: " + message}))
	want := []string{"calls.har, call 1, reply, code: TooFull", "calls.har, call 1, reply, message: Topic of in is full"}
	if diff := cmp.Diff(want, v.Review().Values); diff != "" || tests != 1 {
		t.Errorf("in %d tests: %s", tests, diff)
	}
}

func TestASecretThatStaysIsNoticed(t *testing.T) {
	const marked, token = "Xq7&zorblax-9f", "ghp_A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	entry, _ := w.Create("a")
	_, _ = io.WriteString(entry, strings.Repeat("a ", 100)+token)
	_ = w.Close()
	for name, test := range map[string]struct {
		body, needed string
		isLeft       bool
	}{
		"marked":         {body: marked, isLeft: true},
		"nested":         {body: inJSONString(inJSONString(marked)), isLeft: true},
		"in gzip":        {body: inBase64(gzipped("export A=" + marked)), isLeft: true},
		"in hex":         {body: fmt.Sprintf("%x", marked), isLeft: true},
		"in an archive":  {body: archive.String(), isLeft: true},
		"by shape":       {body: inBase64("git clone " + token), isLeft: true},
		"by name":        {body: `{"password":"zorblax"}`, isLeft: true},
		"most of it":     {body: marked, needed: "zorblax", isLeft: true},
		"no secret":      {body: "quux"},
		"a placeholder":  {body: `{"password":"` + har.Placeholder + `"}`},
		"a common word":  {body: `{"password":"payroll-zorblax","name":"a payroll"}`, needed: `payroll"}`},
		"beside the one": {body: marked + " quux", needed: "quux"},
	} {
		needed := test.needed
		if needed == "" {
			needed = test.body
		}
		v, _ := needing(t, survey(t, replying(test.body), Facts{Secrets: []string{marked}}), needed)
		review := v.Review()
		lines := strings.Join(review.Lines(), "\n")
		if len(review.Secrets) > 0 != test.isLeft || regexp.MustCompile(`zorblax|A1b2|7a6f72`).MatchString(lines) {
			t.Errorf("%s: got\n%s", name, lines)
		}
	}
}

func TestVocabularyIsFoundAcrossReads(t *testing.T) {
	file := filepath.Join(t.TempDir(), "provider")
	if err := os.WriteFile(file, []byte(strings.Repeat("\x00", 1<<20-5)+"DescribeImagesend"), 0o600); err != nil {
		t.Fatal(err)
	}
	want := vocabulary{"describeimages": true, "describe": true, "describing": false, "send": true, "sends": false}
	got := vocabulary{}
	for text := range want {
		got.ask(text)
	}
	if err := got.read(t.Context(), file); err != nil || !cmp.Equal(want, got) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestASecretThatRunsOnIntoOtherTextIsRestored(t *testing.T) {
	const body = `{"message":"no db://zorblax:Qu1xotic77@zorbhost/ here"}`
	facts := Facts{Secrets: []string{"db://zorblax:", "Qu1xotic77", "@zorbhost/"}}
	v, _ := needing(t, survey(t, replying(body), facts))
	madeUp := string(v.Calls[0].Body)
	if got := v.Restore(madeUp); got != body || strings.Contains(madeUp, "zorb") {
		t.Errorf("%s is restored as %s", madeUp, got)
	}
}
