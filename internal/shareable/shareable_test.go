package shareable

import (
	"errors"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/traffic"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
)

func call(path, body, reply string) har.Call {
	address := &url.URL{Scheme: "https", Host: "a.test", Path: path}
	return har.Call{Request: traffic.Request{Method: "PUT", URL: address, Body: []byte(body)}, Body: []byte(reply)}
}

func TestPlaceholders(t *testing.T) {
	secrets := []string{`p"w &1`, "543210", `p"w &1`, "abc", "false", har.Placeholder}
	replacer := Placeholders(secrets).Replacer()
	got := replacer.Replace(`p"w &1 "p\"w &1" p%22w+%261 <a>p&quot;w &amp;1</a> 543210 abc false`)
	const p = har.Placeholder + "-2"
	if want := p + ` "` + p + `" ` + p + ` <a>` + p + `</a> 100001 abc false`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSecretsIn(t *testing.T) {
	got := SecretsIn(call("/", "Action=Make&MasterUserPassword=a%26b&ClientToken=c",
		`{"name":"n","primaryKey": "k\"1","nextToken":"t"} <Secret>s</Secret><SecretName>n</SecretName>`))
	if diff := cmp.Diff([]string{"a%26b", `k\"1`, "s"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestReview(t *testing.T) {
	const id = "00000000-0000-0000-0000-00000000000a"
	var r Review
	r.addFile("a.tf", []byte(`role_arn = "arn:aws:iam::111122223333:role/a" # 1111222233334444 `+har.PlaceholderKeyID))
	r.addFile("b.tf", []byte(`url = "postgres://user:word@localhost"`))
	r.AddCall(call("/subscriptions/"+id, "", `{"owner":"ops@example.com"}`))
	if diff := cmp.Diff([]string{
		"AWS account ids: 111122223333", "Azure subscription ids: " + id, "email addresses: ops@example.com",
		"manifest.json: the values of AWS_REGION", "a.tf: the names and values in it",
		"b.tf: the names and values in it; something in it LOOKS LIKE A CREDENTIAL",
		"calls.har: PUT a.test/subscriptions/" + id + ": the request, and 27 B of reply",
	}, r.Lines(recording.Manifest{Settings: map[string]string{"AWS_REGION": "eu-west-1"}})); diff != "" {
		t.Error(diff)
	}
}

func TestReplaceable(t *testing.T) {
	secrets := Placeholders([]string{"aaaa", "bbbb", "cccc", "dddd", "eeee"})
	for needed, want := range map[string]int{"": 5, "cccc": 4, "aaaa eeee": 3, "aaaa bbbb cccc dddd eeee": 0} {
		got, err := Replaceable(secrets, func(some har.Secrets) (bool, error) {
			return some.Replacer().Replace(needed) == needed, nil
		})
		if err != nil || len(got) != want || got.Replacer().Replace(needed) != needed {
			t.Errorf("with %q needed: got %v, %v", needed, got, err)
		}
	}
	if _, err := Replaceable(secrets, func(har.Secrets) (bool, error) { return false, nil }); !errors.Is(err, errNoLongerFails) {
		t.Errorf("got %v", err)
	}
}
