// Package spec settles what is to be investigated. New takes a typed Request, and what the input says of
// itself, and makes a Spec of them. It reads no file.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/pbnjay/memory"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A Spec is a request that has been completed and checked. For another question, make another with Asking.
type Spec struct {
	// Request has the input's and the program's defaults filled in.
	Request
	Origin trial.Origin
	// Notes say what was taken from the input.
	Notes []string

	// Command is what the action amounts to.
	Command   trial.Command
	terraform tfcmd.Command
}

// defaultHangLimit is the timeout of a rule that asks about hangs.
const defaultHangLimit = 5 * time.Minute

// New completes a request, and refuses one whose parts do not go together or with the input.
func New(r Request, origin trial.Origin) (Spec, error) {
	s := Spec{Request: r, Origin: origin}
	if err := r.conflictWith(origin); err != nil {
		return Spec{}, err
	}
	if origin.Reported != nil {
		if err := s.takeFrom(origin.Reported); err != nil {
			return Spec{}, err
		}
	}
	if s.Rule == nil {
		s.Rule = symptom.AnyFailure{}
	}
	var err error
	s.terraform, err = s.terraformCommand()
	if err != nil {
		return Spec{}, err
	}
	if err := s.conflict(s.terraform); err != nil {
		return Spec{}, err
	}
	if s.Timed() {
		s.Timeout = cmp.Or(s.Timeout, defaultHangLimit)
	}
	s.Jobs = jobsOf(s.Request)
	s.Command = s.command()
	return s, nil
}

// Asking returns the spec of another request about the same input.
func (s Spec) Asking(other Request) (Spec, error) { return New(other, s.Origin) }

// WithImplied returns the spec with the options that TF_CLI_ARGS or a Terragrunt unit give its command.
func (s Spec) WithImplied(options []string) (Spec, error) {
	if len(options) == 0 {
		return s, nil
	}
	r := s.Request
	r.Action.Implied = options
	with, err := s.Asking(r)
	if err == nil && with.Command.Writes() && with.Command.Destroy && !s.Command.Destroy {
		err = errors.New("-destroy would have --allow-writes really destroy: give --destroy if you mean that")
	}
	if err != nil {
		return s, fmt.Errorf("with the options from TF_CLI_ARGS or the unit's extra_arguments: %w", err)
	}
	return with, nil
}

// Specific reports whether the user said what counts as bad, so that whatever fits is their failure.
func (s Spec) Specific() bool { return s.Rule != symptom.AnyFailure{} || s.Action.Script != "" }

// Pasted returns the rule if it is a pasted failure, and else one whose Failure is nil.
func (s Spec) Pasted() symptom.Like {
	like, _ := s.Rule.(symptom.Like)
	return like
}

// PastedCommand is the command that the pasted failure's output gives away, if any.
func (s Spec) PastedCommand() tfcmd.Command {
	like := s.Pasted()
	if like.Failure == nil {
		return tfcmd.Command{}
	}
	return tfcmd.Behind(like.Cleaned, like.Failure)
}

// Terraform is the command as Terraform would be given it, without the options that the action adds.
func (s Spec) Terraform() tfcmd.Command { return s.terraform }

// Stateless reports whether the command reads no state, and demands no variable.
func (s Spec) Stateless() bool { return s.terraform.Stateless() }

// Tests is the directory of the test files that the command reads, or "".
func (s Spec) Tests() string { return s.terraform.Tests() }

// StateFile is the one that the request or its Terraform command names, or "".
func (s Spec) StateFile() string { return cmp.Or(s.Values.State, s.terraform.State) }

func jobsOf(r Request) int {
	switch {
	case r.Action.AllowWrites, r.Timed():
		return 1
	case r.Jobs > 0:
		return r.Jobs
	}
	// Every probe reads from the user's APIs, and may need 2 GB of memory.
	return max(1, min(runtime.GOMAXPROCS(0), 4, int(memory.TotalMemory()>>31)))
}
