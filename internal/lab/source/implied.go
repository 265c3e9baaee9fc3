package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// Implied is what the user's own command would get from TF_CLI_ARGS and from a Terragrunt unit's extra_arguments.
// Its paths are absolute.
type Implied struct {
	// Options go before those of the command line. A script has none, as each of its commands has its own.
	Options   []string
	perScript map[string]scriptOptions
	// vars are the first of the configuration's.
	vars []workspace.Var
	// State is the -state, which Terraform ignores unless the backend is local.
	State string
	Init  tfcmd.Init
	notes []string
}

// scriptOptions are those of one command in a script. Its variables are Implied.vars[From:To].
type scriptOptions struct {
	Args     []string
	From, To int
}

// scriptCommands are those that take variables.
var scriptCommands = []string{"plan", "apply", "destroy", "refresh", "import", "console", "test", "query"}

const extraArguments = "the unit's extra_arguments"

// readImplied reads the options for a command that runs in m.Dir. The rest of m is empty unless it is a unit.
func readImplied(c trial.Command, m terragrunt.Module, getenv func(string) string) (Implied, error) {
	init, err := readInit(m, getenv)
	if err != nil {
		return Implied{}, err
	}
	im := Implied{Init: init}
	extra := tfcmd.Source{Name: extraArguments, Args: m.Args}
	if c.Kind == trial.Script {
		return im, im.readForScript(m.Dir, extra, getenv)
	}
	sources, err := tfcmd.EnvSources(getenv, tfcmd.EnvNames(c.Name())...)
	if err != nil {
		return im, err
	}
	if im.Options, err = im.add(m.Dir, append(sources, extra)...); err != nil {
		return im, err
	}
	if c.Applies() && getenv("TF_CLI_ARGS_plan") != "" {
		im.notes = append(im.notes, fmt.Sprintf("TF_CLI_ARGS_plan was not used, as `terraform %s` does not read it. "+
			"If you apply a saved plan, set TF_CLI_ARGS_%[1]s to the same.", c.Name()))
	}
	return im, nil
}

// add takes the variables and the state of the sources, and returns their other options.
func (im *Implied) add(dir string, sources ...tfcmd.Source) ([]string, error) {
	c, err := tfcmd.Implied(sources...)
	if err != nil {
		return nil, err
	}
	for _, v := range c.Vars {
		if v.File != "" {
			v.File = disk.Resolve(dir, v.File)
		}
		im.vars = append(im.vars, v)
	}
	if c.State != "" {
		state := disk.Resolve(dir, c.State)
		if im.State != "" && im.State != state {
			return nil, errors.New("TF_CLI_ARGS gives the script's commands different states: leave in one -state")
		}
		im.State = state
	}
	for _, source := range sources {
		note := "The options in " + source.Name + " were used."
		if matters(source) && !slices.Contains(im.notes, note) {
			im.notes = append(im.notes, note)
		}
	}
	return c.Args(), nil
}

// matters reports whether a source has an option that is neither ignored nor dropped.
func matters(source tfcmd.Source) bool {
	c, err := tfcmd.Implied(source)
	return err != nil || len(c.Vars) > 0 || c.State != "" || len(c.Args()) > 0
}

func (im *Implied) readForScript(dir string, extra tfcmd.Source, getenv func(string) string) error {
	im.perScript = map[string]scriptOptions{}
	for _, command := range scriptCommands {
		sources, err := tfcmd.EnvSources(getenv, tfcmd.EnvNames(command)...)
		if err != nil {
			return err
		}
		from := len(im.vars)
		args, err := im.add(dir, sources...)
		if err != nil {
			return err
		}
		if len(args) > 0 || len(im.vars) > from {
			im.perScript[command] = scriptOptions{Args: args, From: from, To: len(im.vars)}
		}
	}
	args, err := im.add(dir, extra)
	if len(args) > 0 {
		im.notes = append(im.notes, "A script runs Terraform itself, so of "+extraArguments+" it got only variables.")
	}
	return err
}

// readInit reads the options of the init that comes before any command.
func readInit(m terragrunt.Module, getenv func(string) string) (tfcmd.Init, error) {
	sources, err := tfcmd.EnvSources(getenv, "TF_CLI_ARGS_init")
	if err != nil {
		return tfcmd.Init{}, err
	}
	init, err := tfcmd.ImpliedInit(append(sources, tfcmd.Source{Name: extraArguments, Args: m.InitArgs})...)
	for i, item := range init.BackendConfig {
		if item != "" && !strings.Contains(item, "=") {
			init.BackendConfig[i] = disk.Resolve(m.Dir, item)
		}
	}
	init.BackendConfig = slices.DeleteFunc(init.BackendConfig, func(item string) bool { return item == "" })
	for i, dir := range init.PluginDirs {
		init.PluginDirs[i] = disk.Resolve(m.Dir, dir)
	}
	return init, err
}

// Digest changes when the options do. It is "" if there are none. The variables are among the configuration's.
func (im Implied) Digest() string {
	digest := shellquote.Join(im.Options...)
	if len(im.perScript) > 0 {
		text, _ := json.Marshal(im.perScript) // strings and numbers cannot fail
		digest += string(text)
	}
	return digest
}

// ScriptEnv gives each command of a script its own options, and those of the sandbox's variable files that are not
// another command's. A configuration that reduce has made has its variables merged, and all commands get those.
func (im Implied) ScriptEnv(varFiles []string, merged bool) map[string]string {
	env := map[string]string{}
	if len(im.perScript) == 0 {
		return env
	}
	shared := 0
	for _, options := range im.perScript {
		shared = max(shared, options.To)
	}
	for _, command := range scriptCommands {
		own := im.perScript[command]
		files := varFiles
		if !merged {
			files = slices.Concat(varFiles[own.From:own.To], varFiles[shared:])
		}
		args := slices.Clone(own.Args)
		for _, file := range files {
			args = append(args, "-var-file="+file)
		}
		env["TF_CLI_ARGS_"+command] = shellquote.Join(args...)
	}
	return env
}
