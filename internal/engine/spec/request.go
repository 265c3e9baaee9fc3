package spec

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Request is a question about one configuration. The zero value asks why its plan fails.
type Request struct {
	Subject Subject
	Start   Start
	Bounds  subject.Bounds
	// Rule says what counts as bad. If it is nil, that is the failure which the input reports, or else any.
	Rule    symptom.Rule
	Action  Action
	Values  Values
	Commits Commits
	// Changelog is the file or URL that a report quotes, or changelog.None. By default it is looked for.
	Changelog string

	// All has every release run, and Repeat each up to so many times.
	All    bool
	Repeat int
	// Jobs is how many probes may run at once, and Timeout limits each Terraform command. Zero is the default.
	Jobs    int
	Timeout time.Duration
}

// A Subject names what to vary. The zero value leaves that to the failure.
type Subject struct {
	Provider, Module string
	CLI              bool
}

// Given reports whether the user named the subject.
func (s Subject) Given() bool { return s != Subject{} }

// A Start names the release to begin at. The zero value is the configuration's own.
type Start struct {
	Version *version.Version
	Newest  bool
}

// Given reports whether the user named the start release, so that no other may take its place.
func (s Start) Given() bool { return s != Start{} }

// String is the release as the user wrote it, or "".
func (s Start) String() string {
	if s.Newest {
		return NewestWord
	}
	return AsWritten(s.Version)
}

// NewestWord stands for the newest release, where a version would.
const NewestWord = "latest"

// AsWritten returns a version as the user wrote it, and "" for nil.
func AsWritten(v *version.Version) string {
	if v == nil {
		return ""
	}
	return v.Original()
}

// An Action says what to run. With neither a Name, a Line nor a Script, the input or a pasted failure does.
type Action struct {
	// Name is tfcmd.Apply or tfcmd.Destroy, and Line a whole Terraform command.
	Name string
	Line []string
	// Implied are the options that go before the command's own, from TF_CLI_ARGS or a Terragrunt unit.
	Implied   []string
	Targets   []string
	NoRefresh bool

	Script string

	// AllowReads names the providers whose GET and HEAD requests may pass the fence.
	AllowReads []string
	// AllowWrites takes the fence away. Reset then undoes the changes, which may include replacements if AllowReplace.
	AllowWrites, AllowReplace bool
	Reset                     string
}

// Values are what Terraform is given besides the configuration's files.
type Values struct {
	Vars             []workspace.Var
	State, Workspace string
	BackendConfig    []string
}

// Commits names the repository in which to find the commits behind a range, and the command that builds one.
type Commits struct{ Repo, Build string }

// JudgesChanges reports whether the rule is about what a plan would do.
func (r Request) JudgesChanges() bool { return r.Rule != nil && r.Rule.Needs().Changes }

// Timed reports whether the rule is about how long a command takes.
func (r Request) Timed() bool { return r.Rule != nil && r.Rule.Needs().Timing }

// Variables are the request's own, and then those of its Terraform command.
func (r Request) Variables() []workspace.Var {
	line, _ := r.Action.ParseLine() // New says what is wrong with it
	return slices.Concat(r.Values.Vars, line.Vars)
}

// OfPlan returns the request for a plain plan of the same input, judged by a rule.
func (r Request) OfPlan(rule symptom.Rule) Request {
	line := slices.Clone(r.Action.Line)
	isCommand := func(word string) bool { return slices.Contains(tfcmd.Names(), word) }
	if i := slices.IndexFunc(line, isCommand); i >= 0 {
		line[i] = tfcmd.Plan
	}
	r.Rule = rule
	r.Action = Action{Line: line, Implied: r.Action.Implied, Targets: r.Action.Targets, NoRefresh: r.Action.NoRefresh}
	return r
}

// OfCommand returns the request for another Terraform command on the same input, with the same variables.
func (r Request) OfCommand(c tfcmd.Command) Request {
	line, _ := r.Action.ParseLine() // zero if there is none
	r.Values.Vars = r.Variables()
	r.Values.State = cmp.Or(r.Values.State, line.State)
	if c.Stateless() {
		r.Values.State = ""
		r.Values.BackendConfig = nil
	}
	r.Action = Action{Line: append([]string{c.Name}, c.Args()...)}
	return r
}
