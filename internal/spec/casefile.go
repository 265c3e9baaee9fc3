package spec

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

	"github.com/tfbisect/tfbisect/internal/disk"
	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// CaseFileName is the file in which a configuration's directory keeps its options.
const CaseFileName = "tfbisect.hcl"

// A CaseFile holds a directory's options. Whoever wrote it need not be the user, so it
// must never gain one that allows writes, runs a command or says where builds come from.
type CaseFile struct {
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

// hasCaseFile reports whether dir is a directory with a case file, readable or not.
func hasCaseFile(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, CaseFileName))
	return disk.IsDir(dir) && !errors.Is(err, fs.ErrNotExist)
}

// ReadCaseFile reads a directory's case file. If there is none, the result sets nothing.
func ReadCaseFile(dir string) (CaseFile, error) {
	c, path := CaseFile{dir: dir}, filepath.Join(dir, CaseFileName)
	if !hasCaseFile(dir) {
		return c, nil
	}
	file, err := tflang.ParseFile(path)
	if err != nil {
		return c, err
	}
	if diags := gohcl.DecodeBody(file.Body, nil, &c); diags.HasErrors() {
		return c, diags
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
	set         func(*Flags)
}

// These marks stand among the names of flags.
const (
	namesCommand = "a command after --"
	settlesState = "a command with its own state, or none"
	judgesPlan   = "--fail-on change or replace, whose meaning an apply would alter"
)

// options lists what the file sets.
func (c CaseFile) options() (all []option) {
	add := func(name string, isSet bool, set func(*Flags), outrankedBy ...string) {
		if isSet {
			all = append(all, option{name, outrankedBy, set})
		}
	}
	command := []string{"apply", "destroy", judgesPlan, namesCommand}
	add("provider", c.Provider != "", func(f *Flags) { f.Provider = c.Provider }, "provider", "core", "module")
	add("apply", c.Apply != nil && *c.Apply, func(f *Flags) { f.Apply = true }, command...)
	add("destroy", c.Destroy, func(f *Flags) { f.Destroy = true }, command...)
	add("refresh", c.Refresh != nil && !*c.Refresh, func(f *Flags) { f.NoRefresh = true }, "refresh", namesCommand)
	add("targets", len(c.Targets) > 0, func(f *Flags) { f.Targets = c.Targets }, "target", namesCommand)
	add("vars", len(c.Vars) > 0, func(f *Flags) { f.Vars = before(f.Vars, c.assignments()) })
	add("var_files", len(c.VarFiles) > 0, func(f *Flags) { f.Vars = before(f.Vars, c.varFiles()) })
	add("state", c.State != "", func(f *Flags) { f.State = c.path(c.State) }, "state", "backend-config", settlesState)
	add("workspace", c.Workspace != "", func(f *Flags) { f.Workspace = c.Workspace }, "workspace")
	add("repeat", c.Repeat != 0, func(f *Flags) { f.Repeat = c.Repeat }, "repeat")
	add("timeout", c.Timeout != "", func(f *Flags) { f.Timeout = c.timeout }, "timeout")
	return all
}

func (c CaseFile) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}

func (c CaseFile) varFiles() (vars []workspace.Var) {
	for _, name := range c.VarFiles {
		vars = append(vars, workspace.Var{File: c.path(name)})
	}
	return vars
}

func (c CaseFile) assignments() (vars []workspace.Var) {
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		vars = append(vars, workspace.Var{Assignment: name + "=" + c.Vars[name]})
	}
	return vars
}

// before puts the weaker variables first, as the last value of a name wins. It repeats none.
func before(given, weaker []workspace.Var) []workspace.Var {
	return append(slices.DeleteFunc(weaker, func(v workspace.Var) bool { return slices.Contains(given, v) }), given...)
}

// Over returns the flags with all of the file's options in place of theirs, as for one case among many.
func (c CaseFile) Over(f Flags) Flags {
	for _, o := range c.options() {
		o.set(&f)
	}
	return f
}

// WithCaseFile returns the flags with those options of their directory's case file that the user has not
// overruled, and a note that says which. given are the names of the flags on the command line.
func (f Flags) WithCaseFile(given []string) (Flags, error) {
	if !hasCaseFile(f.Dir) {
		return f, nil
	}
	// Its workspace, state, targets and variables would decide what is really changed.
	if f.AllowWrites || f.Script != "" {
		f.Notes = append(slices.Clip(f.Notes), CaseFileName+" was not read, as --allow-writes and --script can change "+
			"real things. Give its options as flags.")
		return f, nil
	}
	c, err := ReadCaseFile(f.Dir)
	if err != nil {
		return f, fmt.Errorf("%w\nCorrect that file, or give --no-case-file", err)
	}
	return c.under(f, given, tflang.MayRunCommands(f.Dir)), nil
}

// under is the decision behind WithCaseFile. runsCommands says whether an apply may run a provisioner or an action.
func (c CaseFile) under(f Flags, given []string, runsCommands bool) Flags {
	given = slices.Concat(given, f.marks())
	var used, outranked, notes []string
	for _, o := range c.options() {
		switch {
		case slices.ContainsFunc(o.outrankedBy, func(flag string) bool { return slices.Contains(given, flag) }):
			outranked = append(outranked, o.name)
		case runsCommands && (o.name == "apply" || o.name == "destroy"):
			notes = append(notes, fmt.Sprintf("%s sets %s, which was left out: the configuration may have "+
				"provisioners, and a file alone does not start those. Give --%[2]s to run them behind the fence.",
				CaseFileName, o.name))
		default:
			o.set(&f)
			used = append(used, o.name)
		}
	}
	var sentences []string
	if len(used) > 0 {
		sentences = append(sentences, "These options came from "+CaseFileName+": "+strings.Join(used, ", ")+".")
	}
	if len(outranked) > 0 {
		sentences = append(sentences,
			"The command line outranked "+strings.Join(outranked, ", ")+" in "+CaseFileName+".")
	}
	f.Notes = slices.Concat(f.Notes, sentences, notes)
	return f
}

// marks returns what the flags say of the command, beyond their names.
func (f Flags) marks() (marks []string) {
	if f.JudgesChanges() {
		marks = append(marks, judgesPlan)
	}
	if len(f.Typed) == 0 {
		return marks
	}
	if typed, _ := typedCommand(f); typed.State != "" || typed.Stateless() { // New reports a faulty command
		marks = append(marks, settlesState)
	}
	return append(marks, namesCommand)
}
