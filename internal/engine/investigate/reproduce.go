package investigate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Reproduction is the runs that were made to see the failure.
type Reproduction struct {
	// Start is the run that showed it, or nil if none did.
	Start *probe.Run
	// Tried has the last run of each set of builds, in the order in which they ran.
	Tried []probe.Run

	runs []probe.Run
	// newestUnknown is set if a release that would have been tried in the start release's place could not be listed.
	newestUnknown bool
	// stoodIn are the releases that the first run was meant to have, and had others in place of.
	stoodIn []standIn
	// noSubject is set if the first run was of no subject in particular.
	noSubject bool
}

// Reproduce runs the start release with stock settings, and others in its place if it does not fail as asked.
func Reproduce(ctx context.Context, s Setting) (r Reproduction, err error) {
	o, err := firstRunOf(ctx, s)
	if err != nil {
		return r, err
	}
	r.stoodIn = o.stoodIn(s)
	for _, other := range r.stoodIn {
		s.Journal.Note("%s", other.note(s.Spec))
	}
	o.workAhead(ctx, s)
	r.noSubject = o.noSubject
	first, err := r.observe(ctx, s, o.Request)
	if err != nil {
		return r, err
	}
	if len(s.Spec.Rule.Pick(first.Seen)) > 0 {
		return r, r.startAt(ctx, s, first)
	}
	s.Prober.HeadStart.Stop() // no search begins here
	if first.Seen.Ended {
		s.Prober = s.Prober.WithTimeoutFrom(first)
	}
	s.showVerdict(first.Request, verdictOfTry(s.Spec, first.Seen), first.Took)
	fault := startFault(s.Spec.Rule, first.Seen)
	if why := first.Seen.Inconclusive; why != nil && why.Cause != trial.NoBuild && why.Cause != trial.Inconclusive {
		return r, fault // no other release would fare better
	}

	standIns, allListed := o.standIns(ctx, s)
	r.newestUnknown = !allListed
	for _, build := range standIns {
		request, err := s.Request(build)
		if err != nil {
			return r, err
		}
		run, err := r.observe(ctx, s, request)
		if err != nil {
			return r, err
		}
		if isLikelyUsersFailure(s, run.Seen) {
			noteStandIn(s, first, run)
			return r, r.startAt(ctx, s, run)
		}
		s.showVerdict(run.Request, verdictOfTry(s.Spec, run.Seen), run.Took)
	}
	// With every release run and none crashing, an ordinary error is the likeliest thing to have been meant.
	if i := slices.IndexFunc(r.Tried[1:], hasOwnError); i >= 0 && s.Spec.All && !s.Spec.Specific() {
		noteStandIn(s, first, r.Tried[i+1])
		return r, r.startAt(ctx, s, r.Tried[i+1])
	}
	return r, fault
}

// Shown returns the runs with the start last, or none if there is no start.
func (r Reproduction) Shown() []probe.Run {
	if r.Start == nil {
		return nil
	}
	var others, own []probe.Run
	for _, run := range r.runs {
		if run.Subject == r.Start.Subject && run.Label == r.Start.Label {
			own = append(own, run)
		} else {
			others = append(others, run)
		}
	}
	return append(others, own...)
}

// observe runs a request until it fails as asked, or --repeat is used up.
func (r *Reproduction) observe(ctx context.Context, s Setting, request probe.Request) (probe.Run, error) {
	runs, err := s.Prober.Until(ctx, request, s.Spec.Repeat, func(seen symptom.Observation) bool {
		return len(s.Spec.Rule.Pick(seen)) > 0
	})
	last := &runs[len(runs)-1]
	if err == nil {
		last.Seen, err = withoutFenceErrors(ctx, s, *last)
	}
	r.runs = append(r.runs, runs...)
	r.Tried = append(r.Tried, *last)
	return *last, err
}

// withoutFenceErrors finds out whether errors that followed a refusal are the fence's. With
// an error's resources applied alone, any refusal is theirs.
func withoutFenceErrors(ctx context.Context, s Setting, run probe.Run) (symptom.Observation, error) {
	seen := run.Seen
	if _, crashed := seen.Crash(); crashed || !seen.MayBeTheFence() || !s.Spec.Command.Plans() {
		return seen, nil
	}
	for _, doubtful := range run.Seen.Failures[:min(len(seen.Failures), maxFindings)] {
		if len(doubtful.Addresses) == 0 {
			continue
		}
		alone, err := s.Prober.Targeting(doubtful.Addresses).Try(ctx, run.Request)
		if err != nil {
			return seen, err
		}
		if len(alone.Seen.Failures) == 0 {
			seen = seen.BlamingFenceFor(doubtful)
		}
	}
	return seen, nil
}

// isLikelyUsersFailure reports whether a release that the user did not name shows what they must have meant.
// Any release may have an error of its own, so only a crash does, unless they said what to look for.
func isLikelyUsersFailure(s Setting, seen symptom.Observation) bool {
	return slices.ContainsFunc(s.Spec.Rule.Pick(seen), func(picked symptom.Symptom) bool {
		described := s.Spec.Specific() && (s.Spec.Action.Script == "" || picked.MatchesRule || picked.Obstacle == "")
		return described || picked.Kind == failure.Crash
	})
}

func hasOwnError(run probe.Run) bool { return run.Seen.Verdict().Is == bisect.Different }

func noteStandIn(s Setting, first, standIn probe.Run) {
	own := first.Builds.Of(standIn.Subject)
	switch {
	case own.Version == nil:
	case first.Seen.Ended:
		s.Journal.Note("The start release, %s, works, so the search started at %s.", own, standIn.Label)
	default:
		s.Journal.Note("The start release, %s, does not show the failure, so the search started at %s.",
			own, standIn.Label)
	}
}

// startAt makes a failed run the start, unless what failed is the user's own build. Then its release has to fail too.
func (r *Reproduction) startAt(ctx context.Context, s Setting, run probe.Run) error {
	lead, err := LeadSubject(s, run)
	if err != nil {
		return err
	}
	if run.Builds.Of(lead.Product).Version == nil {
		request, err := s.Request(lead.At(lead.Release()))
		if err != nil {
			return err
		}
		if run, err = r.observe(ctx, s, request); err != nil {
			return err
		}
		if len(s.Spec.Rule.Pick(run.Seen)) == 0 {
			return fmt.Errorf("only your dev_overrides build of %s fails, and release %s does not: "+
				"compare them with `tfbisect check`", lead.Name, lead.Release())
		}
	}
	if lead.Override != "" {
		s.Journal.Note("Your dev_overrides entry for %s was set aside, so that its releases could be tried.", lead.Name)
	}
	if _, crashed := run.Seen.Crash(); crashed && run.Seen.MayBeTheFence() {
		s.Journal.Note("The fence refused a call before the start release crashed. " +
			"If your own crash has another trace, the refusal may be what causes this one.")
	}
	r.Start = &run
	s.Journal.Say("Reproduced on %s %s", lead.Name, run.Builds.Of(lead.Product))
	return nil
}

// Record puts every run into a ledger, where those of other releases save the search from repeating them.
func (r Reproduction) Record(ctx context.Context, s Setting, ledger *probe.Ledger) error {
	prober := s.Prober.After(*r.Start)
	for _, run := range r.runs {
		run, err := prober.Recognise(ctx, run)
		if err == nil {
			err = ledger.Add(run.Entry())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Reproduction) remember(ctx context.Context, s Setting, m Checkpoint) error {
	if err := r.Record(ctx, s, m.Ledger); err != nil || m.OnStart == nil {
		return err
	}
	return m.OnStart(*r.Start)
}

// startFault is the error for a start release that could not be tested at all, or nil if it could.
func startFault(rule symptom.Rule, seen symptom.Observation) error {
	verdict := seen.Verdict()
	printed := ""
	if seen.Printed != "" {
		printed = "\n\nIt printed:\n" + seen.Printed
	}
	if seen.Outlasted && verdict.Cause == trial.CutShort {
		return fmt.Errorf("the start release %s. If that is the failure, search for it with --fail-on timeout, "+
			"and a --timeout that a healthy run stays well within. If it only needs longer, raise --timeout",
			verdict.Reason)
	}
	switch verdict.Cause {
	case trial.CutShort:
		return fmt.Errorf("the start release %s: see its output with --verbose, or raise --timeout if it needs longer",
			verdict.Reason)
	case trial.Destructive:
		return errors.New(verdict.Reason + ". Nothing was applied; leave out --allow-writes to apply behind the fence")
	case trial.BadScript:
		return fmt.Errorf("%s: %s", verdict.Reason, strings.TrimSpace(seen.Printed))
	case trial.NoBuild, trial.NewerState, trial.CannotLoad, trial.Inconclusive, trial.Skipped:
		return fmt.Errorf("the start release cannot be tested (%s): name another with --bad%s", verdict.Reason, printed)
	}
	if plan := seen.Plan; plan != nil && plan.Unreadable != "" && rule.Needs().Changes {
		return fmt.Errorf("the start release's plan succeeds, but %s: name another CLI with --terraform",
			plan.Unreadable)
	}
	return nil
}
