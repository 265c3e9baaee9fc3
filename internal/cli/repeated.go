package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// takenOnce are the flags that take one value, and might be thought to add up. Of others, such as
// --format or --timeout, the last wins, so that a wrapper's can be overridden.
var takenOnce = []string{
	"mirror", "releases-url", "releases-key", "provider", "module", "match", "like", "fail-on", "versions",
	"script", "reset", "candidate",
}

// repeatedFlag refuses a second value for a flag that would drop the first. Other faults are left to cobra.
func repeatedFlag(root *cobra.Command, args []string) (refusal error) {
	cmd, rest, _ := root.Find(args)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	given := map[string]string{}
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(cmd.Flags())
	flags.AddFlagSet(root.PersistentFlags())
	_ = flags.ParseAll(rest, func(flag *pflag.Flag, value string) error {
		_, addsUp := flag.Value.(pflag.SliceValue)
		if first, again := given[flag.Name]; again && first != value && !addsUp && slices.Contains(takenOnce, flag.Name) {
			// The values are not shown, as a URL may hold a password.
			refusal = fmt.Errorf("--%s is given twice, and takes one value: leave one out", flag.Name)
		}
		given[flag.Name] = value
		return refusal
	})
	return refusal
}
