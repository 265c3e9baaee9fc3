package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/secret/redact"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// schemaSecrets teaches the journal the values that only a provider's schema marks as sensitive: those of the state
// and of the configuration. A schema is costly, so it is asked for once, and only when it matters.
type schemaSecrets struct {
	snapshot *workspace.Snapshot
	journal  *journal.Journal

	mu sync.Mutex
	// types is nil until the schemas are known.
	types markedTypes
	// arguments are the configuration's values, once they have been needed.
	arguments     []workspace.StateValue
	argumentsRead bool
}

// shortestSecret is the length from which a value is masked wherever it occurs.
const shortestSecret = 4

// known returns nil until the schemas are known.
func (s *schemaSecrets) known() markedTypes {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.types
}

// learnAll is for output that will be shown as it comes.
func (s *schemaSecrets) learnAll(ctx context.Context, run *runner.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.types == nil {
		s.askSchema(ctx, run)
	}
}

// A quoting is a result with the parts that may be shown: a text, and the code at its locations.
type quoting struct {
	result     trial.Result
	text, code string
}

// learnIfQuoted asks for the schemas if a value of the inputs, or one that passed in the run, may be quoted.
// It reports whether they are known.
func (s *schemaSecrets) learnIfQuoted(ctx context.Context, run *runner.Run, q quoting, passed []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.types == nil && s.mayQuote(q.text, q.code, passed) && !s.askSchema(ctx, run) {
		s.hideQuoted(q, passed)
	}
	return s.types != nil
}

// mayQuote reports whether a text or a location's code may hold a value of the inputs or the run, in any spelling.
func (s *schemaSecrets) mayQuote(text, code string, passed []string) bool {
	// Searching for more takes longer than asking. Shorter ones are in every text.
	const most, shortest = 1 << 20, 3
	values := slices.Clone(passed)
	for _, v := range s.inputValues() {
		values = append(values, v.Value)
	}
	slices.Sort(values)
	all := redact.New()
	asItIs := all.Mask(text)
	size := 0
	for _, value := range slices.Compact(values) {
		size += len(value)
		if size > most || shows(code, value) {
			return true
		}
		if len(value) >= shortest {
			all.Add(value)
		}
	}
	return all.Mask(text) != asItIs
}

// hideQuoted is for when no schema can tell which values are secret.
func (s *schemaSecrets) hideQuoted(q quoting, passed []string) {
	for _, v := range s.argumentValues() {
		if shows(q.code, v.Value) {
			s.journal.Add(v.Value)
		}
	}
	if f := q.result.Failure; f != nil && slices.ContainsFunc(f.Errors, failure.Diagnostic.CannotLoad) {
		return // no provider was handed the state, so the words only coincide
	}
	isShown := func(value string) bool { return quotes(q.text, value) || shows(q.code, value) }
	for _, v := range s.snapshot.StateValues(isShown) {
		if !slices.Equal(v.Path, []string{"id"}) { // which any plan prints
			s.journal.Add(v.Value)
		}
	}
	for _, value := range passed {
		if quotes(q.text, value) {
			s.journal.Add(value)
		}
	}
}

// notSpelledOut returns those of the words that are in no address, name or value of the inputs.
func (s *schemaSecrets) notSpelledOut(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	spelled := s.snapshot.Addresses()
	for _, v := range s.inputValues() {
		spelled = append(append(spelled, v.Path...), v.Value)
	}
	inputs := strings.Join(spelled, "\n")
	return slices.DeleteFunc(words, func(word string) bool { return strings.Contains(inputs, word) })
}

func quotes(text, value string) bool {
	first, _, _ := strings.Cut(value, "\n")
	return longEnough(value) && strings.Contains(text, first)
}

func (s *schemaSecrets) argumentValues() []workspace.StateValue {
	if !s.argumentsRead {
		s.arguments = s.snapshot.ArgumentValues()
		s.argumentsRead = true
	}
	return s.arguments
}

func (s *schemaSecrets) inputValues() []workspace.StateValue {
	return append(s.snapshot.StateValues(func(value string) bool { return value != "" }), s.argumentValues()...)
}

func longEnough(value string) bool { return len(value) >= shortestSecret }

func (s *schemaSecrets) askSchema(ctx context.Context, run *runner.Run) bool {
	schemas, err := run.Schemas(ctx)
	if err != nil {
		return false
	}
	s.types = markedTypesOf(schemas, isNeverShown)
	s.journal.Add(s.types.sensitive(s.inputValues())...)
	return true
}

// SensitiveValues returns the values of the state, the configuration and the providers' answers that the schemas of a
// trial's builds mark as sensitive.
func (l *Lab) SensitiveValues(ctx context.Context, t trial.Trial, passed ...protodata.Object) ([]string, error) {
	values := append(l.Snapshot.StateValues(longEnough), l.Snapshot.ArgumentValues()...)
	if len(values)+len(passed) == 0 {
		return nil, nil
	}
	schemas, err := l.schemas(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which values are sensitive: %w", err)
	}
	types := markedTypesOf(schemas, isMarked)
	return append(types.sensitive(values), types.fetchedIn(passed)...), nil
}

// quotable returns the text of a result that may be shown or saved, and that Terraform has not masked itself.
func quotable(res trial.Result, verbose bool) string {
	noSummary := !res.Complete && res.Failure == nil && res.Fence == nil
	if verbose || noSummary || res.Phase == trial.Scripting {
		return res.Output
	}
	parts := warningsOf(res.Output)
	if f := res.Failure; f != nil {
		parts = append(parts, f.Message, f.Trace)
	}
	if f := res.Fence; f != nil {
		parts = append(parts, f.Requests...)
	}
	for _, d := range errorsOf(res) {
		parts = append(parts, d.String())
	}
	return strings.Join(parts, "\n")
}

// errorsOf includes those that the fence brought about.
func errorsOf(res trial.Result) (all []failure.Diagnostic) {
	if res.Failure != nil {
		all = append(all, res.Failure.Errors...)
	}
	if res.Fence != nil {
		all = append(all, res.Fence.Errors...)
	}
	return all
}

// warningsOf returns the text from each warning up to the next.
func warningsOf(output string) []string {
	return slices.DeleteFunc(strings.Split("\n"+output, "\nWarning: ")[1:], ownWarning.MatchString)
}

// ownWarning is one that comes from how tfbisect runs Terraform, and so quotes nothing of a provider's.
var ownWarning = lazyregexp.New(`^(Provider development overrides|Resource targeting|Applied changes may be)`)
