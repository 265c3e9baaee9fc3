package cli

import (
	"strings"
	"testing"
)

func TestVersionGoesToTheGivenStream(t *testing.T) {
	var out strings.Builder
	if code := Execute(t.Context(), []string{"version"}, Streams{Out: &out}, "1.2.3"); code != 0 ||
		!strings.HasPrefix(out.String(), "tfbisect 1.2.3 on ") {
		t.Errorf("exit %d, with %q", code, out.String())
	}
}
