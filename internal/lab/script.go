package lab

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// firstFatalExit is the lowest exit code by which a script ends the search, as in git bisect run.
const firstFatalExit = 128

// runScript lets a script that has begun run to its end, even if its result is no longer needed.
// Stopped midway, it could leave a lock or half a change behind, and every later run would fail on that.
func runScript(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	if err := ctx.Err(); err != nil {
		return trial.Result{}, err
	}
	env := l.Input.Implied.ScriptEnv(s.job.Sandbox.VarFiles, !l.hasUsersVariables(s.Config))
	env["TFBISECT_VERSION"] = s.Label
	outcome, err := s.job.Script(l.lifetime, locateScript(s.Command.Shell, l.Origin()), s.Builds.Pinned(), env)
	if err != nil {
		return trial.Result{}, err
	}
	res := resultOf(trial.Scripting, outcome)
	if res.ExitCode >= firstFatalExit && res.Cut == "" {
		return res, fmt.Errorf("the script exited with %d on %s, which ends the search", res.ExitCode, s.Label)
	}
	return res, nil
}

// hasUsersVariables reports whether a snapshot is the user's configuration, with whatever versions of its modules.
func (l *Lab) hasUsersVariables(snapshot *workspace.Snapshot) bool {
	l.variants.mu.Lock()
	defer l.variants.mu.Unlock()
	return snapshot == l.Snapshot || slices.Contains(slices.Collect(maps.Values(l.variants.made)), snapshot)
}

// locateScript makes a command like ./check.sh work in the sandbox, even if the
// file is in the current directory and not in the configuration's.
func locateScript(script, configDir string) string {
	word, rest, _ := strings.Cut(script, " ")
	_, missing := os.Stat(filepath.Join(configDir, word))
	if missing == nil && filepath.IsLocal(word) || !strings.ContainsAny(word, `/\`) {
		return script
	}
	path, err := filepath.Abs(word)
	if err != nil {
		return script
	}
	if _, err := os.Stat(path); err != nil {
		return script
	}
	return strings.TrimSpace(launch.QuotePath(path) + " " + rest)
}
