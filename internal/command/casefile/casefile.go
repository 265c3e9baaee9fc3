// Package casefile reads tfbisect.hcl, in which a directory keeps the options that reproduce its failure.
package casefile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// Name is the file in which a configuration's directory keeps its options.
const Name = "tfbisect.hcl"

// A File holds a directory's options. Whoever wrote it need not be the user, so it
// must never gain one that allows writes, runs a command or says where builds come from.
type File struct {
	Provider  string            `hcl:"provider,optional"`
	Apply     *bool             `hcl:"apply,optional"`
	Destroy   bool              `hcl:"destroy,optional"`
	Refresh   *bool             `hcl:"refresh,optional"`
	Targets   []string          `hcl:"targets,optional"`
	VarFiles  []string          `hcl:"var_files,optional"`
	Vars      map[string]string `hcl:"vars,optional"`
	State     string            `hcl:"state,optional"`
	Workspace string            `hcl:"workspace,optional"`
	Repeat    int               `hcl:"repeat,optional"`
	Timeout   string            `hcl:"timeout,optional"`

	dir     string
	timeout time.Duration
}

// exists reports whether dir is a directory with a case file, readable or not.
func exists(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, Name))
	return disk.IsDir(dir) && !errors.Is(err, fs.ErrNotExist)
}

// Read reads a directory's case file. If there is none, the result sets nothing.
func Read(dir string) (File, error) {
	c := File{dir: dir}
	path := filepath.Join(dir, Name)
	if !exists(dir) {
		return c, nil
	}
	file, err := tflang.ParseFile(path)
	if err != nil {
		return c, err
	}
	if diags := gohcl.DecodeBody(file.Body, nil, &c); diags.HasErrors() {
		return c, diags
	}
	if c.Destroy && c.Apply != nil && *c.Apply {
		return c, fmt.Errorf("%s sets both apply and destroy: leave one out", path)
	}
	if c.Timeout != "" {
		if c.timeout, err = time.ParseDuration(c.Timeout); err != nil {
			return c, fmt.Errorf("%s: timeout %q is not a duration such as \"5m\"", path, c.Timeout)
		}
	}
	return c, nil
}

// An option is one that a case file sets.
type option struct {
	name string
	// outrankedBy are the flags that say the same thing, or that it cannot go with.
	outrankedBy []string
	set         func(*spec.Request)
}

// These marks stand among the names of flags.
const (
	namesCommand = "a command after --"
	settlesState = "a command with its own state, or none"
	judgesPlan   = "--fail-on change or replace, whose meaning an apply would alter"
)

// options lists what the file sets.
func (c File) options() (all []option) {
	add := func(name string, isSet bool, outrankedBy []string, set func(*spec.Request)) {
		if isSet {
			all = append(all, option{name, outrankedBy, set})
		}
	}
	command := []string{"apply", "destroy", judgesPlan, namesCommand}
	add("provider", c.Provider != "", []string{"provider", "core", "module"},
		func(r *spec.Request) { r.Subject.Provider = c.Provider })
	add("apply", c.Apply != nil && *c.Apply, command, func(r *spec.Request) { r.Action.Name = tfcmd.Apply })
	add("destroy", c.Destroy, command, func(r *spec.Request) { r.Action.Name = tfcmd.Destroy })
	add("refresh", c.Refresh != nil && !*c.Refresh, []string{"refresh", namesCommand},
		func(r *spec.Request) { r.Action.NoRefresh = true })
	add("targets", len(c.Targets) > 0, []string{"target", namesCommand},
		func(r *spec.Request) { r.Action.Targets = c.Targets })
	add("vars", len(c.Vars) > 0, nil,
		func(r *spec.Request) { r.Values.Vars = before(r.Values.Vars, c.assignments()) })
	add("var_files", len(c.VarFiles) > 0, nil,
		func(r *spec.Request) { r.Values.Vars = before(r.Values.Vars, c.varFiles()) })
	add("state", c.State != "", []string{"state", "backend-config", settlesState},
		func(r *spec.Request) { r.Values.State = c.path(c.State) })
	add("workspace", c.Workspace != "", []string{"workspace"},
		func(r *spec.Request) { r.Values.Workspace = c.Workspace })
	add("repeat", c.Repeat != 0, []string{"repeat"}, func(r *spec.Request) { r.Repeat = c.Repeat })
	add("timeout", c.Timeout != "", []string{"timeout"}, func(r *spec.Request) { r.Timeout = c.timeout })
	return all
}

func (c File) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}

func (c File) varFiles() (vars []workspace.Var) {
	for _, name := range c.VarFiles {
		vars = append(vars, workspace.Var{File: c.path(name)})
	}
	return vars
}

func (c File) assignments() (vars []workspace.Var) {
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		vars = append(vars, workspace.Var{Assignment: name + "=" + c.Vars[name]})
	}
	return vars
}

// before puts the weaker variables first, as the last value of a name wins. It repeats none.
func before(given, weaker []workspace.Var) []workspace.Var {
	return append(slices.DeleteFunc(weaker, func(v workspace.Var) bool { return slices.Contains(given, v) }), given...)
}

// Override returns a request with all of the file's options in place of its own, as for one case among many.
func (c File) Override(r spec.Request) spec.Request {
	for _, o := range c.options() {
		o.set(&r)
	}
	return r
}

// WithDefaults returns the options with those of their directory's case file that the user has not
// overruled, and a note that says which. given are the names of the flags on the command line.
func WithDefaults(o session.Options, given []string) (session.Options, error) {
	if !exists(o.Path) {
		return o, nil
	}
	// Its workspace, state, targets and variables would decide what is really changed.
	if o.Request.Action.AllowWrites || o.Request.Action.Script != "" {
		o.Notes = append(slices.Clip(o.Notes), Name+" was not read, as --allow-writes and --script can change "+
			"real things. Give its options as flags.")
		return o, nil
	}
	c, err := Read(o.Path)
	if err != nil {
		return o, fmt.Errorf("%w\nCorrect that file, or give --no-case-file", err)
	}
	var notes []string
	o.Request, notes = c.applyDefaults(o.Request, given, tflang.MayRunCommands(o.Path))
	o.Notes = slices.Concat(o.Notes, notes)
	return o, nil
}

// applyDefaults is the decision behind WithDefaults. runsCommands says
// whether an apply may run a provisioner or an action.
func (c File) applyDefaults(r spec.Request, given []string, runsCommands bool) (spec.Request, []string) {
	given = slices.Concat(given, marksOf(r))
	var used, outranked, notes []string
	for _, o := range c.options() {
		switch {
		case slices.ContainsFunc(o.outrankedBy, func(flag string) bool { return slices.Contains(given, flag) }):
			outranked = append(outranked, o.name)
		case runsCommands && (o.name == "apply" || o.name == "destroy"):
			notes = append(notes, fmt.Sprintf("%s sets %s, which was left out: the configuration may have "+
				"provisioners, and a file alone does not start those. Give --%[2]s to run them behind the fence.",
				Name, o.name))
		default:
			o.set(&r)
			used = append(used, o.name)
		}
	}
	var sentences []string
	if len(used) > 0 {
		sentences = append(sentences, "These options came from "+Name+": "+strings.Join(used, ", ")+".")
	}
	if len(outranked) > 0 {
		sentences = append(sentences,
			"The command line overrode "+strings.Join(outranked, ", ")+" in "+Name+".")
	}
	return r, append(sentences, notes...)
}

// marksOf returns what a request says of the command, beyond the names of its flags.
func marksOf(r spec.Request) (marks []string) {
	if r.JudgesChanges() {
		marks = append(marks, judgesPlan)
	}
	if len(r.Action.Line) == 0 {
		return marks
	}
	line, _ := r.Action.ParseLine() // spec.New reports a faulty command
	if line.State != "" || line.Stateless() {
		marks = append(marks, settlesState)
	}
	return append(marks, namesCommand)
}

// WithValues is WithDefaults for only the variables, the state, the workspace and the timeout.
// The rest of the file is about one failure, and could hide another.
func WithValues(o session.Options) (session.Options, error) {
	c, err := Read(o.Path)
	if err != nil {
		return o, err
	}
	values := File{
		VarFiles: c.VarFiles, Vars: c.Vars, State: c.State, Workspace: c.Workspace, Timeout: c.Timeout,
		dir: c.dir, timeout: c.timeout,
	}
	r := o.Request
	var given []string
	for flag, isGiven := range map[string]bool{
		"state": r.Values.State != "", "backend-config": len(r.Values.BackendConfig) > 0,
		"workspace": r.Values.Workspace != "", "timeout": r.Timeout != 0,
	} {
		if isGiven {
			given = append(given, flag)
		}
	}
	var notes []string
	o.Request, notes = values.applyDefaults(r, given, false)
	o.Notes = slices.Concat(o.Notes, notes)
	return o, nil
}
