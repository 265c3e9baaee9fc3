package report

import (
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Status is how one case of a check came out.
type Status string

// The statuses of a case.
const (
	Passing      Status = "passing"
	Regressed    Status = "regressed"
	Fixed        Status = "fixed"
	StillFailing Status = "still_failing"
	Untestable   Status = "untestable"
)

// A Check is the answer of `tfbisect check`.
type Check struct {
	FormatVersion string  `json:"format_version"`
	Run           string  `json:"run,omitempty"` // the id of the saved run
	Candidate     string  `json:"candidate"`     // a version or a local build's path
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
	Replayed bool             `json:"replayed"`
	Failure  *failure.Failure `json:"failure"`
	Changes  []Change         `json:"changes,omitempty"`
	// StoppedAtFence is set if the fence kept the candidate's apply from finishing.
	StoppedAtFence bool `json:"stopped_at_fence,omitempty"`
	// UpgradeTested is set if the upgrade test was asked for, and says whether it was made.
	UpgradeTested *bool `json:"upgrade_tested,omitempty"`
	// Bisect is the search that followed a regression.
	Bisect  *Report `json:"bisect,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Statuses lists the statuses, the most urgent first.
var Statuses = []Status{Regressed, Untestable, StillFailing, Fixed, Passing}
