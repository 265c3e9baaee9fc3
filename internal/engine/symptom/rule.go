package symptom

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Rule says which symptoms the user asks about. Its type must be comparable.
type Rule interface {
	// Read turns a result into an observation, in which it notes whatever Pick will need.
	Read(trial.Result) Observation
	// Pick returns the symptoms asked about, the likeliest to matter first.
	Pick(Observation) []Symptom
	Needs() Needs
}

// Needs are what a rule asks of the lab.
type Needs struct {
	// Changes is set if every plan's changes must be read.
	Changes bool
	// OwnOutput is set if Terraform must start the providers itself, so that it prints what it does for the user.
	OwnOutput bool
	// Timing is set if how long a command takes is the question, so that nothing else may slow it.
	Timing bool
}

// AnyFailure asks about every crash and error.
type AnyFailure struct{}

// Read implements Rule.
func (AnyFailure) Read(res trial.Result) Observation { return Observe(res) }

// Pick implements Rule.
func (AnyFailure) Pick(o Observation) []Symptom {
	return slices.DeleteFunc(slices.Clone(o.Failures), func(s Symptom) bool { return !s.Searchable() })
}

// Needs implements Rule.
func (AnyFailure) Needs() Needs { return Needs{} }

// Unpicked returns the crashes and errors of a run that a rule does not ask about.
func Unpicked(rule Rule, o Observation) []Symptom {
	picked := map[string]bool{}
	for _, s := range rule.Pick(o) {
		picked[s.Key] = true
	}
	return slices.DeleteFunc(AnyFailure{}.Pick(o), func(s Symptom) bool { return s.MatchesRule || picked[s.Key] })
}

// Match asks about any failed run whose output fits a pattern. That is one symptom, whatever
// fails. In a run that has no such failure, it asks about a warning that fits.
type Match struct {
	Pattern *regexp.Regexp
	// Text is the pattern as the user wrote it.
	Text string
}

// NewMatch compiles a pattern, in which ^ and $ stand for the ends of any line.
func NewMatch(text string) (Match, error) {
	pattern, err := regexp.Compile("(?m)" + text)
	return Match{Pattern: pattern, Text: text}, err
}

// Read implements Rule.
func (m Match) Read(res trial.Result) Observation {
	o := Observe(res)
	o.Matches = len(o.Failures) > 0 && m.fits(res.Output)
	if o.Matches {
		for i, s := range o.Failures {
			o.Failures[i].MatchesRule = m.fits(s.Message + "\n" + s.Trace)
		}
	}
	for i, w := range o.Warnings {
		o.Warnings[i].MatchesRule = m.fits("Warning: " + w.Message)
	}
	return o
}

// fits reports whether text has the pattern, however Terraform wrapped it.
func (m Match) fits(text string) bool {
	return m.Pattern.MatchString(text) || m.Pattern.MatchString(strings.Join(strings.Fields(text), " "))
}

// Pick implements Rule.
func (Match) Pick(o Observation) []Symptom {
	if !o.Matches {
		return slices.DeleteFunc(slices.Clone(o.Warnings), func(w Symptom) bool { return !w.MatchesRule })
	}
	s := matching(o)
	s.anyMatch = true
	return []Symptom{s}
}

// matching returns the failure that stands for a run whose output fits.
func matching(o Observation) Symptom {
	return o.Failures[max(0, slices.IndexFunc(o.Failures, func(s Symptom) bool { return s.MatchesRule }))]
}

// Needs implements Rule.
func (Match) Needs() Needs { return Needs{OwnOutput: true} }

// Like asks about a failure that was pasted from elsewhere.
type Like struct {
	Failure *failure.Failure
	// Text is all that was pasted, and Cleaned the same without colours and prefixes.
	Text, Cleaned string
	// File is where the user has it, if they do.
	File string
}

// NewLike finds the failure in a text.
func NewLike(text, file string) (Like, error) {
	like := Like{Text: text, Cleaned: failure.Clean(text), File: file}
	like.Failure = failure.Parse(like.Cleaned)
	if like.Failure == nil || like.Failure.LostTrace() {
		return Like{}, errors.New("--like: the text has neither a stack trace nor an error to look for: " +
			"paste the output from \"panic:\" or \"Error:\" onward, or use --match")
	}
	return like, nil
}

// Read implements Rule.
func (l Like) Read(res trial.Result) Observation {
	o := Observe(res)
	for i, s := range o.Failures {
		o.Failures[i].MatchesRule = failure.Resembles(l.Failure, &s.Failure)
	}
	return o
}

// Pick implements Rule.
func (Like) Pick(o Observation) []Symptom {
	return slices.DeleteFunc(slices.Clone(o.Failures), func(s Symptom) bool { return !s.MatchesRule })
}

// Needs implements Rule.
func (Like) Needs() Needs { return Needs{} }

// Replacement asks about each resource that a plan replaces unasked.
type Replacement struct{}

// Read implements Rule.
func (Replacement) Read(res trial.Result) Observation { return Observe(res) }

// Pick implements Rule.
func (Replacement) Pick(o Observation) []Symptom { return o.Plan.replacements() }

// Needs implements Rule.
func (Replacement) Needs() Needs { return Needs{Changes: true} }

// AnyChange asks about each attribute and output that a plan changes unasked.
type AnyChange struct{}

// Read implements Rule.
func (AnyChange) Read(res trial.Result) Observation { return Observe(res) }

// Pick implements Rule.
func (AnyChange) Pick(o Observation) []Symptom { return o.Plan.alterations() }

// Needs implements Rule.
func (AnyChange) Needs() Needs { return Needs{Changes: true} }
