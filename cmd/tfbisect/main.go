// Command tfbisect finds the provider release that broke a Terraform run, and the one that fixed it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner"
)

const (
	exitFault       = 1
	exitInterrupted = 130
)

// errNegative stands for exit code 2: the failure did not reproduce, or a case regressed.
var errNegative = errors.New("negative answer")

func main() {
	runner.Main()
	os.Exit(execute(os.Args[1:]))
}

func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	// A reader that has gone, like `| head`, must not kill a run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := rootCommand()
	root.SetArgs(doubleDashes(root, args))
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNegative):
		return 2
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "tfbisect: interrupted")
	default:
		for line := range strings.Lines("tfbisect: " + strings.TrimSpace(err.Error())) {
			fmt.Fprintln(os.Stderr, report.Plain(strings.TrimRight(line, "\r\n")))
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFault
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tfbisect",
		Short: "Find the provider release that broke a Terraform run, and the one that fixed it",
		Example: `  tfbisect run ./config
  tfbisect report --format markdown | gh issue comment 123 -F -`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	var store cacheFlags
	store.add(root.PersistentFlags())
	root.AddCommand(runCommand(&store), reportCommand(&store), checkCommand(&store), reduceCommand(&store), cacheCommand(&store), versionCommand())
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
