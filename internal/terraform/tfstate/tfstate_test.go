package tfstate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

const state = `{"version":4,"outputs":{"o":{"value":12345678901234567890.10,"type":"number"}},"resources":[` +
	`{"instances":[{"index_key":"${a}","private":"x","attributes":{"n":12345678901234567891}}],` +
	`"module":"module.m","mode":"data","type":"t","name":"n"}],"serial":1}`

func TestReaderKeepsNumbersExact(t *testing.T) {
	var got []string
	err := Reader{
		Instance: func(in *Instance) { got = append(got, fmt.Sprint(in.KeySuffix(), in.Attributes)) },
		Resource: func(r Resource) { got = append(got, r.Address()) },
		Output:   func(name string, o Output) { got = append(got, fmt.Sprint(name, "=", o.Value)) },
	}.Read(strings.NewReader(state))
	const want = `o=12345678901234567890.10 ["$${a}"]map[n:12345678901234567891] module.m.data.t.n`
	if got := strings.Join(got, " "); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEditChangesNothingElse(t *testing.T) {
	d, err := Parse([]byte(state))
	if err != nil {
		t.Fatal(err)
	}
	d.Resources[0] = d.Resources[0].WithInstances(func(in orderedjson.Object) orderedjson.Object {
		return in.With("private", nil)
	})
	if got := string(d.Bytes()); got != strings.Replace(state, `"private":"x",`, "", 1) {
		t.Errorf("got %s", got)
	}
}

func TestReaderAndParseRefuseAlike(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":3}`:            "format version 3",
		`{"format_version":"1.0"}`: "not a state",
		`{"encrypted_data":"x"}`:   "encrypted",
		state[:len(state)/2]:       "broken",
		state + "{}":               "broken",
	} {
		_, parseErr := Parse([]byte(text))
		for _, err := range []error{parseErr, Reader{}.Read(strings.NewReader(text))} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
		}
	}
}
