// Package cli is the command line: flags and streams in, an answer and an exit code out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const (
	exitFault       = 1
	exitNegative    = 2
	exitInterrupted = 130
)

// errNegative stands for exitNegative: the failure did not reproduce, or a case regressed.
var errNegative = errors.New("negative answer")

// Streams are a command's standard input and outputs.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// A program is what all commands share.
type program struct {
	Streams
	args    []string
	version string
	cache   cacheFlags
}

// Execute runs a command line, and returns its exit code. stamped is the version of a release build, else "".
func Execute(ctx context.Context, args []string, streams Streams, stamped string) int {
	root := rootCommand(&program{Streams: streams, args: args, version: buildVersion(stamped)})
	fixed := doubleDashes(root, args)
	root.SetArgs(fixed)
	err := cmp.Or(pathForCommand(root, args), repeatedFlag(root, fixed))
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	if code, is := errors.AsType[exitCode](err); is {
		return int(code)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNegative):
		return exitNegative
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	_, _ = io.WriteString(streams.Err, errorText(err, styleOf(root, streams.Err)))
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFault
}

func rootCommand(p *program) *cobra.Command {
	root := &cobra.Command{
		Use:   "tfbisect",
		Short: "Find the provider release that broke a Terraform run, and the one that fixed it",
		Example: `  tfbisect run ./config
  tfbisect upgrade
  tfbisect check ./cases --candidate ./terraform-provider-acme
  tfbisect report --format markdown | gh issue comment 123 -F -`,
		Version:       p.version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.Err)
	p.cache.add(root.PersistentFlags())
	root.AddCommand(runCommand(p), upgradeCommand(p), checkCommand(p), recordCommand(p), reduceCommand(p))
	root.AddCommand(reportCommand(p), cacheCommand(p), versionCommand(p))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if slices.Contains([]string{"help", "completion", "version"}, cmd.Name()) {
			cmd.Annotations = unlisted("cache-dir", "cache-limit")
		}
	}
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { _, _ = io.WriteString(p.Out, helpOf(cmd)) })
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: `%s --help` lists the flags", err, cmd.CommandPath())
	})
	return root
}

// doubleDashes lets flags be written as Terraform's are: -var-file for --var-file.
func doubleDashes(root *cobra.Command, args []string) []string {
	cmd := root
	fixed := make([]string, 0, len(args))
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(fixed, args[i:]...)
		}
		if !strings.HasPrefix(arg, "-") {
			if sub, _, err := cmd.Find([]string{arg}); err == nil {
				cmd = sub
			}
			fixed = append(fixed, arg)
			continue
		}
		if len(arg) > 2 && arg[1] != '-' {
			arg = "-" + arg
		}
		fixed = append(fixed, arg)
		if flag := cmd.Flag(strings.TrimLeft(arg, "-")); flag != nil && flag.NoOptDefVal == "" && i+1 < len(args) {
			i++
			fixed = append(fixed, args[i]) // a value, even if it starts with a dash
		}
	}
	return fixed
}
