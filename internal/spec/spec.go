package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/pbnjay/memory"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/symptom"
	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Spec is flags that have been checked and understood. It is passed by value and never
// changed: for another question, make another from other flags.
type Spec struct {
	Flags Flags

	// Recording is set if Flags.Dir is one.
	Recording *recording.Manifest
	typed     tfcmd.Command

	Command trial.Command
	Rule    symptom.Rule
	// Specific is set if the user said what counts as bad, so that whatever fits is their failure.
	Specific bool
	// Pasted is the failure in --like, and PastedText the cleaned text around it.
	Pasted     *failure.Failure
	PastedText string
	// PastedCommand is the command which that text gives away, if any.
	PastedCommand tfcmd.Command

	// Start is the release that --bad names, unless StartAtNewest is set.
	Start         *version.Version
	StartAtNewest bool
	Bounds        subject.Bounds

	// Jobs is how many probes may run at once.
	Jobs int
}

// newestWord stands for the newest release in --bad.
const newestWord = "latest"

// defaultHangLimit is the --timeout of --fail-on timeout.
const defaultHangLimit = 5 * time.Minute

// New checks the flags. If they name a recording, it reads the command from that.
func New(f Flags) (Spec, error) {
	recorded, err := readRecording(f)
	if err == nil && recorded != nil && recorded.Issue != nil {
		f, err = f.withIssue(recorded)
	}
	if err != nil {
		return Spec{}, err
	}
	if recorded != nil && f.Module != "" {
		return Spec{}, errors.New("a recording holds its modules as they were, and may fetch none: leave out --module")
	}
	if f.FailOn == FailOnTimeout {
		f.Timeout = cmp.Or(f.Timeout, defaultHangLimit)
	}
	s := Spec{Flags: f, Recording: recorded, Jobs: jobsOf(f), StartAtNewest: f.Bad == newestWord}
	if f.Like != nil {
		s.PastedText = failure.Clean(*f.Like)
		if s.Pasted = failure.Parse(s.PastedText); s.Pasted == nil || s.Pasted.LostTrace() {
			return Spec{}, errors.New("--like: the text has neither a stack trace nor an error to look for: " +
				"paste the output from \"panic:\" or \"Error:\" onward, or use --match")
		}
		s.PastedCommand = tfcmd.Behind(s.PastedText, s.Pasted)
	}
	if s.typed, err = terraformCommand(f, recorded, s.PastedCommand); err != nil {
		return Spec{}, err
	}
	if err := f.conflict(s.typed); err != nil {
		return Spec{}, err
	}
	s.Command = commandOf(f, s.typed, recorded != nil)
	s.Specific = f.Match != "" || f.Like != nil || f.FailOn != "" || f.Script != ""
	if !s.StartAtNewest {
		if s.Start, err = ParseVersion("--bad", f.Bad); err != nil {
			return Spec{}, err
		}
	}
	if s.Bounds, err = boundsOf(f); err != nil {
		return Spec{}, err
	}
	s.Rule, err = ruleOf(f, s.Pasted)
	return s, err
}

// StartGiven reports whether the user named the start release, so that no other may take its place.
func (s Spec) StartGiven() bool { return s.Flags.Bad != "" }

// SubjectGiven reports whether the user named the subject.
func (s Spec) SubjectGiven() bool {
	return s.Flags.Provider != "" || s.Flags.Module != "" || s.Flags.Core
}

func ruleOf(f Flags, pasted *failure.Failure) (symptom.Rule, error) {
	switch {
	case f.Match != "":
		pattern, err := regexp.Compile("(?m)" + f.Match)
		if err != nil {
			return nil, fmt.Errorf("--match: %w: escape special characters with a backslash", err)
		}
		return symptom.Match{Pattern: pattern}, nil
	case pasted != nil:
		return symptom.Like{Pasted: pasted}, nil
	case f.FailOn == FailOnReplace:
		return symptom.Replacement{}, nil
	case f.FailOn == FailOnChange:
		return symptom.AnyChange{}, nil
	case f.FailOn == FailOnTimeout:
		return symptom.Hang{}, nil
	}
	return symptom.AnyFailure{}, nil
}

func boundsOf(f Flags) (b subject.Bounds, err error) {
	b.Prerelease = f.Prerelease
	if b.Good, err = ParseVersion("--good", f.Good); err != nil || f.Versions == "" {
		return b, err
	}
	if b.Versions, err = version.NewConstraint(f.Versions); err != nil {
		return b, fmt.Errorf("--versions %q is not a constraint: write it like \">= 4.0, < 6.0\"", f.Versions)
	}
	return b, nil
}

// ParseVersion reads a flag's value, which may be empty.
func ParseVersion(flag, text string) (*version.Version, error) {
	if text == "" {
		return nil, nil
	}
	v, err := version.NewSemver(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("%s %q is not a version: write it like 1.2.3", flag, text)
	}
	return v, nil
}

func jobsOf(f Flags) int {
	switch {
	case f.AllowWrites, f.FailOn == FailOnTimeout:
		return 1
	case f.Jobs > 0:
		return f.Jobs
	}
	// Every probe reads from the user's APIs, and may need 2 GB of memory.
	return max(1, min(runtime.GOMAXPROCS(0), 4, int(memory.TotalMemory()>>31)))
}
