// Package source turns what the user names, be it a directory, a Terragrunt unit, a recording or an issue's text,
// into one Input. It sets nothing for the whole process, which can therefore open many.
package source

import (
	"context"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source/issue"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Source is where a configuration comes from.
type Source interface {
	// Origin is what it says of itself, which may decide the command that it is opened for.
	Origin() trial.Origin
	// Providers returns the types of the providers that its own files name, as far as those can be read.
	Providers() []string
	// Open lays it out as a root module. Close the result.
	Open(ctx context.Context, o Options) (*Input, error)
}

// Find returns the source at a path. It runs nothing. given are the user's variables, which an input may need.
func Find(path string, given []workspace.Var) (Source, error) {
	switch {
	case recording.Is(path):
		return findRecording(path)
	case issue.Is(path):
		return findIssue(path, given)
	case terragrunt.Manages(path):
		return Unit(path), nil
	}
	return Directory(path), nil
}

// Options say what a source is opened for.
type Options struct {
	// Workspace holds the user's variables, state and workspace, and what the command needs copied.
	Workspace workspace.Options
	// BackendConfig is --backend-config, and Terraform the CLI that the user named.
	BackendConfig []string
	Terraform     string
	// UnitSource, if set, takes the place of a Terragrunt unit's terraform.source.
	UnitSource string

	Command trial.Command
	Timeout time.Duration
	// Work is where the source may write.
	Work    *cache.Work
	Journal *journal.Journal
}

// An Input is a root module with all that goes with it.
type Input struct {
	// Workspace says how to read it. Its Env is also that of every program that is started for it.
	Workspace workspace.Options
	// BackendConfig comes after Workspace.BackendConfig, and needs a remote backend.
	BackendConfig []string
	Implied       Implied

	// Home is the user's directory or file that it was laid out from, or "" if that is Workspace.Dir itself.
	Home string
	// Unit is set if Terragrunt laid it out.
	Unit *terragrunt.Unit
	// Editable, if set, turns places in the laid-out files into those that the user edits.
	Editable func([]workspace.Requirement) []workspace.Requirement
	// Digest, if set, stands in for the snapshot's, which would differ each time that the input is laid out.
	Digest string

	// Terraform is the CLI that was named, and CLIDir the directory in which a version manager chooses one.
	Terraform, CLIDir string
	// CheckCLI, if set, refuses a CLI or says what it may do otherwise than the input's own.
	CheckCLI func(tfcli.CLI) (notes []string, err error)

	// Seal is set if the input is not trusted.
	Seal *Seal
}

// Close releases the input's open files. Those in Options.Work go with that.
func (in *Input) Close() {
	if in != nil && in.Seal != nil {
		_ = in.Seal.tape.Close() // it was only read
	}
}
