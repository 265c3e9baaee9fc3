package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A program is the user's Terragrunt.
type program struct {
	path, scratch string
	// terraform is what it asks for a version, and for the outputs of stand-ins. It may be empty.
	terraform string
}

// findProgram goes by the commands that Terragrunt lists, as builds from source have no version number.
// The check must come first: an older one hands a command that it does not know to Terraform, hooks and all.
func findProgram(ctx context.Context, scratch string) (program, error) {
	path, err := exec.LookPath("terragrunt")
	if err != nil {
		return program{}, errors.New("this is a Terragrunt unit, and terragrunt is not on PATH: install it, or add it")
	}
	p := program{path: path, scratch: scratch}
	help, err := p.run(ctx, scratch, p.env(), "--help")
	if err == nil && !hasCommands(string(help)) {
		err = fmt.Errorf("%s is too old, as it lacks the commands render and exec: use Terragrunt 0.79 or later", path)
	}
	return p, err
}

var neededCommand = lazyregexp.New(`(?m)^ +(render|exec) `)

func hasCommands(help string) bool {
	found := map[string]bool{}
	for _, match := range neededCommand.FindAllStringSubmatch(help, -1) {
		found[match[1]] = true
	}
	return found["render"] && found["exec"]
}

// unsafeSetting matches the variables that would have Terragrunt write somewhere, print something else, or work on
// other units. Other names with its prefixes must stay, as configurations read their own with get_env.
var unsafeSetting = lazyregexp.New(`^(TG|TERRAGRUNT)_(ALL|GRAPH|(RENDER|REPORT|TELEMETRY|QUEUE)_.*|FILTER.*|` +
	`WORKING_DIR|DOWNLOAD|DOWNLOAD_DIR|IN_DOWNLOAD_DIR|SOURCE|PROVIDER_CACHE.*|DEBUG|INPUTS_DEBUG|BACKEND_BOOTSTRAP|` +
	`(JSON_)?OUT(_DIR)?|LOG_(LEVEL|FORMAT|CUSTOM_FORMAT|DISABLE)|JSON_LOG|TF_?PATH|AUTO_INIT)$`)

// env is the user's environment, made safe.
func (p program) env() map[string]string {
	env := environ.Split(os.Environ())
	maps.DeleteFunc(env, func(name, _ string) bool { return name == "PWD" || unsafeSetting.MatchString(name) })
	maps.Copy(env, map[string]string{
		"TG_NON_INTERACTIVE": "true", "TG_NO_COLOR": "true", "TG_NO_TIPS": "true",
		"TG_LOG_LEVEL": "warn", "TG_LOG_CUSTOM_FORMAT": "%msg",
		"TG_NO_AUTO_INIT": "true", "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true", "CHECKPOINT_DISABLE": "1",
		"TMPDIR": p.scratch, "TMP": p.scratch, "TEMP": p.scratch,
	})
	if p.terraform != "" {
		env["TG_TF_PATH"] = p.terraform
	}
	return env
}

// excusedFailure matches what render only warns of, to go on with mock outputs or empty inputs. A plan would fail.
var excusedFailure = lazyregexp.New(`fallback to mock outputs|Failed to decode inputs`)

// run returns Terragrunt's standard output.
func (p program) run(ctx context.Context, dir string, env map[string]string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := launch.Command(ctx, dir, launch.Spec{Path: p.path, Env: env}, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	said := strings.TrimSpace(ansi.Strip(stderr.String()))
	if err != nil || excusedFailure.MatchString(said) {
		return nil, fmt.Errorf("terragrunt %s failed:\n%s", args[0], cmp.Or(said, fmt.Sprint(err)))
	}
	return stdout.Bytes(), nil
}
