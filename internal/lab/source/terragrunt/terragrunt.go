// Package terragrunt turns a Terragrunt unit into a plain root module, in a scratch directory.
//
// Terragrunt cannot be told to leave the user's files alone: even `render` runs init and hooks in each dependency.
// So it never gets one of the user's configuration files. It is run twice:
//
//  1. `render` evaluates rewritten copies in a mirror of the user's directories. They have no hooks, and ask this
//     process for every further file and every dependency, so nothing that was not rewritten can be reached.
//     The programs of run_cmd run outside the mirror, where they would under Terragrunt.
//  2. `exec` fetches the source and generates the files, from a configuration of literal values that is written here.
package terragrunt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/builds/module"
)

// Options say which unit to open, and with what.
type Options struct {
	Dir string
	// Command is the Terraform command that the unit is evaluated for, such as plan.
	Command string
	// Terraform is the CLI that the user named, if they did.
	Terraform string
	// Source, if set, takes the place of the unit's terraform.source.
	Source string
	// Scratch and Sockets are private directories, which the caller removes. The path of Sockets is short.
	Scratch, Sockets string

	// ReadState returns the state of a dependency, which is empty if it has none.
	ReadState func(ctx context.Context, dependency Module) ([]byte, error)
	// Say shows a line of progress, and Note adds a sentence to the report.
	Say, Note func(format string, args ...any)
	// Mask is told of every secret, before any message can hold it. MaskEnv judges NAME=VALUE entries by itself.
	Mask    func(secrets ...string)
	MaskEnv func(entries []string)
}

// A Module is a root module, with all that Terragrunt would hand to Terraform.
type Module struct {
	Dir string
	// Env is what Terragrunt adds to the environment: inputs, env_vars and the credentials of iam_role.
	Env map[string]string
	// Args are what extra_arguments give the command, and InitArgs what they give init.
	Args, InitArgs []string
	// Terraform is the CLI to use, or "" if the unit does not say.
	Terraform string
}

// A Unit is a Terragrunt unit that has been laid out.
type Unit struct {
	Module
	// Home is the unit's own directory, with symbolic links resolved.
	Home string
	// Source is its terraform.source, placed from Home. A unit that has none is its own.
	Source module.Call
	// Protected is the unit's prevent_destroy.
	Protected bool
	Notes     []string // sentences for the report

	origins origins
}

// Open evaluates the unit in o.Dir and lays it out below o.Scratch. A program that calls it must call Main first.
func Open(ctx context.Context, o Options) (*Unit, error) {
	home, err := realDir(o.Dir)
	if err != nil {
		return nil, err
	}
	if configFile(home) == "" {
		return nil, stackError(o.Dir)
	}
	if os.Getenv("TG_CONFIG")+os.Getenv("TERRAGRUNT_CONFIG") != "" {
		return nil, errors.New("only a unit's terragrunt.hcl can be read: unset TG_CONFIG and TERRAGRUNT_CONFIG")
	}
	if o.Scratch, err = realDir(o.Scratch); err != nil {
		return nil, err
	}
	tg, err := findProgram(ctx, o.Scratch)
	if err != nil {
		return nil, err
	}
	o.Say("Asking Terragrunt for the source, inputs and state, without its hooks")
	s := &session{Options: o, program: tg, outputs: map[string]outputs{}}
	terraform, err := s.terraformFor(home, "")
	if err != nil {
		return nil, err
	}
	s.program.terraform = executableFor(ctx, home, terraform)
	u, err := s.open(ctx, home)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return u, err
}

// A session reads one unit and its dependencies.
type session struct {
	Options
	program program
	outputs map[string]outputs // by the dependency's configuration file
}

func (s *session) open(ctx context.Context, home string) (*Unit, error) {
	e, err := s.evaluate(ctx, question{file: configFile(home), command: s.Command})
	// The terragrunt.hcl at the top of a tree is often only there to be included.
	if !hasTerraformFiles(home) && (err != nil || e.Terraform.Source == "") && holdsUnits(home) {
		return nil, errors.Join(err, stackError(s.Dir))
	}
	if err != nil {
		return nil, err
	}
	if source := cmp.Or(s.Source, firstEnv("TG_SOURCE", "TERRAGRUNT_SOURCE")); source != "" {
		e.Terraform.Source = source
	}
	u, err := s.layOut(ctx, e, filepath.Join(s.Scratch, "unit"))
	if err != nil {
		return nil, err
	}
	u.Source = callOf(u.origins.source, home)
	e.placeCall(&u.Source)
	if len(e.hooks) > 0 {
		s.Note("Terragrunt's hooks were not run, so whatever they prepare was missing: %s.", listed(e.hooks))
	}
	return u, nil
}

func realDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// firstEnv returns the value of the first of the variables that is set.
func firstEnv(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}
