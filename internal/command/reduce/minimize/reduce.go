// Package minimize shrinks a Terraform configuration for as long as an oracle says that it still fails the same way.
package minimize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/secret/redact"
)

// Input is a configuration to reduce and the means to run it.
type Input struct {
	// Root is the top of a private copy, which is only read. Dir is the root module in it.
	// State is the state file, which need not exist.
	Root, Dir, State string
	// VarFiles apply in order, after TF_VAR_*, terraform.tfvars and *.auto.tfvars.
	VarFiles  []string
	Workspace string
	// Env, unless it is nil, stands in for the environment as the source of TF_VAR_*.
	Env map[string]string
	// Addresses are the failing resources, where known.
	Addresses []string
	// Applies is set if an attempt is an apply, in which random resources draw their values.
	Applies bool
	// Keep are paths, relative to Dir, that every attempt and the result retain with their modes, together with the
	// files that they name in turn. A configuration file among them is reduced, but stays. What is no path is ignored.
	Keep []string

	Pins    map[tfaddr.Provider]string
	Subject tfaddr.Provider
	// CoreVersion is set when Terraform itself is the subject.
	CoreVersion string
	// Tofu makes .tofu files count, and OpenTofu's registry the one that short sources mean.
	Tofu bool

	// Masker knows the secrets, and is taught those of the files that are copied.
	Masker *redact.Masker
	// KeepSecrets is for a caller that replaces them itself. Variables are withheld all the same.
	KeepSecrets bool

	Scratch  string
	Jobs     int
	Progress func(string)
	// Try says whether the root module in dir fails the same way. It is called concurrently.
	// An error ends the reduction.
	Try func(ctx context.Context, dir string, varFiles []string) (bool, error)
}

// Example is the smallest failing configuration that was found.
type Example struct {
	// LinesBefore and LinesAfter count the non-blank lines of the root module and the modules it calls.
	LinesBefore, LinesAfter int
	Attempts                int
	// Cut says that the context ended before the reduction did.
	Cut bool
	// Root is the root module, relative to the directory written.
	Root string
	// Withheld names the variables whose secret values were left out.
	Withheld []string
	// VarFiles are private files in Scratch that hold those values.
	VarFiles []string
	// PutBack lists the places of placeholders for secrets, without whose real values the failure was not seen.
	// Whole is then the root module of a private copy in Scratch that has those values.
	PutBack []string
	Whole   string
	// Review lists what may still be sensitive, by place and name and never by value.
	Review []string
	// Plain names the files that need no review: the user's own configuration. The names have slashes.
	Plain []string

	tree *tree
}

// ErrEmpty says that the failure needs none of the configuration, so that no example can show it.
var ErrEmpty = errors.New("the failure also shows with an empty configuration, so there is nothing to reduce; " +
	"check that the script or the pattern tells this failure from others")

// CheckOut refuses a directory that exists and is not empty.
func CheckOut(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot write the example: %w; choose a new or empty directory", err)
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty; choose a new or empty directory", dir)
	}
	return nil
}

// Reduce shrinks the configuration. When ctx ends it returns the best so far, marked Cut, and no error.
func Reduce(ctx context.Context, in Input) (*Example, error) {
	if in.Progress == nil {
		in.Progress = func(string) {}
	}
	in.Jobs = max(in.Jobs, 1)
	whole, err := load(in)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(in.Scratch, 0o700); err != nil {
		return nil, err
	}
	s := &search{best: whole, verdicts: map[[32]byte]bool{}, needed: map[string]bool{}}
	err = s.run(ctx)
	cut := err != nil && ctx.Err() != nil
	if err != nil && !cut {
		return nil, err
	}
	if err := s.refuseEmpty(ctx); err != nil {
		return nil, err
	}
	t := s.best.render()
	e := &Example{
		LinesBefore: whole.lines, LinesAfter: t.lines, Cut: cut, Root: filepath.FromSlash(t.root), Withheld: t.withheld,
		tree: t,
	}
	if !in.KeepSecrets {
		if err := s.replaceSecrets(ctx, e); err != nil {
			return nil, err
		}
	}
	e.Attempts = s.attempts
	e.Review, e.Plain = s.best.review(e.tree)
	private, err := os.MkdirTemp(in.Scratch, "withheld-")
	if err != nil {
		return nil, err
	}
	if e.VarFiles, err = t.writeWithheld(private); err != nil {
		return nil, err
	}
	return e, nil
}

// Write puts the example into out, which must be new or empty. Input.Root must still exist.
func (e *Example) Write(out string) error {
	if err := CheckOut(out); err != nil {
		return err
	}
	return e.tree.write(out)
}
