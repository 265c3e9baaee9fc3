package mention

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFilesThatATextNames(t *testing.T) {
	all := []string{"lib/a.sh", "lib/b.sh", "my data/x.txt", "it's [1].txt", "a.sh.bak"}
	for text, want := range map[string][]string{
		". ./lib/a.sh":           {"lib/a.sh"},
		`call LIB\A.SH`:          {"lib/a.sh"},
		"for f in lib/*.sh":      {"lib/a.sh", "lib/b.sh"},
		"cp -r \"$PWD/lib/\" .":  {"lib/a.sh", "lib/b.sh"},
		"ls 'my data'":           {"my data/x.txt"},
		`cat "it's [1].txt"`:     {"it's [1].txt"},
		"library glib data.a.sh": nil,
	} {
		got := NewIndex(all, []string{"."}).take(text)
		slices.Sort(got)
		if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
