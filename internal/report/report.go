// Package report holds the answer of a run or a check, and writes it as text,
// Markdown, JSON and JUnit.
package report

import (
	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// FormatVersion is the version of the JSON format.
const FormatVersion = "1.0"

// An Outcome is the shape of a run's answer.
type Outcome string

const (
	// Found means that both ends of the bad run are settled.
	Found Outcome = "found"
	// Everywhere means that no release tested is free of the failure, which is not
	// its own crash, so it is probably not the subject's fault. There is no range.
	Everywhere Outcome = "every_release"
	// NotReproduced means that the start release did not fail as asked.
	NotReproduced Outcome = "not_reproduced"
	// OtherFailure means that the start release failed, but not like Expected.
	OtherFailure Outcome = "other_failure"
	// Unsearchable means that the failure showed, but the subject's releases cannot be searched.
	Unsearchable Outcome = "unsearchable"
	// Interrupted means that a signal stopped the run.
	Interrupted Outcome = "interrupted"
	// Stopped means that a fault, such as a failed download, stopped the run.
	Stopped Outcome = "stopped"
)

// Values of Before and After besides the verdicts.
const (
	None    = "none"    // there is no such release
	Bounded = "bounded" // --versions or --good left it out
	Open    = "unknown" // the run ended before this end was settled
)

// Subjects that are not a provider's address.
const (
	Terraform = "terraform"
	OpenTofu  = "opentofu"
)

// A Report is the answer of one run. Its JSON form is documented in docs/reports.md.
// A field that does not apply is null.
type Report struct {
	FormatVersion string  `json:"format_version"`
	Run           string  `json:"run,omitempty"` // the id of the saved run
	Outcome       Outcome `json:"outcome"`
	Subject       string  `json:"subject"`
	Command       string  `json:"command"` // plan, apply, destroy or script
	Start         string  `json:"start"`

	Failure  *failure.Failure `json:"failure"`
	Expected *failure.Failure `json:"expected,omitempty"` // from --like

	LastGood   *string `json:"last_good"`
	Before     *string `json:"before"`
	Introduced *string `json:"introduced"`
	LastBad    *string `json:"last_bad"`
	After      *string `json:"after"`
	Fixed      *string `json:"fixed"`
	// Pin is the version constraint to use until the bug is fixed, or to get the fix.
	Pin *string `json:"pin"`

	IntroducedCommit *Commit `json:"introduced_commit,omitempty"`
	FixedCommit      *Commit `json:"fixed_commit,omitempty"`

	// Probes has one entry for each release that was run, oldest first.
	Probes []Probe `json:"probes"`
	// Releases lists every release in the search's bounds, oldest first.
	Releases []string `json:"releases"`
	// Exhaustive is set if every release was run.
	Exhaustive   bool          `json:"exhaustive"`
	Fenced       bool          `json:"fenced"`
	Intermittent *Intermittent `json:"intermittent,omitempty"`

	// Notes are caveats that no other field shows, and Next is what to try next.
	// Both hold whole sentences, which may quote a provider.
	Notes []string `json:"notes,omitempty"`
	Next  []string `json:"next,omitempty"`

	CLI       string            `json:"cli"` // such as "Terraform 1.11.4"
	Platform  string            `json:"platform"`
	Providers map[string]string `json:"providers"` // the other providers' versions, by address
	// LocalName is the subject's name in the root module's required_providers.
	LocalName  string  `json:"local_name,omitempty"`
	Repository string  `json:"repository,omitempty"` // the subject's web page, where known
	Invocation string  `json:"invocation"`           // the command that repeats the run
	Tool       string  `json:"tfbisect"`             // this program's version
	Seconds    float64 `json:"seconds"`
}

// A Probe is what one release did.
type Probe struct {
	Version string         `json:"version"`
	Verdict bisect.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
	Fenced  bool           `json:"fenced"`
	Seconds float64        `json:"seconds"`
	Runs    int            `json:"runs"`
}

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

// A Status is how one case of a check came out.
type Status string

// The statuses of a case.
const (
	Passing      Status = "passing"
	Regressed    Status = "regressed"
	Mended       Status = "fixed"
	StillFailing Status = "still_failing"
	Untestable   Status = "untestable"
)

// A Check is the answer of `tfbisect check`.
type Check struct {
	FormatVersion string  `json:"format_version"`
	Candidate     string  `json:"candidate"` // a version or a local build's path
	Shard         string  `json:"shard,omitempty"`
	Interrupted   bool    `json:"interrupted,omitempty"`
	Cases         []Case  `json:"cases"`
	Seconds       float64 `json:"seconds"`
}

// A Case is one configuration of a check.
type Case struct {
	Name     string           `json:"name"`
	Status   Status           `json:"status"`
	Reason   string           `json:"reason"`
	Subject  string           `json:"subject"`
	Baseline string           `json:"baseline"`
	Fenced   bool             `json:"fenced"`
	Failure  *failure.Failure `json:"failure"`
	// Bisect is the search that followed a regression.
	Bisect  *Report `json:"bisect,omitempty"`
	Seconds float64 `json:"seconds"`
}
