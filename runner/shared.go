package runner

import (
	"errors"
	"os"
	"runtime"

	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
)

// ErrNotShareable means that the job's shared provider has several
// configurations. Run the job again without Share.
var ErrNotShareable = errors.New("the provider has more than one configuration")

// shared describes the one provider process of a command, or returns nil if the job has none.
func (r *Run) shared(executable string) (*plugin.Shared, error) {
	if r.Share.IsZero() || runtime.GOOS == "windows" {
		return nil, nil
	}
	dir, err := os.MkdirTemp(r.plainDir, "")
	return &plugin.Shared{
		Source: r.Share.String(), Executable: executable, Types: r.Types, Dir: dir, SchemaFile: r.path("schema"),
	}, err
}

// addCrash takes the failure from a trace that Terraform did not get to see.
func (o *Outcome) addCrash(crashes []plugin.Crash) {
	if len(crashes) > 0 {
		c := crashes[0]
		o.addTrace(o.Output, "Stack trace from the "+c.Plugin+" plugin:\n\n"+c.Trace)
		o.Output += "\nError: The " + c.Plugin + " plugin crashed!\n"
	}
}
