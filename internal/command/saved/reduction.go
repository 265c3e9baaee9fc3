package saved

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Reduction is an example, with what tells the runs that have the same failure. Its text is masked, as theirs is.
type Reduction struct {
	// Folders are the configuration's and the example's.
	Folders []string `json:"folders"`
	// Subject, Release and Command are as in a report, and Script as in an Identity.
	Subject string `json:"subject"`
	Release string `json:"release"`
	Command string `json:"command"`
	Script  string `json:"script,omitempty"`

	Failure *failure.Failure `json:"failure"`
	Changes []report.Change  `json:"changes,omitempty"`
	Example *report.Example  `json:"example"`
}

// KeepReduction saves a reduction for the reports of earlier and later runs.
func KeepReduction(c *cache.Cache, r Reduction) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	err = c.SaveExample(data)
	_, pruneErr := c.Prune()
	return errors.Join(err, pruneErr)
}

// AddExamples gives each finding of a run's report the newest example of its failure, if there is one.
func AddExamples(c *cache.Cache, run *cache.Run, r *report.Report) {
	var head findings
	if readJSON(run, findingsFile, &head) != nil {
		return
	}
	isRuns := func(folder string) bool { return folder == head.Folder || sameFile(folder, head.Folder) }
	for _, data := range slices.Backward(c.Examples()) {
		var reduced Reduction
		if json.Unmarshal(data, &reduced) != nil || !slices.ContainsFunc(reduced.Folders, isRuns) {
			continue
		}
		for _, f := range r.Findings() {
			if reduced.shows(f, head.Script) {
				f.Example = reduced.Example
			}
		}
	}
}

// shows reports whether the example has the failure of a finding, which may be a script's.
func (r Reduction) shows(f *report.Report, script string) bool {
	if r.Failure == nil || f.Failure == nil || f.Outcome == report.OtherFailure ||
		r.Subject != f.Subject || r.Failure.Kind != f.Failure.Kind {
		return false
	}
	switch f.Failure.Kind {
	case failure.Diff:
		return r.Command == f.Command && slices.ContainsFunc(r.Changes, func(c report.Change) bool {
			return slices.ContainsFunc(f.Changes, func(other report.Change) bool { return sameChange(c, other) })
		})
	case failure.Script, failure.Timeout: // which say nothing of their cause
		return r.Command == f.Command && r.Script == script && r.Release == f.Start
	case failure.Crash:
		return failure.Compare(r.Failure, f.Failure) == failure.Same
	}
	signature := r.Failure.Signature()
	return signature != "" && signature == f.Failure.Signature() && sameResource(r.Failure.Addresses, f.Failure.Addresses)
}

func sameChange(a, b report.Change) bool {
	changesToo := func(x report.Attribute) bool {
		return slices.ContainsFunc(b.Attributes, func(y report.Attribute) bool { return x.Path == y.Path })
	}
	return failure.SameResource(a.Address, b.Address) && a.Action == b.Action &&
		(len(a.Attributes)+len(b.Attributes) == 0 || slices.ContainsFunc(a.Attributes, changesToo))
}

func sameResource(a, b []string) bool {
	return len(a)+len(b) == 0 || slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return failure.SameResource(x, y) })
	})
}
