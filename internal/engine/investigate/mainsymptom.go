package investigate

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// MainSymptom returns the symptom that a report on a start run would be about, and its subject.
// That takes a search only if several symptoms are asked about and none is a crash.
func MainSymptom(
	ctx context.Context, s Setting, start probe.Run, ledger *probe.Ledger,
) (symptom.Matcher, subject.Subject, error) {
	questions, err := questionsAbout(s, start)
	if err != nil {
		return symptom.Matcher{}, subject.Subject{}, err
	}
	main := questions[0]
	if len(questions) > 1 && questions[1].asked && main.Kind != failure.Crash {
		s.Journal.Say("The run fails in several ways, so other releases are tried to find one that they lack")
		searches, err := prepareSearches(ctx, s, start, ledger, questions)
		if err == nil {
			err = searchAll(ctx, searches)
		}
		if err != nil {
			return symptom.Matcher{}, subject.Subject{}, err
		}
		main = findingsOf(searches)[0].lead().question
	}
	return main.Matcher, main.subject, nil
}
