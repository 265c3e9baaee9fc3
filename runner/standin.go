package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

// realCLIVar names the CLI for which this program stands in, as a script's `terraform`.
// An apply needs the variables, but must not get them with a saved plan, and only its arguments tell.
const realCLIVar = "TFBISECT_REAL_CLI"

// standInForCLI returns unless this process is a script's `terraform` or `tofu`.
func standInForCLI() {
	cli := os.Getenv(realCLIVar)
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	if cli == "" || name != "terraform" && name != "tofu" {
		return
	}
	if appliesSavedPlan(os.Args[1:]) {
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
