package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/spool"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// assignedVar has the address of the spool for the variables that a script gives.
const assignedVar = "TFBISECT_ASSIGNED"

// Assigned visits the variables that a script's `terraform` has been given since the last call. Each is a NAME=VALUE
// with no file, or the name and text of a variables file that is not the sandbox's own. It needs Job.Tap.
// After an error, something is missing.
func (r *Run) Assigned(visit func(file, text string)) error {
	if r.assigned == nil {
		return nil
	}
	return r.assigned.ReadNew(func(record []byte) {
		file, text, _ := bytes.Cut(record, []byte{0})
		if !slices.Contains(r.ownVariables, string(text)) {
			visit(string(file), string(text))
		}
	})
}

// watchVariables readies Assigned for a script with this environment.
func (r *Run) watchVariables(env map[string]string) (err error) {
	if r.assigned, err = spool.New(r.path("assigned")); err != nil {
		return err
	}
	env[assignedVar] = string(r.assigned.Address)
	for _, file := range slices.Concat(autoVarFiles(r.Sandbox.Dir), r.Sandbox.VarFiles) {
		if text, err := os.ReadFile(pathFrom(r.Sandbox.Dir, file)); err == nil {
			r.ownVariables = append(r.ownVariables, string(text))
		}
	}
	return nil
}

func pathFrom(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// noteVariables is the other end of Assigned, in the process that stands in for a script's `terraform`.
func noteVariables(to spool.Address, args []string) {
	dir := "."
	if given := optionValues(args, "chdir"); len(given) > 0 {
		dir = given[0]
	}
	args = withImplied(args)
	for _, assignment := range assignmentsIn(args, os.Environ()) {
		to.Add([]byte("\x00" + assignment))
	}
	for _, file := range slices.Concat(autoVarFiles(dir), optionValues(args, "var-file")) {
		file = pathFrom(dir, file)
		if info, err := os.Stat(file); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			to.Lose() // to read a pipe would take its text from Terraform
		} else if text, err := os.ReadFile(file); err == nil { // or else Terraform fails too
			to.Add(append([]byte(filepath.Base(file)+"\x00"), text...))
		}
	}
}

// withImplied adds the options that TF_CLI_ARGS and its like give to the command.
func withImplied(args []string) []string {
	if words := wordsIn(args); len(words) > 0 {
		sources, _ := tfcmd.EnvSources(os.Getenv, tfcmd.EnvNames(words[0])...) // Terraform refuses what cannot be split
		for _, source := range sources {
			args = slices.Concat(args, source.Args)
		}
	}
	return args
}

func autoVarFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // Terraform reports that
	for _, entry := range entries {
		if tflang.IsAutoVarFile(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// assignmentsIn returns the NAME=VALUE of each -var and TF_VAR_.
func assignmentsIn(args, environ []string) []string {
	all := optionValues(args, "var")
	for _, entry := range environ {
		if assignment, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			all = append(all, assignment)
		}
	}
	return all
}

func optionValues(args []string, name string) (values []string) {
	for i, arg := range args {
		option, value, joined := strings.Cut(arg, "=")
		switch {
		case option != "-"+name && option != "--"+name:
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}
