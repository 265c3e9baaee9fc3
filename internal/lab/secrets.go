package lab

import (
	"context"
	"fmt"
	"maps"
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

// schemaSecrets teaches the journal the values that only a provider's schema marks as sensitive: those of the state,
// of the configuration and of each run. A schema is costly, so it is asked for once, and only when it matters.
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

// needsExchange reports whether a trial's providers are to write down what they get and return. That is a dozen files
// for each instance, so a large configuration goes without unless it may fetch or make a secret.
func (s *schemaSecrets) needsExchange(t trial.Trial) bool {
	const small = 50
	if t.Config.ResourceCount <= small {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.types.mayBringSecrets(t.Config.Addresses(), t.Command.Kind != trial.PlanOnly)
}

// learnAll is for output that will be shown as it comes. It reports whether all secrets of the inputs are known.
func (s *schemaSecrets) learnAll(ctx context.Context, run *runner.Run) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.types != nil || s.askSchema(ctx, run)
}

// learnQuoted is for text that may be shown, and asks only if that may quote one of those values.
func (s *schemaSecrets) learnQuoted(ctx context.Context, run *runner.Run, res trial.Result, verbose bool) {
	code := quotedCode(res)
	text := quotable(res, verbose)
	if text == "" && code == "" {
		return
	}
	passed := exchange{protodata.Read(run.ProtocolDir()), run.Fetched()}
	seen := passed.survey()
	s.journal.Add(slices.Collect(maps.Keys(seen.credentials))...)
	words := providersWords(res)
	applied := res.Phase != trial.Planning

	s.mu.Lock()
	defer s.mu.Unlock()
	unseen := !run.ProtocolData && len(s.unexplained(words)) > 0
	if s.types == nil {
		mayMatter := unseen || seen.incomplete && words != "" || s.mayQuote(text, code, seen)
		if !mayMatter {
			return
		}
		if !s.askSchema(ctx, run) {
			s.hideQuoted(res, text, code)
			if len(passed.fetched) > 0 || applied {
				s.journal.Add(s.unexplained(words, seen.given, seen.returned)...)
			}
			return
		}
	}
	marked, incomplete := passed.marked(s.types)
	for secret := range marked {
		s.journal.Add(append(seen.passedOn(secret, words), secret)...)
	}
	if incomplete || unseen && s.mayHaveMetSecret(res, applied) {
		maps.DeleteFunc(seen.given, func(value string, _ bool) bool { return seen.returned[value] })
		s.journal.Add(s.unexplained(words, seen.given)...)
	}
}

// mayHaveMetSecret is for a run without an exchange. It reports whether a block may have brought a secret that no
// input holds, or one that failed has a secret attribute, which may have been computed or have changed since the state.
func (s *schemaSecrets) mayHaveMetSecret(res trial.Result, applied bool) bool {
	return s.types.mayBringSecrets(s.snapshot.Addresses(), applied) ||
		res.Failure != nil && slices.ContainsFunc(res.Failure.Addresses, s.types.hasSecret)
}

// mayQuote reports whether a text or a location's code may hold a value of the inputs or the run, in any spelling.
func (s *schemaSecrets) mayQuote(text, code string, seen survey) bool {
	// Searching for more takes longer than asking. Shorter ones are in every text.
	const most, shortest = 1 << 20, 3
	values := slices.AppendSeq(slices.Collect(maps.Keys(seen.given)), maps.Keys(seen.returned))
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

// hideQuoted is for when no schema can tell which of the inputs' values are secret.
func (s *schemaSecrets) hideQuoted(res trial.Result, text, code string) {
	for _, v := range s.argumentValues() {
		if shows(code, v.Value) {
			s.journal.Add(v.Value)
		}
	}
	if f := res.Failure; f != nil && slices.ContainsFunc(f.Errors, failure.Diagnostic.CannotLoad) {
		return // no provider was handed the state, so the words only coincide
	}
	for _, v := range s.snapshot.StateValues(func(value string) bool { return quotes(text, value) || shows(code, value) }) {
		if !slices.Equal(v.Path, []string{"id"}) { // which any plan prints
			s.journal.Add(v.Value)
		}
	}
}

// unexplained is for when a secret of the run may not have been learnt. It returns the free values in a provider's
// words, and the suspects there, unless the inputs spell them out.
func (s *schemaSecrets) unexplained(words string, suspects ...map[string]bool) []string {
	values := freeValues(words)
	for _, set := range suspects {
		for value := range set {
			if quotes(words, value) {
				values = append(values, value)
			}
		}
	}
	if len(values) == 0 {
		return nil
	}
	spelled := s.snapshot.Addresses()
	for _, v := range s.inputValues() {
		spelled = append(append(spelled, v.Path...), v.Value)
	}
	inputs := strings.Join(spelled, "\n")
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(v string) bool { return strings.Contains(inputs, v) })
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
	s.types = markedTypesOf(schemas)
	s.journal.Add(s.types.sensitive(s.inputValues())...)
	return true
}

// SensitiveValues returns the values of the state and the configuration that the schemas of a trial's builds
// mark as sensitive.
func (l *Lab) SensitiveValues(ctx context.Context, t trial.Trial) (marked []string, err error) {
	values := append(l.Snapshot.StateValues(longEnough), l.Snapshot.ArgumentValues()...)
	if len(values) == 0 {
		return nil, nil
	}
	schemas, err := l.schemas(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which values are sensitive: %w", err)
	}
	return markedTypesOf(schemas).sensitive(values), nil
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
