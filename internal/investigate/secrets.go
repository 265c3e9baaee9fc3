package investigate

import (
	"context"
	"io"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

type maskingWriter struct {
	to     io.Writer
	masker *redact.Masker
}

func (w maskingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.masker.Mask(string(p)))
	return len(p), err
}

// hideSecrets masks a failure before anything compares, shortens, shows or stores it.
func (s *session) hideSecrets(ctx context.Context, run *runner.Run, res *result) {
	f := res.Failure
	if f == nil {
		return
	}
	text := f.Message + "\n" + f.Trace
	for _, d := range f.Errors {
		text += "\n" + d.String()
	}
	s.learnSensitiveValues(ctx, run, text)
	mask := func(text string) string {
		return s.masker.Mask(strings.ReplaceAll(text, run.Sandbox.Dir, s.config.Dir))
	}
	f.Message, f.Trace = mask(f.Message), mask(f.Trace)
	for i, d := range f.Errors {
		f.Errors[i].Summary, f.Errors[i].Detail = mask(d.Summary), mask(d.Detail)
	}
}

// learnSensitiveValues covers values that only a provider's schema marks as
// sensitive, which older state files do not record. A schema is costly, so it is
// asked for only when a failure quotes a value from the state.
func (s *session) learnSensitiveValues(ctx context.Context, run *runner.Run, text string) {
	const shortest = 4
	s.schemaMu.Lock()
	defer s.schemaMu.Unlock()
	if s.schemaKnown {
		return
	}
	quoted := s.snapshot.StateValues(func(value string) bool {
		first, _, _ := strings.Cut(value, "\n")
		return len(value) >= shortest && strings.Contains(text, first)
	})
	if len(quoted) == 0 {
		return
	}
	schemas, err := run.Schemas(ctx)
	if err != nil {
		for _, v := range quoted { // unable to tell which are secret, so hide them all
			s.masker.Add(v.Value)
		}
		return
	}
	s.schemaKnown = true
	for _, v := range s.snapshot.StateValues(func(value string) bool { return len(value) >= shortest }) {
		if sensitive(schemas, v) {
			s.masker.Add(v.Value)
		}
	}
}

func sensitive(schemas *tfjson.ProviderSchemas, v workspace.StateValue) bool {
	provider := schemas.Schemas[v.Provider.String()]
	if provider == nil {
		return false
	}
	schema := provider.ResourceSchemas[v.Type]
	if v.Data {
		schema = provider.DataSourceSchemas[v.Type]
	}
	if schema == nil || schema.Block == nil {
		return false
	}
	attributes, blocks := schema.Block.Attributes, schema.Block.NestedBlocks
	for _, name := range v.Path {
		if a := attributes[name]; a != nil && (a.Sensitive || a.AttributeNestedType == nil) {
			return a.Sensitive
		} else if a != nil {
			attributes, blocks = a.AttributeNestedType.Attributes, nil
		} else if b := blocks[name]; b != nil && b.Block != nil {
			attributes, blocks = b.Block.Attributes, b.Block.NestedBlocks
		}
	}
	return false
}
