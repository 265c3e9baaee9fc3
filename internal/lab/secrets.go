package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// schemaSecrets teaches the journal the values of the state and the configuration that only a provider's schema
// marks as sensitive. A schema is costly, so it is asked for once, and only when it matters.
type schemaSecrets struct {
	snapshot *workspace.Snapshot
	journal  *journal.Journal

	mu    sync.Mutex
	known bool
	// arguments are the configuration's values, once they have been needed.
	arguments     []workspace.StateValue
	argumentsRead bool
}

// shortestSecret is the length from which a value is masked.
const shortestSecret = 4

// learnAll is for output that will be shown as it comes. It reports whether all secrets are known.
func (s *schemaSecrets) learnAll(ctx context.Context, run *runner.Run) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known || s.askSchema(ctx, run)
}

// learnQuoted is for text that may be shown, and asks only if that quotes one of those values.
func (s *schemaSecrets) learnQuoted(ctx context.Context, run *runner.Run, res trial.Result, verbose bool) {
	code := quotedCode(res)
	text := quotable(res, verbose)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known || text == "" && code == "" {
		return
	}
	isQuoted := func(value string) bool { return quotes(text, value) || shows(code, value) }
	quoted := s.snapshot.StateValues(isQuoted)
	quotesArgument := slices.ContainsFunc(s.argumentValues(), func(v workspace.StateValue) bool {
		return isQuoted(v.Value)
	})
	if len(quoted) == 0 && !quotesArgument || s.askSchema(ctx, run) {
		return
	}
	for _, v := range s.argumentValues() { // unable to tell which are secret, so hide those that a location shows
		if shows(code, v.Value) {
			s.journal.Add(v.Value)
		}
	}
	if f := res.Failure; f != nil && slices.ContainsFunc(f.Errors, failure.Diagnostic.CannotLoad) {
		return // no provider was handed the state, so the words only coincide
	}
	for _, v := range quoted { // unable to tell which are secret, so hide all but the ids, which any plan prints
		if !slices.Equal(v.Path, []string{"id"}) {
			s.journal.Add(v.Value)
		}
	}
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

func longEnough(value string) bool { return len(value) >= shortestSecret }

func (s *schemaSecrets) askSchema(ctx context.Context, run *runner.Run) bool {
	values := append(s.snapshot.StateValues(longEnough), s.argumentValues()...)
	if len(values) > 0 {
		schemas, err := run.Schemas(ctx)
		if err != nil {
			return false
		}
		for _, v := range values {
			if sensitive(schemas, v) {
				s.journal.Add(v.Value)
			}
		}
	}
	s.known = true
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
	for _, v := range values {
		if sensitive(schemas, v) {
			marked = append(marked, v.Value)
		}
	}
	return marked, nil
}

// quotable returns the text of a result that may be shown or saved, and that Terraform has not masked itself.
func quotable(res trial.Result, verbose bool) string {
	noSummary := !res.Complete && res.Failure == nil && res.Fence == nil
	if verbose || noSummary || res.Phase == trial.Scripting {
		return res.Output
	}
	var parts []string
	var diagnostics []failure.Diagnostic
	if f := res.Failure; f != nil {
		parts = append(parts, f.Message, f.Trace)
		diagnostics = f.Errors
	}
	if f := res.Fence; f != nil {
		parts = append(parts, f.Requests...)
		diagnostics = slices.Concat(diagnostics, f.Errors)
	}
	for _, d := range diagnostics {
		parts = append(parts, d.String())
	}
	for _, warning := range strings.Split("\n"+res.Output, "\nWarning: ")[1:] {
		if !ownWarning.MatchString(warning) {
			parts = append(parts, warning)
		}
	}
	return strings.Join(parts, "\n")
}

// ownWarning is one that comes from how tfbisect runs Terraform, and so quotes nothing of a provider's.
var ownWarning = lazyregexp.New(`^(Provider development overrides|Resource targeting|Applied changes may be)`)

func sensitive(schemas *tfjson.ProviderSchemas, v workspace.StateValue) bool {
	for address, provider := range schemas.Schemas {
		if provider != nil && (v.Provider.IsZero() || v.Provider.String() == address) && marks(provider, v) {
			return true
		}
	}
	return false
}

func marks(provider *tfjson.ProviderSchema, v workspace.StateValue) bool {
	schema := provider.ResourceSchemas[v.Type]
	switch {
	case v.Type == "":
		schema = provider.ConfigSchema
	case v.Data:
		schema = provider.DataSourceSchemas[v.Type]
	}
	if schema == nil || schema.Block == nil {
		return false
	}
	attributes := schema.Block.Attributes
	blocks := schema.Block.NestedBlocks
	for _, name := range v.Path {
		attribute := attributes[name]
		block := blocks[name]
		switch {
		case attribute != nil && (attribute.Sensitive || attribute.AttributeNestedType == nil):
			return attribute.Sensitive
		case attribute != nil:
			attributes = attribute.AttributeNestedType.Attributes
			blocks = nil
		case block != nil && block.Block != nil:
			attributes = block.Block.Attributes
			blocks = block.Block.NestedBlocks
		}
	}
	return false
}
