package cli

import (
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	// boxEnd is the top or the bottom of the box that Terraform draws around a diagnostic, or a rule inside it.
	boxEnd = lazyregexp.New(`(?m)^[ │]*(╷|╵|├─+) *(\n|$)|[╷╵]`)
	// boxSide is its left side.
	boxSide = lazyregexp.New(`│ ?`)
)

// errorText is an error as it is shown.
func errorText(err error, style layout.Style) string {
	text := boxSide.ReplaceAllString(boxEnd.ReplaceAllString(inert.Text(err.Error()), ""), "")
	return style.WrapLines("tfbisect: "+strings.TrimSpace(text)) + "\n"
}

// pathForCommand is the error for a command line that begins with an input, or else nil.
func pathForCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || !disk.Exists(args[0]) || strings.HasPrefix(args[0], "-") {
		return nil
	}
	if cmd, _, _ := root.Find(args[:1]); cmd != root {
		return nil
	}
	// The other arguments are not repeated, as they may hold secrets.
	return fmt.Errorf("%s is a path, not a command: to investigate it, use `%s`",
		args[0], shellquote.Join("tfbisect", "run", args[0]))
}
