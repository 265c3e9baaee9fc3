package check

import (
	"context"
	"maps"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A tally collects what the cases of a check have covered. It is safe for concurrent use.
type tally struct {
	mu sync.Mutex
	// inCases holds the types that some case has a block of, and providers the candidates' by address.
	inCases   map[string]bool
	providers map[string]*providerTally
}

// A providerTally is that of one provider.
type providerTally struct {
	depths map[string]depth // by type, under tally.mu

	reading sync.Mutex
	schema  *tfjson.ProviderSchema
}

// newTally begins with the types in the cases' own files, so that one has a case even if that is broken or is not run.
func newTally(cases []testCase) *tally {
	t := &tally{inCases: map[string]bool{}, providers: map[string]*providerTally{}}
	for _, c := range cases {
		module, _ := tflang.ReadModule(c.dir, tflang.ReadOptions{Dialect: tflang.Either, Only: c.files()})
		for _, block := range module.Blocks("resource", "data", "ephemeral") {
			t.inCases[typePrefixes[block.Type]+block.Labels[0]] = true
		}
	}
	return t
}

var typePrefixes = map[string]string{"data": "data.", "ephemeral": "ephemeral."}

func (t *tally) of(provider string) *providerTally {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.providers[provider] == nil {
		t.providers[provider] = &providerTally{depths: map[string]depth{}}
	}
	return t.providers[provider]
}

// schemaIn returns the candidate's schema, which is read in the first case that can. It is nil until then.
func (t *tally) schemaIn(ctx context.Context, c openCase) *tfjson.ProviderSchema {
	p := t.of(c.provider.ID)
	p.reading.Lock()
	defer p.reading.Unlock()
	request, err := c.Request(c.candidate)
	if p.schema == nil && err == nil {
		ask := trial.Trial{Builds: request.Builds, Subject: request.Subject, Tuned: true, Timeout: probe.FirstTimeout}
		p.schema, _ = c.Lab.Schema(ctx, ask) // the case's own runs show what is wrong with the build
	}
	return p.schema
}

// add counts what the candidate has reached in a case.
func (t *tally) add(ctx context.Context, c openCase) {
	t.schemaIn(ctx, c)
	p := t.of(c.provider.ID)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, address := range c.Lab.Snapshot.Addresses() {
		t.inCases[typeAt(address)] = true
	}
	for address, d := range c.ownReach() {
		p.depths[typeAt(address)] = max(p.depths[typeAt(address)], d)
	}
}

// coverage is for when all cases have ended.
func (t *tally) coverage() (all []report.Coverage) {
	for _, provider := range slices.Sorted(maps.Keys(t.providers)) {
		p := t.providers[provider]
		covered := coverageOf(typesIn(p.schema), p.depths, t.inCases)
		covered.Subject = provider
		covered.SchemaUnread = p.schema == nil
		all = append(all, covered)
	}
	return all
}

func typesIn(schema *tfjson.ProviderSchema) (types []string) {
	if schema == nil {
		return nil
	}
	for blockType, schemas := range map[string]map[string]*tfjson.Schema{
		"resource": schema.ResourceSchemas, "data": schema.DataSourceSchemas, "ephemeral": schema.EphemeralResourceSchemas,
	} {
		for name := range schemas {
			types = append(types, typePrefixes[blockType]+name)
		}
	}
	return types
}

// coverageOf sorts a provider's types by how far the cases got with them.
func coverageOf(types []string, depths map[string]depth, inCases map[string]bool) report.Coverage {
	types = slices.AppendSeq(slices.Clone(types), maps.Keys(depths))
	slices.Sort(types)
	c := report.Coverage{Applied: []string{}, Planned: []string{}, NotReached: []string{}, NoCase: []string{}}
	for _, name := range slices.Compact(types) {
		switch {
		case depths[name] == applied:
			c.Applied = append(c.Applied, name)
		case depths[name] == planned:
			c.Planned = append(c.Planned, name)
		case inCases[name]:
			c.NotReached = append(c.NotReached, name)
		default:
			c.NoCase = append(c.NoCase, name)
		}
	}
	return c
}
