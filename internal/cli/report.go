package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func reportCommand(p *program) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [RUN|DIR|RECORDING]",
		Short: "Show a saved run or check again, by default this directory's last",
		Example: `  tfbisect report --format json
  tfbisect report failure.tfrec
  tfbisect report ./examples --format junit
  tfbisect report --format markdown | gh issue comment 123 -F -`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: unlisted("cache-limit"),
	}
	format := addFormat(cmd, "junit")
	addNoColor(cmd)
	cmd.ValidArgsFunction = p.completeRun
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := p.cache.open()
		if err != nil {
			return err
		}
		run, err := p.chosenRun(c, args)
		if err != nil {
			return err
		}
		r, err := saved.ReportOf(run)
		if err != nil { // the run may have been killed during a real apply
			usage, _ := c.Usage()
			return fmt.Errorf("%w\n%s", err, describeKept(usage))
		}
		if _, isCheck := r.(*report.Check); *format == "junit" && !isCheck {
			return fmt.Errorf("run %s has no JUnit form, as only a check has one: use text, markdown or json, "+
				"or name the directory that `tfbisect check` was given", run.ID)
		}
		if ofRun, is := r.(*report.Report); is {
			saved.AddExamples(c, run, ofRun) // its failure may have been reduced since
		}
		return p.answer(cmd, r, *format)
	}
	return cmd
}

// chosenRun returns the run that was named, by its id or by what it was made of, else the current directory's last.
// As a report may be piped straight into a public issue, it warns if it has to fall back on another directory's.
func (p *program) chosenRun(c *cache.Cache, args []string) (*cache.Run, error) {
	if len(args) > 0 {
		run, err := c.Run(args[0])
		switch {
		case !errors.Is(err, cache.ErrNoRun):
			return run, err
		case disk.Exists(args[0]):
			return saved.LastOf(c, args[0])
		}
		return nil, fmt.Errorf("%w. No directory or recording is called %q either", err, args[0])
	}
	run, own, err := saved.Last(c, ".")
	if err == nil && !own {
		_, err = fmt.Fprintf(p.Err, "No run was started in this directory or made of it. This is run %s, of %s.\n",
			run.ID, inert.Text(cmp.Or(saved.DirectoryOf(run), "an unknown directory")))
	}
	return run, err
}
