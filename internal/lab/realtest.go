package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// runRealTest runs the tests without the fence. They keep their states in memory, and clean up by themselves.
func runRealTest(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	w := l.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.mayBegin(ctx); err != nil {
		return trial.Result{}, err
	}
	const warning = "WARNING: --allow-writes really applies the tests, at least once for each release tried."
	if err := w.getConsent(ctx, &w.warnedOfChanges, warning); err != nil {
		return trial.Result{}, err
	}
	if err := cmp.Or(w.resetOnce(s), ctx.Err()); err != nil {
		return trial.Result{}, err
	}
	defer context.AfterFunc(ctx, func() {
		w.journal.Say("Finishing these tests and their clean-up first. " +
			"Interrupt again to quit now: what they have created may then stay, and no state records it")
	})()

	w.isReset = false
	outcome, err := s.run.TestUnfenced(s.Command.Args()...)
	res := resultOf(trial.PhaseOf(tfcmd.Test), outcome)
	switch {
	case err == nil && res.Complete && len(res.Tests) == 0:
		return res, errNoTest
	case s.Command.Reset != "":
		if resetErr := w.reset(s); resetErr != nil {
			w.left = fmt.Errorf("%w\nSo what the tests create may still exist", errors.Join(err, resetErr))
		}
	case err != nil:
		w.left = fmt.Errorf("%w\nThe tests were under way, so what they create may exist", err)
	default:
		if why := untidyTest(outcome); why != "" {
			w.left = fmt.Errorf("the tests on %s %s\nLook for it and remove it, then run again with --reset CMD",
				s.Label, why)
		}
	}
	return res, cmp.Or(w.left, err)
}

var leftInState = lazyregexp.New(`left\s+the\s+following\s+resources\s+in\s+state(?s:.*?)((?:\n\s*- .*)+)`)

// untidyTest says why something may be left of what tests created, or returns "".
func untidyTest(o *runner.Outcome) string {
	var left []string
	for _, m := range leftInState.FindAllStringSubmatch(o.Output, -1) {
		left = append(left, strings.Fields(strings.ReplaceAll(m[1], "- ", ""))...)
	}
	switch f := o.Failure; {
	case len(left) > 0:
		return "could not destroy all that they created: " + strings.Join(left, ", ")
	case o.Complete:
		return ""
	case o.Cut != "" || f == nil || f.LostTrace() ||
		f.Kind == failure.Crash && (f.RPC == "" || f.RPC == "ApplyResourceChange"):
		return "died, so what they were creating may exist although no state records it"
	case slices.ContainsFunc(f.Errors, trial.IsTransient):
		return "lost the API, so what they were creating may exist although no state records it"
	}
	return ""
}
