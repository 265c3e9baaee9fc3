// Package publish turns what the engine has seen into the parts of a report, with their secrets masked.
package publish

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/commit"

	"github.com/hashicorp/go-version"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// Seconds rounds a duration for a report.
func Seconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }

// CommandLine quotes a command, fit to be posted.
func CommandLine(j *journal.Journal, args []string) string {
	var masked []string
	for _, arg := range args {
		if arg != "--resume" {
			masked = append(masked, j.Mask(arg))
		}
	}
	return strings.ReplaceAll(shellquote.Join(masked...), ` \~/`, " ~/")
}

// longestCode is how much of a location's line a report holds. A generated file may be all one line.
const longestCode = 240

// Failure returns a failure with its secrets masked.
func Failure(j *journal.Journal, f failure.Failure) *failure.Failure {
	f = symptom.Symptom{Failure: f}.Masked(j.Mask).Failure
	for i, at := range f.Locations {
		f.Locations[i].Code = words.Shorten(at.Code, longestCode)
	}
	f.Addresses = slices.Clone(f.Addresses)
	for i, address := range f.Addresses {
		f.Addresses[i] = j.Mask(address)
	}
	return &f
}

// Changes returns changes with their secrets masked.
func Changes(j *journal.Journal, changes []symptom.Change) (masked []report.Change) {
	for _, c := range changes {
		shown := report.Change{Address: j.Mask(c.Address), Action: string(c.Action), Attributes: []report.Attribute{}}
		for _, d := range c.Details {
			shown.Attributes = append(shown.Attributes, report.Attribute{
				Path: j.Mask(d.Path), Before: j.Mask(d.Before), After: j.Mask(d.After), Forces: d.Forces,
			})
		}
		masked = append(masked, shown)
	}
	return masked
}

// PinFiles describes the places to edit for a release.
func PinFiles(places []workspace.Requirement, v *version.Version) (files []report.PinFile) {
	for _, place := range places {
		files = append(files, report.PinFile{
			File: place.File, Line: place.Line, Module: place.Module,
			Constraint: place.Constraints.String(), Excludes: !place.Constraints.Check(v),
		})
	}
	return files
}

// Commit returns nil for nil.
func Commit(c *commit.Commit) *report.Commit {
	if c == nil {
		return nil
	}
	shown := &report.Commit{Hash: c.Hash, Subject: c.Subject, URL: c.URL, Branch: c.Branch}
	for _, candidate := range c.Candidates {
		shown.Candidates = append(shown.Candidates, *Commit(&candidate))
	}
	return shown
}
