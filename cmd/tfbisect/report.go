package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/investigate"
)

func reportCommand(store *cacheFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Show a saved run again, by default the last",
		Example: `  tfbisect report --format json
  tfbisect report --format markdown | gh issue comment 123 -F -`,
		Args: cobra.MaximumNArgs(1),
	}
	format := addFormat(cmd)
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
		if c, err := store.open(); err == nil {
			runs, _ := c.Runs()
			for _, run := range runs {
				ids = append(ids, run.ID)
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := store.open()
		if err != nil {
			return err
		}
		r, err := investigate.Saved(c, append(args, "")[0])
		if err != nil {
			return err
		}
		return r.Write(os.Stdout, *format, styleOf(cmd, os.Stdout))
	}
	return cmd
}
