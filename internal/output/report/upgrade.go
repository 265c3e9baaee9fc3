package report

import (
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Clean is the status of a dependency that brings no new symptom. The others are Regressed and Untestable.
const Clean Status = "clean"

// An Upgrade is the answer of `tfbisect upgrade`.
type Upgrade struct {
	FormatVersion string `json:"format_version"`
	Run           string `json:"run,omitempty"`
	// Compared says in a sentence which two sets of dependencies those were.
	Compared string `json:"compared"`
	// UnderWay is set if the new set is the configuration's own, rather than the newest releases.
	UnderWay bool         `json:"under_way"`
	Upgrades []Dependency `json:"upgrades"`
	// OwnChanges and OwnFailure are what the branch's code shows with the old versions too.
	OwnChanges []Change         `json:"own_changes,omitempty"`
	OwnFailure *failure.Failure `json:"own_failure,omitempty"`
	// AllowedChanges are the new changes that --fail-on replace lets pass.
	AllowedChanges []Change `json:"allowed_changes,omitempty"`
	// Migration lists the edits that the new releases ask for, in the order in which they will be met.
	Migration []Step `json:"migration,omitempty"`
	// Verified is set if the recommended versions ran together with no new symptom.
	Verified bool `json:"verified"`
	// Write is the edits for them. For one of many roots, it is in their common answer.
	Write *Write `json:"write,omitempty"`
	// Warnings are those that the new set prints and the old does not.
	Warnings    []*failure.Failure `json:"warnings,omitempty"`
	Notes       []string           `json:"notes,omitempty"`
	Interrupted bool               `json:"interrupted,omitempty"`

	Plans      int     `json:"plans"`
	CLI        string  `json:"cli"`
	Invocation string  `json:"invocation"`
	Tool       string  `json:"tfbisect"`
	Seconds    float64 `json:"seconds"`
}

// A Dependency is a provider, a module or the CLI, and what raising it does.
type Dependency struct {
	Subject string `json:"subject"`
	From    string `json:"from"`
	To      string `json:"to"`
	Status  Status `json:"status"`
	Reason  string `json:"reason,omitempty"`
	// SameAs is set on every call of a module but the first, and names that one. They move together.
	SameAs string `json:"same_as,omitempty"`
	// With names the other subjects that have to be raised too for it to fail.
	With []string `json:"with,omitempty"`
	// Recommended is the newest release that ran with no new symptom, or nil if none did.
	Recommended *string `json:"recommended"`
	// Tag is its git tag, for a module that is chosen by one.
	Tag string `json:"tag,omitempty"`
	// Edits are the places to change for that. There are none if it is in use already.
	Edits    []PinFile `json:"edits,omitempty"`
	Findings []*Report `json:"findings"`
	Notes    []string  `json:"notes,omitempty"`
}

// A Step is an error in the user's own code that a release brings.
type Step struct {
	Subject string `json:"subject"`
	// MetAt is the first release that was seen to have the error.
	MetAt string `json:"met_at"`
	// Unlocks is the newest release that has no such error once this step and those before it are done.
	// It is "" if that was not seen.
	Unlocks string           `json:"unlocks,omitempty"`
	Failure *failure.Failure `json:"failure"`
}

// Having returns the subjects of the dependencies with a status.
func (u *Upgrade) Having(status Status) (subjects []string) {
	for _, d := range u.Upgrades {
		if d.Status == status {
			subjects = append(subjects, d.Subject)
		}
	}
	return subjects
}
