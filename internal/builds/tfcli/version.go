package tfcli

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// versionTimeout leaves a version manager time to install the release that it selects.
const versionTimeout = 5 * time.Minute

var (
	bannerLine   = lazyregexp.New(`(?m)^(Terraform|OpenTofu) v(\d+\.\d+\.\d+(?:-[\w.]+)?)`)
	platformLine = lazyregexp.New(`(?m)^on ([a-z0-9]+_[a-z0-9]+)\r?$`)
	// Every release of both CLIs logs its own command line when it starts.
	argumentsLine = lazyregexp.New(`CLI args: \[\]string\{("(?:[^"\\]|\\.)*")`)
	logLine       = lazyregexp.New(`\[(INFO|WARN)\]`)
)

// askVersion runs `path version` in dir. It also returns the name under which the CLI itself was started,
// which is empty if that did not show.
func askVersion(ctx context.Context, dir, path string, users environ.Overlay) (cli CLI, startedAs string, err error) {
	env := launch.TerraformEnv(users)
	env["TF_LOG"] = "INFO"
	// The wrapper of hashicorp/setup-terraform would overwrite the outputs of the user's CI step.
	env["GITHUB_OUTPUT"] = os.DevNull

	limited, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := launch.Command(limited, dir, launch.Spec{Path: path, Env: env}, "version")
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	runErr := cmd.Run()
	if ctx.Err() != nil {
		return CLI{}, "", ctx.Err()
	}

	output := ansi.Strip(stdout.String() + "\n" + stderr.String())
	cli, startedAs, ok := parseVersion(output)
	if !ok {
		return CLI{}, "", fmt.Errorf("%s does not answer like Terraform or OpenTofu%s: "+
			"name one that does with --terraform", path, describeAnswer(output, runErr))
	}
	cli.Path = path
	cli.wrapped = !isExecutableItself(path, startedAs)
	return cli, startedAs, nil
}

// parseVersion reads the output and the log of `terraform version`.
func parseVersion(output string) (cli CLI, startedAs string, ok bool) {
	banner := bannerLine.FindStringSubmatch(output)
	if banner == nil {
		return CLI{}, "", false
	}
	v, err := version.NewVersion(banner[2])
	if err != nil {
		return CLI{}, "", false
	}
	cli = CLI{Version: v, Tofu: banner[1] == "OpenTofu", Platform: release.NativePlatform}
	if platform := platformLine.FindStringSubmatch(output); platform != nil {
		cli.Platform = platform[1]
	}
	// A wrapper may ask other releases for their versions before it starts the one that it selects.
	if starts := argumentsLine.FindAllStringSubmatch(output, -1); starts != nil {
		startedAs, _ = strconv.Unquote(starts[len(starts)-1][1])
	}
	return cli, startedAs, true
}

// isExecutableItself reports whether path is the CLI, and not something that starts it.
func isExecutableItself(path, startedAs string) bool {
	if startedAs != path {
		return false
	}
	// A script can hand its own name on, but it is no Go program.
	_, err := buildinfo.ReadFile(path)
	return err == nil
}

// describeAnswer quotes the first thing that a program printed, or else says how it ended.
func describeAnswer(output string, runErr error) string {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line != "" && !logLine.MatchString(line) {
			return fmt.Sprintf(" (it printed %.200q)", line)
		}
	}
	if runErr != nil {
		return fmt.Sprintf(" (%v)", runErr)
	}
	return ""
}
