// Package report holds the answer of a run, a check or an upgrade as data, in the shape of its JSON.
// Package wording puts it into words.
package report

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// FormatVersion is the version of the JSON format.
const FormatVersion = "1.0"

// An Outcome is the shape of a run's answer.
type Outcome string

const (
	// Found means that both ends of the bad run are settled.
	Found Outcome = "found"
	// Everywhere means that no release was seen to be free of the failure, and that
	// nothing in it accuses the subject. There is no range.
	Everywhere Outcome = "every_release"
	// NotReproduced means that the start release did not fail as asked.
	NotReproduced Outcome = "not_reproduced"
	// OtherFailure means that the start release failed, but not like Expected.
	OtherFailure Outcome = "other_failure"
	// NotTested means that the start release did not get far enough to show whether it fails as asked,
	// or that a recording does not hold the replies for a release at an end of the range.
	NotTested Outcome = "untestable"
	// Unsearchable means that the failure showed, but the subject's releases cannot be searched.
	Unsearchable Outcome = "unsearchable"
	// Interrupted means that a signal stopped the run.
	Interrupted Outcome = "interrupted"
	// Stopped means that a fault, such as a failed download or an API that changed, stopped the run.
	Stopped Outcome = "stopped"
)

// Values of Before and After besides the verdicts.
const (
	None    = "none"    // there is no such release
	Bounded = "bounded" // --versions or --good left it out
	Unknown = "unknown" // the run ended before this end was settled
)

// Subjects that are not a provider's address.
const (
	Terraform = "terraform"
	OpenTofu  = "opentofu"
)

// A Kind is what sort of thing a subject is.
type Kind int

// The kinds of subject.
const (
	NoSubject Kind = iota
	CLI
	Module
	Provider
)

// unitSource is the subject for the module that a Terragrunt unit runs.
const unitSource = "terraform.source"

// KindOf returns the kind of subject that an address names.
func KindOf(subject string) Kind {
	switch {
	case subject == "":
		return NoSubject
	case subject == Terraform || subject == OpenTofu:
		return CLI
	case strings.HasPrefix(subject, "module."), subject == unitSource:
		return Module
	}
	return Provider
}

// A Report is the answer of one run. Its JSON form is documented in docs/reports.md.
// A field that does not apply is null.
type Report struct {
	FormatVersion string  `json:"format_version"`
	Run           string  `json:"run,omitempty"` // the id of the saved run
	Outcome       Outcome `json:"outcome"`
	Subject       string  `json:"subject"`
	Command       string  `json:"command"` // Terraform's, or script
	Start         string  `json:"start"`
	// InPlan is set if an apply or a destroy fails already in the plan that it begins with.
	InPlan bool `json:"in_plan,omitempty"`

	Failure  *failure.Failure `json:"failure"`
	Expected *failure.Failure `json:"expected,omitempty"` // from --like
	// Changes are the unwanted changes of the start release's plan.
	Changes []Change `json:"changes,omitempty"`
	// ScriptOutput is the end of what --script printed at the start release.
	ScriptOutput string `json:"script_output,omitempty"`

	LastGood   *string `json:"last_good"`
	Before     *string `json:"before"`
	Introduced *string `json:"introduced"`
	LastBad    *string `json:"last_bad"`
	After      *string `json:"after"`
	Fixed      *string `json:"fixed"`
	// Pin is the version constraint to use until the bug is fixed, or to get the fix.
	Pin *string `json:"pin"`
	// PinRelease is the release that it selects, and PinFiles are the places to edit.
	PinRelease string    `json:"pin_release,omitempty"`
	PinTag     string    `json:"pin_tag,omitempty"` // that release's git tag, for a module that is chosen by one
	PinFiles   []PinFile `json:"pin_files,omitempty"`
	// Write is the edits for the pins of all findings.
	Write *Write `json:"write,omitempty"`

	// MajorChange is set if the failure came with a new major version, and may be intended.
	MajorChange bool `json:"major_change,omitempty"`
	// Cleared is set, with Everywhere, if there is evidence that the subject is not at fault.
	Cleared bool `json:"cleared,omitempty"`
	// RequestChanges say where a recorded request changes, older end first.
	RequestChanges []RequestChange `json:"request_changes,omitempty"`
	// WorldChanged is set, with Stopped, if a release stopped doing what it did earlier in the search.
	WorldChanged bool `json:"world_changed,omitempty"`
	// InCheck is set if a check made this search, for a case that regressed.
	InCheck bool `json:"in_check,omitempty"`
	// BehindError is set if an upgrade saw the failure only after it had left out code that is rejected.
	BehindError bool `json:"behind_error,omitempty"`
	// LeftBehind says what a real apply may have left in existence.
	LeftBehind string `json:"left_behind,omitempty"`

	// Also holds the start release's other symptoms, each with its own subject and range.
	Also []*Report `json:"also,omitempty"`

	IntroducedCommit *Commit `json:"introduced_commit,omitempty"`
	FixedCommit      *Commit `json:"fixed_commit,omitempty"`
	// Changelog has the lines on each end of the range, the most telling first.
	Changelog []ChangelogLine `json:"changelog,omitempty"`
	// Example is set once the failure has been reduced.
	Example *Example `json:"example,omitempty"`

	// Probes has one entry for each release that was run, oldest first.
	Probes []Probe `json:"probes"`
	// Releases lists every release in the search's bounds, oldest first.
	Releases []string `json:"releases"`
	// Exhaustive is set if every release was run.
	Exhaustive   bool          `json:"exhaustive"`
	Fenced       bool          `json:"fenced"`
	Intermittent *Intermittent `json:"intermittent,omitempty"`
	// Replayed is set if a recording stood in for the APIs.
	Replayed  bool       `json:"replayed"`
	Recording *Recording `json:"recording,omitempty"`

	// Notes are caveats that no other field shows, and Next is what to try next.
	// Both hold whole sentences, which may quote a provider.
	Notes []string `json:"notes,omitempty"`
	Next  []string `json:"next,omitempty"`

	CLI       string            `json:"cli"`                // such as "Terraform 1.11.4"
	Tofu      bool              `json:"opentofu,omitempty"` // whether that is OpenTofu
	Platform  string            `json:"platform"`
	Providers map[string]string `json:"providers"` // the other providers' versions, by address
	// Withdrawn are the locked releases that are neither installed nor listed by their source.
	Withdrawn []Release `json:"withdrawn,omitempty"`
	// LocalName is the subject's name in the root module's required_providers.
	LocalName  string  `json:"local_name,omitempty"`
	Repository string  `json:"repository,omitempty"` // the subject's web page, where known
	Invocation string  `json:"invocation"`           // the command that repeats the run
	Tool       string  `json:"tfbisect"`             // this program's version
	Seconds    float64 `json:"seconds"`
}

// Findings returns the main finding and then the others.
func (r *Report) Findings() []*Report { return append([]*Report{r}, r.Also...) }

// Unfinished reports whether the run ended before its search did.
func (r *Report) Unfinished() bool { return r.Outcome == Interrupted || r.Outcome == Stopped }

// HasRange reports whether the answer is a run of bad releases, or a part of one.
func (r *Report) HasRange() bool {
	isOpen := r.Unfinished() || r.Outcome == NotTested && r.RestsOnOtherReplies()
	return (r.Outcome == Found || isOpen) && r.Introduced != nil && r.LastBad != nil
}

// A Change is what a plan does to one resource or output.
type Change struct {
	Address    string      `json:"address"`
	Action     string      `json:"action"`
	Attributes []Attribute `json:"attributes"`
}

// An Attribute is one value that a change alters, written as in a plan.
type Attribute struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
	Forces bool   `json:"forces_replacement"`
}

// A RequestChange lies between a release that sends a recorded request and one that sends it in another form.
type RequestChange struct {
	Request  string   `json:"request"`
	Fields   []string `json:"fields"`   // those that differ
	Rejected string   `json:"rejected"` // the release that sends it as recorded
	Other    string   `json:"other"`
	// Newer is set if Other is the newer release, and Exact if there is none between them.
	Newer bool `json:"newer"`
	Exact bool `json:"exact"`
	// Accepted is set if the API took the recorded request, and the failure came after that.
	Accepted bool `json:"accepted,omitempty"`
}

// RestsOnOtherReplies reports whether an end of the range is open, as a release there got the replies to another write.
func (r *Report) RestsOnOtherReplies() bool {
	return slices.ContainsFunc(r.RequestChanges, func(c RequestChange) bool { return c.Accepted })
}

// A Release is one version of a provider.
type Release struct {
	Subject string `json:"subject"`
	Version string `json:"version"`
}

// A PinFile is a place where a configuration constrains the subject's version.
type PinFile struct {
	// File is relative to the root module, or to Module if that, a downloaded one, is set.
	File       string `json:"file"`
	Line       int    `json:"line"`
	Module     string `json:"module,omitempty"`
	Constraint string `json:"constraint"`
	// Excludes is set if the constraint does not allow the release that the pin selects.
	Excludes bool `json:"excludes"`
}

// A Probe is what one release did.
type Probe struct {
	Version string         `json:"version"`
	Verdict bisect.Verdict `json:"verdict"`
	Cause   trial.Cause    `json:"cause,omitempty"`
	Reason  string         `json:"reason"`
	Fenced  bool           `json:"fenced"`
	Seconds float64        `json:"seconds"`
	Runs    int            `json:"runs"`
	// DiffersIn lists the fields that a replayed write or the recorded one leaves out, and the other sends empty.
	DiffersIn string `json:"differs_in,omitempty"`
}

// Ran reports whether there was a build to run.
func (p Probe) Ran() bool { return p.Cause != trial.NotFetched && p.Cause != trial.NoBuild }

// Intermittent describes a failure that does not show on every run.
type Intermittent struct {
	// Failures and Runs count the releases on which the failure showed.
	Failures int     `json:"failures"`
	Runs     int     `json:"runs"`
	Rate     float64 `json:"rate"`
	// Repeats is how often a release had to pass, and FalseGood the chance that a
	// bad release passes that often.
	Repeats   int     `json:"repeats"`
	FalseGood float64 `json:"false_good"`
	DataRace  bool    `json:"data_race"`
}

// A Commit is where a boundary lies in the provider's history.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
	URL     string `json:"url,omitempty"`
	// Candidates, if set, lists earlier commits that could not be tested: any of
	// them may be the one instead, oldest first.
	Candidates []Commit `json:"candidates,omitempty"`
	// Branch is set if the commit is on that branch and in no release yet.
	Branch string `json:"unreleased_on,omitempty"`
}

// A Recording is the file that a run replayed.
type Recording struct {
	File string `json:"file"` // its base name
	// Reduced is set if `tfbisect reduce` made it.
	Reduced bool `json:"reduced"`
}
