// Package spec turns what the user typed into a Spec, which says what to investigate and never changes.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

// Flags are the command line's, as typed.
type Flags struct {
	Dir string // or a recording
	// Typed is the Terraform command after --.
	Typed []string
	// Implied are the options that go before its own, from TF_CLI_ARGS or a Terragrunt unit. No variable is among them.
	Implied []string

	Provider, Module, Bad, Good, Versions string
	Core, Prerelease, All                 bool
	Repo, Build                           string

	Match, FailOn, Script string
	Like                  *string // the text of LikeFile
	LikeFile              string

	Apply, Destroy, NoRefresh  bool
	AllowWrites, AllowReplace  bool
	Reset, State, Workspace    string
	Vars                       []workspace.Var
	Targets, BackendConfig     []string
	AllowReads, TrustProviders []string

	Mirror, ReleasesURL, ReleasesKey, Terraform string

	Repeat, Jobs    int
	Timeout         time.Duration
	Resume, Verbose bool

	// Notes say where flags came from that were not typed.
	Notes []string
}

// The values of --fail-on.
const (
	FailOnReplace = "replace"
	FailOnChange  = "change"
	FailOnTimeout = "timeout"
)

// FailOns lists them.
var FailOns = []string{FailOnReplace, FailOnChange, FailOnTimeout}

// JudgesChanges reports whether --fail-on is about what a plan would do.
func (f Flags) JudgesChanges() bool { return f.FailOn == FailOnReplace || f.FailOn == FailOnChange }

// conflict finds flags that do not go together, or not with the Terraform command that they amount to.
func (f Flags) conflict(c tfcmd.Command) error {
	changes, planFlags := c.Applies() || c.Name == tfcmd.Test, f.NoRefresh || len(f.Targets) > 0
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{f.Match != "" && f.Like != nil || f.FailOn != "" && (f.Match != "" || f.Like != nil),
			"give only one of --match, --like and --fail-on"},
		{f.FailOn != "" && !slices.Contains(FailOns, f.FailOn), "--fail-on takes replace, change or timeout"},
		{f.JudgesChanges() && f.Script != "",
			"--fail-on " + f.FailOn + " judges tfbisect's own plan: leave out --script"},
		{f.JudgesChanges() && (!c.Plans() || c.Destroy && c.Applies()),
			"--fail-on " + f.FailOn + " judges a plan, or the plan after an apply: it does not go with " + c.Name},
		{f.FailOn == FailOnTimeout && f.Jobs > 1, "--fail-on timeout times one run at a time: leave out --jobs"},
		{planFlags && !c.Plans(), c.Name + " takes neither --target nor --refresh"},
		{c.Stateless() && (f.State != "" || len(f.BackendConfig) > 0),
			c.Name + " reads no state: leave out --state and --backend-config"},
		{f.Core && f.Provider != "", "give either --core or --provider"},
		{f.Module != "" && (f.Core || f.Provider != "" || f.Repo != ""),
			"--module goes with none of --core, --provider and --repo"},
		{f.Apply && f.Destroy, "give either --apply or --destroy"},
		{f.Script != "" && (changes || planFlags),
			"--script runs its own commands: put --apply, --destroy, --target and --refresh into the script"},
		{f.AllowWrites && !changes, "--allow-writes needs --apply or --destroy, or test after --"},
		{len(f.AllowReads) > 0 && (!changes || f.AllowWrites),
			"--allow-reads needs --apply or --destroy behind the fence: anything else reads freely"},
		{f.Reset != "" && !f.AllowWrites,
			"--reset needs --allow-writes: otherwise nothing is changed that would need resetting"},
		{f.AllowReplace && f.Reset == "",
			"--allow-replace needs --allow-writes and --reset CMD, which must restore what is replaced"},
		{f.Build != "" && f.Repo == "", "--build needs --repo"},
		{f.Core && f.Repo != "", "--repo searches a provider's commits: leave it out with --core"},
		{f.Repeat < 0 || f.Jobs < 0 || f.Timeout < 0, "--repeat, --jobs and --timeout cannot be negative"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return nil
}

// OfPlan returns the flags of a plain plan of the same input, judged by --fail-on.
func (f Flags) OfPlan(failOn string) Flags {
	f.Match, f.Like, f.LikeFile, f.Script, f.FailOn = "", nil, "", "", failOn
	f.Apply, f.Destroy, f.AllowWrites, f.AllowReplace, f.Reset = false, false, false, false, ""
	f.AllowReads, f.Typed = nil, asPlan(f.Typed)
	return f
}

// OfCommand returns the flags of another Terraform command on the same input, with the same variables.
func (f Flags) OfCommand(c tfcmd.Command) Flags {
	typed, _ := typedCommand(f) // zero if there is none
	f.Vars, f.State = slices.Concat(f.Vars, typed.Vars), cmp.Or(f.State, typed.State)
	f.Apply, f.Destroy, f.NoRefresh, f.Targets, f.AllowReads = false, false, false, nil, nil
	f.Implied = nil
	if f.Typed = append([]string{c.Name}, c.Args()...); c.Stateless() {
		f.State, f.BackendConfig = "", nil
	}
	return f
}

// RunArgs returns a `tfbisect run` with these flags, for a search that the user did not type.
// It leaves out real writes, and what cannot change a verdict.
func (f Flags) RunArgs() []string {
	args := []string{"tfbisect", "run", f.Dir}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	set := func(flag string, on bool) {
		if on {
			args = append(args, flag)
		}
	}
	add("--provider", f.Provider)
	add("--module", f.Module)
	set("--core", f.Core)
	add("--bad", f.Bad)
	add("--good", f.Good)
	add("--versions", f.Versions)
	set("--prerelease", f.Prerelease)
	add("--fail-on", f.FailOn)
	add("--match", f.Match)
	add("--like", f.LikeFile)
	add("--script", f.Script)
	add("--state", f.State)
	add("--workspace", f.Workspace)
	add("--backend-config", f.BackendConfig...)
	add("--target", f.Targets...)
	for _, v := range f.Vars {
		add("--var", v.Assignment)
		add("--var-file", v.File)
	}
	add("--mirror", f.Mirror)
	add("--releases-url", f.ReleasesURL)
	add("--releases-key", f.ReleasesKey)
	add("--terraform", f.Terraform)
	if f.FailOn == FailOnTimeout && f.Timeout > 0 {
		add("--timeout", f.Timeout.String())
	}
	if f.Repeat > 0 {
		add("--repeat", fmt.Sprint(f.Repeat))
	}
	set("--apply", f.Apply)
	set("--destroy", f.Destroy)
	add("--allow-reads", f.AllowReads...)
	set("--refresh=false", f.NoRefresh)
	add("--trust-provider", f.TrustProviders...)
	if len(f.Typed) > 0 {
		args = append(append(args, "--"), f.Typed...)
	}
	return args
}
