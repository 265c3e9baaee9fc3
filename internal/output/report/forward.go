package report

import (
	"io"

	"github.com/tfbisect/tfbisect/internal/output/layout"
)

// Style is what Upgrade.Write takes.
type Style = layout.Style

// Forward is set by package wording, for Upgrade.Write.
var Forward func(w io.Writer, a Answer, format string, style Style) error

// Write is for the tests of command/upgrade only. Use wording.Write.
func (u *Upgrade) Write(w io.Writer, format string, style Style) error {
	return Forward(w, u, format, style)
}
