// Package investigate joins the other packages: it reproduces a failure,
// searches releases and commits for its ends, and fills in a report.
package investigate

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/progress"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// Options are the flags of the same names. Those that cannot change a verdict
// are left out of the JSON form, which is what --resume compares.
type Options struct {
	Dir string `json:"-"`

	Provider, Bad, Good, Versions string
	Core, Prerelease              bool
	All                           bool   `json:"-"`
	Repo, Build                   string `json:"-"`

	Match, FailOn, Script string
	Like                  string // the text, not its file

	Apply, Destroy, AllowWrites, NoRefresh bool
	Reset, State, Workspace                string
	Vars                                   []workspace.Var
	Targets, BackendConfig                 []string

	Mirror, ReleasesURL, ReleasesKey, Terraform string

	Repeat          int
	Jobs            int           `json:"-"`
	Timeout         time.Duration `json:"-"`
	Resume, Verbose bool          `json:"-"`
}

// Env is what the program lends to an investigation.
type Env struct {
	Cache   *cache.Cache
	Display *progress.Display
	// Confirm asks the user a question. It is nil if nobody can answer.
	Confirm func() bool
	// Args is the command line, and Version this program's.
	Args    []string
	Version string
}

const (
	failOnReplace = "replace"
	failOnChange  = "change"
	maxPasted     = 64 << 20
)

// ReadPasted reads the file for --like.
func ReadPasted(name string) (string, error) {
	if info, err := os.Stat(name); err == nil && info.Size() > maxPasted {
		return "", fmt.Errorf("--like: %s is over %d MB: keep only the part with the failure", name, maxPasted>>20)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return "", fmt.Errorf("--like: %w: give a file that holds the pasted output", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return failure.Clean(string(text)) + "\n", err // never empty, which would mean no --like
}

// criteria are the options that need parsing.
type criteria struct {
	bad, good *version.Version
	versions  version.Constraints
	match     *regexp.Regexp
	like      *failure.Failure
}

func (o Options) parse() (c criteria, err error) {
	if err := o.conflicts(); err != nil {
		return c, err
	}
	if c.bad, err = parseVersion("--bad", o.Bad); err != nil {
		return c, err
	}
	if c.good, err = parseVersion("--good", o.Good); err != nil {
		return c, err
	}
	if o.Versions != "" {
		if c.versions, err = version.NewConstraint(o.Versions); err != nil {
			return c, fmt.Errorf("--versions %q is not a constraint: write it like \">= 4.0, < 6.0\"", o.Versions)
		}
	}
	if o.Match != "" {
		if c.match, err = regexp.Compile("(?m)" + o.Match); err != nil {
			return c, fmt.Errorf("--match: %w: escape special characters with a backslash", err)
		}
	}
	if o.Like != "" {
		if c.like = failure.Parse(o.Like); c.like == nil || c.like.LostTrace() {
			return c, errors.New("--like: the text has neither a stack trace nor an error to look for: " +
				"paste the output from \"panic:\" or \"Error:\" onward, or use --match")
		}
	}
	return c, nil
}

func parseVersion(flag, text string) (*version.Version, error) {
	if text == "" {
		return nil, nil
	}
	v, err := version.NewSemver(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("%s %q is not a version: write it like 1.2.3", flag, text)
	}
	return v, nil
}

func (o Options) conflicts() error {
	rules := 0
	for _, rule := range []string{o.Match, o.Like, o.FailOn, o.Script} {
		if rule != "" {
			rules++
		}
	}
	for _, c := range []struct {
		broken  bool
		message string
	}{
		{rules > 1, "give only one of --match, --like, --fail-on and --script"},
		{o.FailOn != "" && o.FailOn != failOnReplace && o.FailOn != failOnChange, "--fail-on takes replace or change"},
		{o.Core && o.Provider != "", "give either --core or --provider"},
		{o.Apply && o.Destroy, "give either --apply or --destroy"},
		{o.applies() && o.FailOn != "", "--fail-on judges the plan: leave out --apply and --destroy"},
		{o.Script != "" && (o.applies() || o.NoRefresh || len(o.Targets) > 0),
			"--script runs its own commands: put --apply, --destroy, --target and --refresh into the script"},
		{o.AllowWrites && !o.applies(), "--allow-writes needs --apply or --destroy"},
		{o.Reset != "" && !o.AllowWrites, "--reset needs --allow-writes: otherwise nothing is changed that would need resetting"},
		{o.Build != "" && o.Repo == "", "--build needs --repo"},
		{o.Core && o.Repo != "", "--repo searches a provider's commits: leave it out with --core"},
		{o.Repeat < 0 || o.Jobs < 0 || o.Timeout < 0, "--repeat, --jobs and --timeout cannot be negative"},
	} {
		if c.broken {
			return errors.New(c.message)
		}
	}
	return nil
}

func (o Options) applies() bool { return o.Apply || o.Destroy }
func (o Options) fenced() bool  { return o.applies() && !o.AllowWrites }

func (o Options) command() string {
	switch {
	case o.Script != "":
		return "script"
	case o.Destroy:
		return "destroy"
	case o.Apply:
		return "apply"
	}
	return "plan"
}
