package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/secret/spool"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

const (
	// realCLIVar names the CLI for which this program stands in, as a script's `terraform`.
	realCLIVar = "TFBISECT_REAL_CLI"
	// bareApplyVar is set if an apply must not get the variables with a saved plan, which only its arguments tell.
	bareApplyVar = "TFBISECT_BARE_APPLY"
)

// standInForCLI returns unless this process is a script's `terraform` or `tofu`.
func standInForCLI() {
	cli := os.Getenv(realCLIVar)
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	if cli == "" || name != "terraform" && name != "tofu" {
		return
	}
	noteVariables(spool.Address(os.Getenv(assignedVar)), os.Args[1:])
	if os.Getenv(bareApplyVar) != "" && appliesSavedPlan(os.Args[1:]) {
		_ = os.Unsetenv("TF_CLI_ARGS_apply")
	}
	fmt.Fprintln(os.Stderr, "tfbisect:", launch.Become(cli, os.Args[1:]))
	os.Exit(127)
}

func appliesSavedPlan(args []string) bool {
	words := wordsIn(args)
	return len(words) > 1 && words[0] == "apply"
}

// wordsIn returns the command's name and its arguments, without the options.
func wordsIn(args []string) (words []string) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
		} else if tfcmd.TakesValue(strings.TrimLeft(args[i], "-")) {
			i++
		}
	}
	return words
}
