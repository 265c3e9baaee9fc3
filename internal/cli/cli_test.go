package cli

import (
	"strings"
	"testing"
)

func TestFlagsThatCannotGoTogether(t *testing.T) {
	for args, says := range map[string]string{
		"run --apply --allow-writes --allow-replace": "--allow-replace needs",
		"run --match a --fail-on change":             "only one of",
		"run --script a --fail-on change":            "leave out --script",
		"run --mirror a -mirror=b":                   "--mirror is given twice",
		"run --match a --match a --fail-on change":   "only one of",
		"run --like -":                               "neither a stack trace nor an error",
		"run --like no-such-file":                    "or - for stdin",
		"check . --candidate 1.0.0 --jobs -1":        "cannot be negative",
	} {
		var out, errOut strings.Builder
		streams := Streams{In: strings.NewReader("all is well"), Out: &out, Err: &errOut}
		code := Execute(t.Context(), append(strings.Fields(args), "--cache-dir", t.TempDir()), streams, "")
		if code != exitFault || out.Len() > 0 || !strings.Contains(errOut.String(), says) {
			t.Errorf("%s: exit %d, with %q and %q", args, code, out.String(), errOut.String())
		}
	}
}

func TestVersionGoesToTheGivenStream(t *testing.T) {
	var out strings.Builder
	if code := Execute(t.Context(), []string{"version"}, Streams{Out: &out}, "1.2.3"); code != 0 ||
		!strings.HasPrefix(out.String(), "tfbisect 1.2.3 on ") {
		t.Errorf("exit %d, with %q", code, out.String())
	}
}
