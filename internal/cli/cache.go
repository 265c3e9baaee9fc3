package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/wording"
)

func cacheCommand(p *program) *cobra.Command {
	sub := func(use, short string, run func(*cache.Cache) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			c, err := p.cache.open()
			if err != nil {
				return err
			}
			return run(c)
		}}
	}
	freeing := func(free func(*cache.Cache) (int64, error)) func(*cache.Cache) error {
		return func(c *cache.Cache) error {
			freed, err := free(c)
			_, printErr := fmt.Fprintf(p.Out, "Freed %s.\n", size(freed))
			return errors.Join(err, printErr)
		}
	}
	cmd := sub("cache", "Show, prune or clear downloaded builds and saved runs", p.showCache)
	cmd.Example = `  tfbisect cache
  tfbisect cache prune --cache-limit 2GB
  tfbisect cache clear`
	cmd.AddCommand(
		sub("show", "List the builds and the latest runs", p.showCache),
		sub("prune", "Remove the least recently used builds down to the limit, and old runs",
			freeing((*cache.Cache).Prune)),
		sub("clear", "Remove every build and run", freeing((*cache.Cache).Clear)),
	)
	return cmd
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(0, bytes))) }

func (p *program) showCache(c *cache.Cache) error {
	const latest = 10
	usage, err := c.Usage()
	if err != nil {
		return err
	}
	runs, err := c.Runs()
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nBuilds: %d, using %s of %s\n",
		inert.Text(c.Dir()), len(usage.Builds), size(usage.BuildsSize), size(usage.Limit))
	for _, b := range usage.Builds {
		fmt.Fprintf(&text, "  %s\t%s\t%s\tused %s\n",
			inert.Text(b.Name), inert.Text(b.Version), size(b.Size), humanize.Time(b.LastUsed))
	}
	fmt.Fprintf(&text, "\nSaved runs: %d, using %s\n", usage.Runs, size(usage.RunsSize))
	for _, run := range runs[:min(len(runs), latest)] {
		fmt.Fprintf(&text, "  %s\t%s\t%s\n", run.ID, inert.Text(saved.DirectoryOf(run)), resultOf(run))
	}
	text.WriteString(describeKept(usage))
	table := tabwriter.NewWriter(p.Out, 0, 0, 2, ' ', 0)
	if _, err := table.Write([]byte(text.String())); err != nil {
		return err
	}
	return table.Flush()
}

func resultOf(run *cache.Run) string {
	r, err := saved.ReportOf(run)
	if err != nil {
		return "No report."
	}
	return wording.Headline(r)
}

func describeKept(usage cache.Usage) (text string) {
	for _, line := range lab.DescribeKept(usage.Kept) {
		text += "  " + inert.Text(line) + "\n"
	}
	if text == "" {
		return ""
	}
	return "\nState files of objects that may still exist (remove them yourself once those are gone):\n" + text
}
