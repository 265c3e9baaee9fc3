// Package spec turns what the user typed into a Spec, which says what to investigate and never changes.
package spec

import (
	"errors"
	"fmt"
	"time"

	"github.com/tfbisect/tfbisect/workspace"
)

// Flags are the command line's, as typed.
type Flags struct {
	Dir string // or a recording
	// Typed is the Terraform command after --.
	Typed []string

	Provider, Module, Bad, Good, Versions string
	Core, Prerelease, All                 bool
	Repo, Build                           string

	Match, FailOn, Script string
	Like                  *string // the text, not its file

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
)

// conflict finds flags that do not go together. applies says whether the run goes beyond a plan.
func (f Flags) conflict(applies bool) error {
	for _, c := range []struct {
		broken  bool
		message string
	}{
		{f.Match != "" && f.Like != nil || f.FailOn != "" && (f.Match != "" || f.Like != nil),
			"give only one of --match, --like and --fail-on"},
		{f.FailOn != "" && f.FailOn != FailOnReplace && f.FailOn != FailOnChange, "--fail-on takes replace or change"},
		{f.FailOn != "" && f.Script != "", "--fail-on judges tfbisect's own plan: leave out --script"},
		{f.FailOn != "" && applies, "--fail-on judges the plan: leave out --apply and --destroy"},
		{f.Core && f.Provider != "", "give either --core or --provider"},
		{f.Module != "" && (f.Core || f.Provider != "" || f.Repo != ""),
			"--module goes with none of --core, --provider and --repo"},
		{f.Apply && f.Destroy, "give either --apply or --destroy"},
		{f.Script != "" && (applies || f.NoRefresh || len(f.Targets) > 0),
			"--script runs its own commands: put --apply, --destroy, --target and --refresh into the script"},
		{f.AllowWrites && !applies, "--allow-writes needs --apply or --destroy"},
		{len(f.AllowReads) > 0 && (!applies || f.AllowWrites),
			"--allow-reads needs --apply or --destroy behind the fence: anything else reads freely"},
		{f.Reset != "" && !f.AllowWrites,
			"--reset needs --allow-writes: otherwise nothing is changed that would need resetting"},
		{f.AllowReplace && f.Reset == "",
			"--allow-replace needs --allow-writes and --reset CMD, which must restore what is replaced"},
		{f.Build != "" && f.Repo == "", "--build needs --repo"},
		{f.Core && f.Repo != "", "--repo searches a provider's commits: leave it out with --core"},
		{f.Repeat < 0 || f.Jobs < 0 || f.Timeout < 0, "--repeat, --jobs and --timeout cannot be negative"},
	} {
		if c.broken {
			return errors.New(c.message)
		}
	}
	return nil
}

// OfPlan returns the flags of a plain plan of the same input, judged by --fail-on.
func (f Flags) OfPlan(failOn string) Flags {
	f.Match, f.Like, f.Script, f.FailOn = "", nil, "", failOn
	f.Apply, f.Destroy, f.AllowWrites, f.AllowReplace, f.Reset = false, false, false, false, ""
	f.AllowReads, f.Typed = nil, asPlan(f.Typed)
	return f
}

// RunArgs returns a `tfbisect run` with these flags, for a search that the user did not type.
// It leaves out --like, whose file is not known, real writes, and what cannot change a verdict.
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
