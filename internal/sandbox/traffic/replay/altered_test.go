package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

func TestDifferencesOf(t *testing.T) {
	changed := []Difference{{Field: "a"}}
	dropped := []Difference{{Field: "a", Dropped: true}}
	for name, test := range map[string]struct {
		recorded, sent, reply string
		want                  []Difference
	}{
		"changed and echoed":   {`{"a":"x"}`, `{"a":"y"}`, `{"a":"x"}`, changed},
		"changed and not told": {`{"a":"x"}`, `{"a":"y"}`, `{"b":"z"}`, changed},
		"changed to a zero":    {`{"a":true}`, `{"a":false}`, `{}`, changed},
		"changed to the reply": {`{"a":"x"}`, `{"a":"X"}`, `{"a":"X"}`, nil},
		"dropped and echoed":   {`{"a":"x"}`, `{}`, `{"p":{"a":"x"}}`, dropped},
		"dropped and not told": {`{"a":true}`, `{}`, `{"b":true}`, dropped},
		"a zero is dropped":    {`{"a":false}`, `{}`, `{"a":false}`, []Difference{{Field: "a", Dropped: true, Empty: true}}},
		"a zero is added":      {`{}`, `{"a":0}`, `{"b":3}`, []Difference{{Field: "a", Empty: true}}},
		"added and not told":   {`{}`, `{"a":"x"}`, `{"b":"x"}`, changed},
		"the default is added": {`{}`, `{"a":"x"}`, `{"a":"x"}`, nil},
		"added over a default": {`{}`, `{"a":false}`, `{"a":true}`, changed},
		"a list is shorter":    {`{"a":[2,3]}`, `{"a":[2]}`, `{"a":[2,3]}`, []Difference{{Field: "a.#"}}},
		"a body of no fields":  {`one`, `two`, ``, []Difference{{}}},
		"an empty document":    {`<Config xmlns="a/b"></Config>`, ``, ``, nil},
		"another spelling":     {`{}`, `{"Max_Size":[5]}`, `<r><maxSize><item>5</item></maxSize></r>`, nil},
	} {
		fields := func(body string) []field { return bodyFields([]byte(body), false) }
		got := differencesOf(fields(test.recorded), fields(test.sent), fields(test.reply))
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAWriteIsHeldAgainstTheLaterReadsOfItsThing(t *testing.T) {
	reads := []string{`GET /q/a -> 200 {"size":5,"zone":"z"}`, `GET /q/b -> 200 {"kind":"old"}`, `GET /q/c -> 200 {}`, `GET /q/d -> 200 {}`}
	session := load(t, append([]string{`PUT /q/a {"size":5} -> 200 {}`, `PUT /q/b {} -> 200 {}`}, reads...)...).Play()
	playAll(t, session, `PUT /q/a {"size":5,"kind":"old","zone":"z"} -> 200 {}`)
	playAll(t, session, `PUT /q/b {} -> 200 {}`)
	playAll(t, session, reads...)
	got := session.Use().Alterations
	if len(got) != 1 || !cmp.Equal(got[0].Differences, []Difference{{Field: "kind"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestALongBodyIsKnownByItsDigest(t *testing.T) {
	long := strings.Repeat("x", traffic.MaxRequestBody+10)
	sum := sha256.Sum256([]byte(long))
	digest := hex.EncodeToString(sum[:])
	for name, test := range map[string]struct {
		digest, sent        string
		status              int
		wantStatus, altered int
	}{
		"the same is rejected": {digest, long, 400, 400, 0},
		"another is not":       {digest, long + "y", 400, 418, 0},
		"another is marked":    {digest, long + "y", 200, 200, 1},
		"no digest was kept":   {"", long, 400, 400, 1},
	} {
		recorded := parse("PUT /q/a")
		recorded.Unread = true
		recorded.Digest = test.digest
		var archive bytes.Buffer
		w := har.NewWriter(&archive)
		_ = w.Add(har.Call{Request: recorded, Status: test.status})
		_ = w.Close()
		tape := must(Load(&archive, t.TempDir()))
		session := tape.Play()
		reply := httptest.NewRecorder()
		session.answer(reply, httptest.NewRequest(http.MethodPut, recorded.URL.String(), strings.NewReader(test.sent)))
		if got := session.Use().Alterations; reply.Code != test.wantStatus || len(got) != test.altered {
			t.Errorf("%s: got %d and %+v", name, reply.Code, got)
		}
		_ = tape.Close()
	}
}
