package report

import (
	"io"
	"slices"
)

// Roots is the answer of `tfbisect upgrade` for a directory that holds root modules or Terragrunt units.
type Roots struct {
	FormatVersion string `json:"format_version"`
	Run           string `json:"run,omitempty"`
	// Roots are those whose dependencies changed, or of which that could not be told. Unchanged counts the others.
	Roots     []Root `json:"roots"`
	Unchanged int    `json:"unchanged"`
	// Shared lists the edits to files that several of them use.
	Shared []SharedEdit `json:"shared,omitempty"`
	// Write is the edits of all roots.
	Write       *Write   `json:"write,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`

	Plans   int     `json:"plans"`
	Tool    string  `json:"tfbisect"`
	Seconds float64 `json:"seconds"`
}

// A Root is the answer for one root module or unit. The paths in it are relative to its directory.
type Root struct {
	// Directory is relative to the one that was given, with slashes.
	Directory string `json:"directory"`
	Status    Status `json:"status"`
	// Error says why it was not judged to the end.
	Error string `json:"error,omitempty"`
	Upgrade
}

// A SharedEdit is the one recommendation for a place that names a version for several roots.
type SharedEdit struct {
	// File is relative to the directory that was given, with slashes.
	File        string `json:"file"`
	Line        int    `json:"line"`
	Subject     string `json:"subject"`
	Recommended string `json:"recommended"`
	// Verified are the roots in which it ran with nothing new, and Unverified the others that use the place.
	Verified   []string `json:"verified_in"`
	Unverified []string `json:"unverified_in,omitempty"`
}

// Having returns the directories of the roots with a status.
func (r *Roots) Having(status Status) (directories []string) {
	for _, root := range r.Roots {
		if root.Status == status {
			directories = append(directories, root.Directory)
		}
	}
	return directories
}

// RunID implements Answer.
func (r *Roots) RunID() string { return r.Run }

// WriteJSON implements Answer.
func (r *Roots) WriteJSON(w io.Writer) error {
	out := *r
	out.FormatVersion = FormatVersion
	out.Roots = orEmpty(slices.Clone(r.Roots))
	for i := range out.Roots {
		out.Roots[i].Upgrade = *out.Roots[i].forJSON()
	}
	return writeJSON(w, &out)
}
