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
) (symptom.Sought, subject.Subject, error) {
	questions, err := questionsAbout(s, start)
	if err != nil {
		return symptom.Sought{}, subject.Subject{}, err
	}
	main := questions[0]
	if len(questions) > 1 && questions[1].asked && main.Kind != failure.Crash {
		s.Journal.Say("The run fails in several ways, so other releases are tried to find one that they lack")
		inquiries, err := inquire(ctx, s, start, ledger, questions)
		if err == nil {
			err = searchAll(ctx, inquiries)
		}
		if err != nil {
			return symptom.Sought{}, subject.Subject{}, err
		}
		main = findingsOf(inquiries)[0].lead().question
	}
	return main.Sought, main.subject, nil
}
