package investigate

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestErrorsInTheFilesAreNotSearched(t *testing.T) {
	tb, provider := &table{}, subject.Subject{Product: trial.Product{Provider: address("a")}, Name: "a"}
	s := Setting{
		Journal: journal.New(nil, ""),
		Spec:    spec.Spec{Request: spec.Request{Rule: symptom.AnyFailure{}}},
		Subjects: subject.Set{
			CLI: subject.CLI(tb.version(0), false, tb), Config: tb, Providers: []subject.Subject{provider},
		},
	}
	for summaries, searched := range map[string]bool{
		`Duplicate resource "a_thing" configuration`:        false,
		"Duplicate variable declaration":                    false,
		"Reference to undeclared input variable":            false,
		"No value for required variable":                    false,
		"Unsupported argument":                              true,
		"Invalid resource type":                             true,
		"Duplicate timeouts block":                          true,
		"Duplicate object key":                              true,
		"Invalid index":                                     true,
		"Reference to undeclared resource;Unsupported type": true,
	} {
		var errs []failure.Diagnostic
		for summary := range strings.SplitSeq(summaries, ";") {
			errs = append(errs, failure.Diagnostic{Summary: summary, Detail: "Why.", Address: "a_thing.x"})
		}
		var res trial.Result
		res.Failure = failure.FromErrors(errs)
		start := probe.Run{Request: probe.Request{Subject: provider.Product}, Seen: symptom.Observe(res)}
		lead, err := LeadSubject(s, start)
		refused := err != nil && strings.Contains(err.Error(), "the configuration has an error")
		if refused == searched || searched && lead.Name != "a" {
			t.Errorf("%s: got %q, %v", summaries, lead.Name, err)
		}
	}
}
