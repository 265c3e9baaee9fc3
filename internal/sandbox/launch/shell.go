package launch

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Shell is Command for a line that the user wrote for the system's shell. It ignores spec.Path.
func Shell(ctx context.Context, dir string, spec Spec, script string) *exec.Cmd {
	call := shellCall(runtime.GOOS, os.Getenv("ComSpec"), script)
	spec.Path = call.path
	spec.commandLine = call.commandLine
	return Command(ctx, dir, spec, call.args...)
}

// A call is a program with its arguments or, for Windows, its whole command line.
type call struct {
	path        string
	args        []string
	commandLine string
}

func shellCall(goos, comSpec, script string) call {
	if goos != "windows" {
		return call{path: "/bin/sh", args: []string{"-c", script}}
	}
	// cmd.exe does not undo Go's quoting. With /S it drops the outer quotes and
	// reads the rest as if typed, and with /D it skips the registry's AutoRun.
	path := cmp.Or(comSpec, "cmd.exe")
	return call{path: path, commandLine: `"` + path + `" /D /S /C "` + script + `"`}
}

// QuotePath writes a path as one word for Shell.
func QuotePath(path string) string { return quotePath(runtime.GOOS, path) }

func quotePath(goos, path string) string {
	if goos != "windows" {
		return shellquote.Join(path)
	}
	// A path there holds no quotes. %NAME% expands even inside them, and ^ escapes only outside.
	return `"` + strings.NewReplacer("/", `\`, "%", `"^%"`).Replace(path) + `"`
}
