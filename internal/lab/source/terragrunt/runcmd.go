package terragrunt

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// runCmdOptions may come before the program in a call of run_cmd.
var runCmdOptions = []string{"--terragrunt-quiet", "--terragrunt-global-cache", "--terragrunt-no-cache"}

// runCmdEdit has a call of run_cmd go through runOutside. In the mirror, a program would see links for files.
func (r rewriter) runCmdEdit(call *hclsyntax.FunctionCallExpr) edit {
	var words []string
	for _, arg := range call.Args {
		value, diags := arg.Value(nil)
		if diags.HasErrors() || value.Type() != cty.String || value.IsNull() ||
			!slices.Contains(runCmdOptions, value.AsString()) {
			break
		}
		words = append(words, quote(value.AsString()))
	}
	words = append(words, quote(r.self), quote(runArg), quote(r.mirror.top), quote(r.mirror.volume))
	return replacing(call.OpenParenRange, "("+strings.Join(words, ", ")+", ")
}

// runOutside runs the command of a run_cmd in the user's directory that the current one mirrors, and returns
// its exit code.
func runOutside(m *mirror, args []string) (int, error) {
	for len(args) > 0 && slices.Contains(runCmdOptions, args[0]) {
		args = args[1:]
	}
	if len(args) == 0 {
		return 0, errors.New("run_cmd names no program")
	}
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	for i, arg := range args {
		args[i] = m.unplace(arg)
	}
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // it is stopped with Terragrunt's other processes
	cmd.Dir = m.unplace(dir + string(filepath.Separator))
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err = cmd.Run()
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}
