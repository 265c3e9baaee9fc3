package lab

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// runSecrets teaches the journal the secrets that one run has met, and that no input holds.
type runSecrets struct {
	lab    *Lab
	run    *runner.Run
	watch  func(protodata.Object) // may be nil
	passed exchange
	// incomplete is set if the run has had a value that could not be read.
	incomplete bool
}

// catchUp learns what the run has had so far, as far as the schemas are known. It reports whether that was all.
func (r *runSecrets) catchUp() bool {
	journal := r.lab.options.Journal
	var credentials []string
	visit := func(o protodata.Object) {
		credentials = append(credentials, r.passed.add(o)...)
		if r.watch != nil {
			r.watch(o)
		}
	}
	err := errors.Join(r.run.Assigned(r.lab.learnAssigned), r.run.Tapped(visit))
	r.incomplete = r.incomplete || err != nil
	journal.Add(credentials...)
	types := r.lab.secrets.known()
	if types != nil {
		journal.Add(r.passed.newlyMarked(types)...)
	}
	return types != nil && !r.incomplete
}

// learnQuoted is for a result that may be shown. It asks for the schemas only if that may quote a value.
func (r *runSecrets) learnQuoted(ctx context.Context, res trial.Result) {
	code := quotedCode(res)
	text := quotable(res, r.lab.options.Verbose)
	if text == "" && code == "" {
		return
	}
	r.catchUp()
	if r.lab.secrets.learnIfQuoted(ctx, r.run, quoting{res, text, code}, r.passed.mayBeSecret()) {
		r.catchUp()
	}
	words := providersWords(res)
	journal := r.lab.options.Journal
	journal.Add(r.passed.fieldsQuotedIn(words)...)
	journal.Add(r.lab.secrets.notSpelledOut(slices.DeleteFunc(opaqueWords(words), r.passed.isFromAProvider))...)
	if r.incomplete {
		journal.Add(strings.Split(words, "\n")...)
		journal.Note("A value that the run was given could not be read, such as a variables file that is a pipe. " +
			"It may be a secret, so the providers' messages are hidden.")
	}
}
