package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/command/record"
)

// An exitCode ends the program with another's, which has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

const recordThroughTerragrunt = "the command was not run. To record a Terragrunt unit, " +
	"let Terragrunt start tfbisect: " +
	"`terragrunt exec --in-download-dir -- tfbisect record --out \"$PWD/failure.tfrec\" -- terraform plan`"

func recordCommand(p *program) *cobra.Command {
	var out string
	var providers []string
	cmd := &cobra.Command{
		Use:   "record --out FILE -- terraform plan|apply|destroy [OPTIONS]",
		Short: "Run your own Terraform command, and record it for tfbisect run",
		Long: `Runs the command as it is, in this directory and on your backend, and keeps its
configuration, its state and its providers' API calls. "tfbisect run FILE" then
tries other releases with no API and no credentials. The file holds secrets.

An apply really applies. Its prompts, Ctrl-C and exit code are unchanged, and it
goes on even if the recording fails. HTTPS is recorded for providers that are
known to be API clients, such as aws, and for those named with --provider.`,
		Example: `  tfbisect record --out failure.tfrec -- terraform apply
  tfbisect record --out failure.tfrec -- tofu plan -out saved
  tfbisect record --out failure.tfrec -- tofu apply saved`,
		Annotations: unlisted("cache-limit"),
	}
	cmd.Flags().StringVar(&out, "out", "", "write the recording to this `file`")
	cmd.Flags().StringSliceVar(&providers, "provider", nil,
		"also record the HTTPS calls of the provider with this `name`; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return errors.New("put -- before the command, " +
				"as in `tfbisect record --out failure.tfrec -- terraform apply`")
		}
		if len(args) > 0 && strings.TrimSuffix(filepath.Base(args[0]), ".exe") == "terragrunt" {
			return errors.New(recordThroughTerragrunt)
		}
		code, err := record.Run(cmd.Context(), record.Job{
			Out: out, Args: args, Providers: providers, Tool: p.version, Scratch: p.scratch,
			Stdin: p.In, Stdout: p.Out, Stderr: p.Err,
		})
		if err == nil && code != 0 {
			return exitCode(code)
		}
		return err
	}
	return cmd
}

// scratch makes a private directory. One in the cache is removed even if this process is
// killed, but a pipeline need not have a home directory to keep a cache in.
func (p *program) scratch() (dir string, remove func(), err error) {
	if dir, err := cache.Locate(p.cache.dir); err == nil {
		if err := record.CheckRoom(dir); err != nil {
			return "", nil, err // before the cache is made, which takes room too
		}
	}
	if c, err := p.cache.open(); err == nil {
		if work, err := c.NewWork(); err == nil {
			return work.Dir, func() { _ = work.Close() }, nil
		}
	}
	dir, err = os.MkdirTemp("", "tfbisect-")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}
