package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Advice is a command that users paste, so it must ask what the options ask.
func TestSpellingIsTheReverseOfParsing(t *testing.T) {
	for _, line := range []string{
		"dir",
		"dir --provider a --bad v1.2.0 --good 1.0.0 --versions >=1,<3 --prerelease --fail-on replace --apply",
		"dir --core --bad latest --match x+ --state s --workspace w --backend-config k=v --target a.b --repeat 3",
		"dir --fail-on timeout --var a=1 --var-file f --var b=2 --no-case-file --timeout 1m0s --refresh=false",
		"dir --script ./x --mirror m --releases-url u --releases-key k --terraform tf --trust-provider a/b",
		"dir --destroy --allow-reads a",
		"dir -- import a.b id",
	} {
		var q questionFlags
		cmd := &cobra.Command{}
		q.add(cmd)
		args := strings.Fields(line)
		if err := cmd.ParseFlags(args); err != nil {
			t.Fatal(err)
		}
		options, err := q.parse(cmd, cmd.Flags().Args())
		if got := runArgs(options)[2:]; err != nil || !slices.Equal(got, args) {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
}
