package jsonstream

import (
	"slices"
	"strings"
	"testing"
)

func wanted(document string) (names []string, err error) {
	d := NewDecoder(strings.NewReader(document))
	err = d.Member("wanted", func() error {
		return d.Array(func() error {
			var name string
			err := d.Decode(&name)
			names = append(names, name)
			return err
		})
	})
	return names, err
}

const document = `{"a": 1e999, "b": {"wanted": ["no"], "c": [[1], null, {"d": "]}"}], "e": {}},
	"wanted": ["x", "y"], "wanted": null, "f": [], "g": null}`

func TestOnlyTheMemberIsRead(t *testing.T) {
	if got, err := wanted(document); err != nil || !slices.Equal(got, []string{"x", "y"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestBrokenDocumentIsAnError(t *testing.T) {
	broken := []string{`[]`, `{"wanted": {}}`, `{"a": [1 2]}`, `{"a": {"b" 1}}`, `{"a": }`, `{"a": [}}`}
	for length := range len(document) {
		broken = append(broken, document[:length])
	}
	for _, text := range broken {
		if _, err := wanted(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}
