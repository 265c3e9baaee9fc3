package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

const (
	// realCLIVar names the CLI for which this program stands in, as a script's `terraform`.
	realCLIVar = "TFBISECT_REAL_CLI"
	// bareApplyVar is set if an apply must not get the variables with a saved plan, which only its arguments tell.
	bareApplyVar = "TFBISECT_BARE_APPLY"
	// assignedVar names the file that lists the variables that the script gave, each ended by a NUL.
	assignedVar, assignedFile = "TFBISECT_ASSIGNED", "assigned"
)

// standInForCLI returns unless this process is a script's `terraform` or `tofu`.
func standInForCLI() {
	cli := os.Getenv(realCLIVar)
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	if cli == "" || name != "terraform" && name != "tofu" {
		return
	}
	noteAssignments(os.Getenv(assignedVar), assignmentsIn(os.Args[1:], os.Environ()))
	if os.Getenv(bareApplyVar) != "" && appliesSavedPlan(os.Args[1:]) {
		_ = os.Unsetenv("TF_CLI_ARGS_apply")
	}
	fmt.Fprintln(os.Stderr, "tfbisect:", launch.Become(cli, os.Args[1:]))
	os.Exit(127)
}

func appliesSavedPlan(args []string) bool {
	var words []string
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
		} else if tfcmd.TakesValue(strings.TrimLeft(args[i], "-")) {
			i++
		}
	}
	return len(words) > 1 && words[0] == "apply"
}

// assignmentsIn returns the NAME=VALUE of each -var and TF_VAR_.
func assignmentsIn(args, environ []string) (all []string) {
	for i, arg := range args {
		option, assignment, joined := strings.Cut(arg, "=")
		switch {
		case option != "-var" && option != "--var":
		case joined:
			all = append(all, assignment)
		case i+1 < len(args):
			all = append(all, args[i+1])
		}
	}
	for _, entry := range environ {
		if assignment, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			all = append(all, assignment)
		}
	}
	return all
}

func noteAssignments(path string, assignments []string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil { // or else the run has ended
		_, _ = file.WriteString(strings.Join(assignments, "\x00") + "\x00") // a full disk ends the run
		_ = file.Close()
	}
}

// Assigned returns the NAME=VALUE of each variable that a script's `terraform` has had from -var or TF_VAR_.
func (r *Run) Assigned() []string {
	noted, _ := os.ReadFile(r.path(assignedFile)) // it may have run none
	return strings.FieldsFunc(string(noted), func(r rune) bool { return r == 0 })
}
