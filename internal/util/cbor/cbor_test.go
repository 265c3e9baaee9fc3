package cbor

import (
	"cmp"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestValues(t *testing.T) {
	const document = "\xbf\x61a\x82\x19\x03\xe8\x38\x63\x61b\xa1\x61c\x7f\x62st\x63rea\xff\x61d\xf5\x61e\xf6" +
		"\x61f\xfb\x3f\xf8\x00\x00\x00\x00\x00\x00\x61g\xc1\x1a\x51\x4b\x67\xb0\xff"
	var got []string
	same, ok := Rewrite([]byte(document), func(v Value) string {
		if v.Kind != Key {
			got = append(got, strings.Join(v.Path, ".")+"="+v.Text)
		}
		return v.Text
	})
	want := []string{"a.#=1000", "a.#=-100", "b.c=strea", "d=true", "f=1.5", "g=2013-03-21T20:04:00Z"}
	if !ok || string(same) != document || !slices.Equal(got, want) {
		t.Errorf("got %q and %q (%t), want %q", got, same, ok, want)
	}
}

func TestRewrite(t *testing.T) {
	long := strings.Repeat("x", 24)
	changes := map[string]string{"old": long, "1000": "7", "-100": "-1000", "true": "false"}
	for name, test := range map[string]struct{ data, want string }{
		"a longer string":     {"\x82\x63old\x01", "\x82\x78\x18" + long + "\x01"},
		"bytes":               {"\x43old", "\x58\x18" + long},
		"a key":               {"\xa1\x63old\xf5", "\xa1\x78\x18" + long + "\xf5"},
		"a string in chunks":  {"\x7f\x61o\x62ld\xff", "\x78\x18" + long},
		"integers":            {"\x82\x19\x03\xe8\x38\x63", "\x82\x07\x39\x03\xe7"},
		"a string that stops": {"\x82\x63old\x63ol", ""},
		"a second document":   {"\x63old\x01", ""},
		"a list with no end":  {"\x9f\x63old", ""},
		"a great depth":       {strings.Repeat("\x81", 1000) + "\x01", ""},
	} {
		got, ok := Rewrite([]byte(test.data), func(v Value) string { return cmp.Or(changes[v.Text], v.Text) })
		if ok != (test.want != "") || string(got) != cmp.Or(test.want, test.data) {
			t.Errorf("%s: got %q (%t), want %q", name, got, ok, test.want)
		}
	}
}

func TestADocumentStaysOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := append([]byte("\xa1\x61a"), rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "value")...)
		changed, ok := Rewrite(data, func(v Value) string { return v.Text + "0" })
		if IsMap(changed) != ok {
			t.Fatalf("%q became %q (%t)", data, changed, ok)
		}
	})
}
