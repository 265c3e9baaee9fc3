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
	FormatVersion string `json:"format_version"`
	Run           string `json:"run,omitempty"` // the id of the saved run
	Candidate     string `json:"candidate"`     // a version or a local build's path
	Shard         string `json:"shard,omitempty"`
	Interrupted   bool   `json:"interrupted,omitempty"`
	Cases         []Case `json:"cases"`
	// Coverage has an entry for each provider that some case has run.
	Coverage []Coverage `json:"coverage,omitempty"`
	Seconds  float64    `json:"seconds"`
}

// Coverage sorts a provider's types, such as acme_queue and data.acme_zone, by how far the candidate got with them.
type Coverage struct {
	Subject string   `json:"subject"`
	Applied []string `json:"applied"`
	// Planned are those that were only planned, read or opened.
	Planned []string `json:"planned"`
	// NotReached have a case, and NoCase have none. Both are empty if SchemaUnread is set.
	NotReached   []string `json:"not_reached"`
	NoCase       []string `json:"no_case"`
	SchemaUnread bool     `json:"schema_unread,omitempty"`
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
	// LeftOut and StandIns are set if an example ran as a changed copy. They name
	// the blocks of other providers, and the references and files that had made-up values.
	LeftOut  []string `json:"left_out,omitempty"`
	StandIns []string `json:"stand_ins,omitempty"`
	// Bisect is the search that followed a regression.
	Bisect  *Report `json:"bisect,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Statuses lists the statuses, the most urgent first.
var Statuses = []Status{Regressed, Untestable, StillFailing, Fixed, Passing}
