// Command tfbisect finds the provider release that broke a Terraform run, and the one that fixed it.
package main

import (
	"os"

	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/command/record"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/runner"
)

// version is stamped into release builds.
var version string

func main() {
	runner.Main()
	record.Main()
	terragrunt.Main()
	streams := cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cli.Execute(cli.UntilSignal(), os.Args[1:], streams, version))
}
