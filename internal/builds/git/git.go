// Package git runs git without hooks, prompts, or the variables that point it at another repository.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// repositoryVariables point git at a repository. They are set when tfbisect runs
// from a hook or an alias, and would turn a checkout onto the user's files.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_CONFIG",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PREFIX",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_ATTR_SOURCE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// settings override the user's configuration, which otherwise applies for the
// sake of its credentials and proxies.
var settings = []string{
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.autocrlf=false",
	"-c", "core.sparseCheckout=false", "-c", "core.longpaths=true", "-c", "submodule.recurse=false",
	"-c", "gc.auto=0", "-c", "protocol.ext.allow=never", "-c", "clone.defaultRemoteName=origin",
}

// Command prepares a child that cannot be pointed at the user's repository and
// does not wait for a password.
func Command(ctx context.Context, dir, program string, extra map[string]string, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	env := environ.Split(os.Environ())
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.Contains(repositoryVariables, strings.ToUpper(name))
	})
	maps.Copy(env, map[string]string{
		"PWD": dir, "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_LFS_SKIP_SMUDGE": "1",
	})
	maps.Copy(env, extra)
	return launch.Command(ctx, dir, launch.Spec{Path: path, Env: env}, args...), nil
}

// errNone is how git's queries say that they found nothing: status 1, in silence.
var errNone = errors.New("git found nothing")

// WithInput is Run with text on git's standard input.
func WithInput(ctx context.Context, dir, input string, args ...string) (string, error) {
	return run(ctx, dir, input, nil, args)
}

// WithEnv is Run with further environment variables.
func WithEnv(ctx context.Context, dir string, env map[string]string, args ...string) (string, error) {
	return run(ctx, dir, "", env, args)
}

func run(ctx context.Context, dir, input string, env map[string]string, args []string) (string, error) {
	cmd, err := Command(ctx, dir, "git", env, slices.Concat(settings, args)...)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case stderr.Len() > 0:
		return "", fmt.Errorf("git %s: %s", subcommand(args), Plain(stderr.String()))
	case cmd.ProcessState.ExitCode() == 1:
		return "", errNone
	default:
		return "", fmt.Errorf("git %s: %w", subcommand(args), err)
	}
}

// subcommand finds the command's name after git's own options.
func subcommand(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "-c") {
			return arg
		}
	}
	return args[0]
}

// Run returns what git printed, without its last line feed.
func Run(ctx context.Context, dir string, args ...string) (string, error) {
	return WithInput(ctx, dir, "", args...)
}

// Query is Run for commands that may find nothing, which gives "".
func Query(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Run(ctx, dir, args...)
	if errors.Is(err, errNone) {
		return "", nil
	}
	return out, err
}

// Plain makes another program's output one line that is safe on a terminal.
func Plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || !unicode.IsGraphic(c) }), " ")
}
