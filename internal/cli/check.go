package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/check"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

type checkOptions struct {
	commonFlags
	provider, candidate, baseline, shard string
	only                                 []string
	apply                                bool
}

func (o *checkOptions) parse(dir string) (options check.Options, err error) {
	request := spec.Request{Subject: spec.Subject{Provider: o.provider}}
	options = check.Options{Shared: o.options(dir, request), Only: o.only, Apply: o.apply, Args: checkArgs}
	options.Baseline, err = parseVersion("--baseline", o.baseline)
	if err != nil {
		return options, err
	}
	options.Candidate, err = parseCandidate(o.candidate)
	if err != nil {
		return options, err
	}
	options.Shard, err = parseShard(o.shard)
	return options, err
}

// parseCandidate reads a version or a path.
func parseCandidate(text string) (check.Candidate, error) {
	if v, err := version.NewSemver(text); err == nil {
		return check.Candidate{Text: text, Version: v}, nil
	}
	if _, err := os.Stat(text); err != nil {
		return check.Candidate{}, fmt.Errorf("--candidate %q is neither a version nor a build: %w", text, err)
	}
	path, err := filepath.Abs(text)
	return check.Candidate{Text: text, Path: path}, err
}

func parseShard(text string) (s check.Shard, err error) {
	if text == "" {
		return s, nil
	}
	i, n, _ := strings.Cut(text, "/")
	s.Index, _ = strconv.Atoi(i)
	s.Count, _ = strconv.Atoi(n)
	if s.Index < 1 || s.Index > s.Count {
		return s, fmt.Errorf("--shard %q is not i/n with i from 1 to n, such as 1/4", text)
	}
	return s, nil
}

func checkCommand(p *program) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check DIR --candidate VERSION|PATH",
		Short: "Run a directory of configurations against a candidate build",
		Long: `Runs each configuration and .tfrec recording below DIR, such as a provider's
examples, on the candidate and on the baseline, and bisects the cases that
regressed. Exits 2 if one did, else 1 if one could not be tested.`,
		Example: `  tfbisect check ./cases --candidate ./terraform-provider-acme
  tfbisect check ./examples --candidate 2.0.0 --apply
  tfbisect check ./cases --candidate 2.0.0-rc1 --baseline 1.9.0
  tfbisect check ./cases --candidate 2.0.0 --shard 1/4 --format junit`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&o.candidate, "candidate", "", "a `version`, or the path of a local build")
	cmd.Flags().StringVar(&o.baseline, "baseline", "", "the `version` to compare with (default: the one before)")
	cmd.Flags().BoolVar(&o.apply, "apply", false, "apply behind the fence, and plan on the baseline's state")
	cmd.Flags().StringArrayVar(&o.only, "case", nil, "run only the cases at this `path` within DIR")
	cmd.Flags().StringVar(&o.shard, "shard", "", "run only part `i/n` of the cases")
	cobra.CheckErr(cmd.MarkFlagRequired("candidate"))
	format := addFormat(cmd, "junit")
	o.addProvider(cmd, &o.provider)
	o.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := o.parse(args[0])
		if err != nil {
			return err
		}
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		answer, err := check.Run(cmd.Context(), options, env)
		env.Display.Close()
		if answer == nil {
			return err
		}
		has := func(status report.Status) bool {
			return slices.ContainsFunc(answer.Cases, func(c report.Case) bool { return c.Status == status })
		}
		err = errors.Join(err, p.answer(cmd, answer, *format))
		switch {
		case err != nil:
			return err
		case has(report.Regressed):
			return errNegative
		case has(report.Untestable):
			return errors.New("some cases could not be tested: fix them, " +
				"start their names with _ to leave them out, or choose others with --case")
		}
		return nil
	}
	return cmd
}
