package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
)

// realCommands are those of a runner.Run's that need no fence. Tests make each of them fail.
type realCommands interface {
	Plan(ctx context.Context, save bool) (*runner.Outcome, error)
	Changes(ctx context.Context) ([]runner.Change, error)
	ApplyUnfenced() (*runner.Outcome, error)
	DestroyUnfenced() error
	TestUnfenced(args ...string) (*runner.Outcome, error)
	Shell(script string) (*runner.Outcome, error)
}

// A writer makes real changes, one trial at a time, and undoes them.
type writer struct {
	cache   *cache.Cache
	journal *journal.Journal
	confirm func() bool

	mu sync.Mutex
	// warnedOfReset and warnedOfChanges are set once the user has had that warning, and refused if they said no to one.
	warnedOfReset, warnedOfChanges, refused bool
	// isReset is set while nothing has been applied since the reset command last ran.
	isReset bool
	// left says what a trial could not undo. After that, nothing more is applied.
	left error
}

// Leftovers returns an error that names what real applies may have left behind, or nil. It
// is kept apart from the trial's own error, which a search that is ending may never look at.
func (l *Lab) Leftovers() error {
	l.writer.mu.Lock()
	defer l.writer.mu.Unlock()
	return l.writer.left
}

// runRealApply plans, applies without the fence, and cleans up. Once it has begun to apply, ctx does not stop it.
func runRealApply(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	w := l.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.mayBegin(ctx); err != nil {
		return trial.Result{}, err
	}
	if err := w.resetBeforePlan(ctx, s); err != nil {
		return trial.Result{}, err
	}
	res, err := l.plan(ctx, s, true)
	if err != nil {
		return res, err
	}
	if !res.Complete || !res.Changed {
		return replan(ctx, s, res)
	}
	changes, err := s.run.Changes(ctx)
	if errors.Is(err, runner.ErrPlanUnreadable) {
		res.Skipped = new(trial.Untestable(trial.Destructive, "nothing shows what the apply would do, as "+err.Error()))
		return res, nil
	}
	if err != nil {
		return res, err
	}
	if why := forbidden(s.Command, changes); why != "" {
		res.Skipped = new(trial.Untestable(trial.Destructive, why))
		return res, nil
	}
	changes = slices.DeleteFunc(changes, func(c runner.Change) bool { return trial.IsOutput(c.Address) })
	if err := w.getConsent(ctx, &w.warnedOfChanges, warningOf(s.Command, changes)...); err != nil {
		return res, err
	}
	return w.applyAndUndo(ctx, s, res, changes)
}

var errNotConfirmed = errors.New("not confirmed, so nothing was applied")

// mayBegin refuses to go on after a trial has left something behind, or the user has said no or interrupted.
func (w *writer) mayBegin(ctx context.Context) error {
	switch {
	case w.left != nil:
		return w.left
	case w.refused:
		return errNotConfirmed
	}
	return ctx.Err()
}

// resetBeforePlan has a question of its own, as the changes cannot be listed until the reset has run.
func (w *writer) resetBeforePlan(ctx context.Context, s stage) error {
	if s.Command.Reset == "" {
		return nil
	}
	const warning = "WARNING: your --reset command runs now, and again after each apply."
	if err := w.getConsent(ctx, &w.warnedOfReset, warning); err != nil {
		return err
	}
	return w.resetOnce(s)
}

// resetOnce runs the reset command, if there is one and it has not run since the last change.
func (w *writer) resetOnce(s stage) error {
	if s.Command.Reset == "" || w.isReset {
		return nil
	}
	return w.reset(s)
}

func warningOf(c trial.Command, changes []runner.Change) []string {
	lines := []string{"WARNING: --allow-writes really makes these changes, at least once for each release tried:"}
	for _, change := range changes {
		lines = append(lines, "  "+change.Address+" "+trial.Will(change.Action))
	}
	if c.AllowReplace {
		lines = append(lines, "With --allow-replace, a release may also destroy any resource in the state and "+
			"create it anew. Only your --reset command can bring it back.")
	}
	return lines
}

// getConsent gives a warning unless it has been given, and asks if anyone can answer.
func (w *writer) getConsent(ctx context.Context, given *bool, warning ...string) error {
	if !*given && ctx.Err() == nil {
		for _, line := range warning {
			w.journal.Say("%s", line)
		}
		*given = true
		w.refused = w.confirm != nil && !w.confirm()
	}
	return w.mayBegin(ctx)
}

func (w *writer) applyAndUndo(
	ctx context.Context, s stage, res trial.Result, changes []runner.Change,
) (trial.Result, error) {
	var addresses []string
	for _, c := range changes {
		addresses = append(addresses, c.Address)
	}
	touched := words.List(addresses)
	kept, err := keepState(w.cache, s.job.Sandbox.State, w.journal.Mask(touched))
	if err != nil {
		return res, err
	}
	defer context.AfterFunc(ctx, func() {
		w.journal.Say("Finishing this probe and its clean-up first. Interrupt again to quit now: "+
			"%s may then exist or stay changed, and the probe's state is in %s", touched, kept)
	})()

	w.isReset = false
	apply, err := s.run.ApplyUnfenced()
	if err != nil { // such as a full disk, on which the state may not be whole
		err = fmt.Errorf("%w\nThe apply was under way, so %s may exist or have changed", err, touched)
	}
	var replanErr error // which leaves nothing behind
	if apply == nil {
		apply = &runner.Outcome{}
	} else {
		res = followedBy(res, trial.Applying, apply)
	}
	if err == nil {
		res, replanErr = replan(ctx, s, res)
	}
	if s.Command.Reset == "" {
		err = errors.Join(err, destroyCreated(s, apply, changes, kept))
	} else if resetErr := w.reset(s); resetErr != nil {
		err = errors.Join(err, fmt.Errorf("%w\nSo %s may still exist or stay changed", resetErr, touched))
	}
	if err != nil {
		err = errors.Join(err, rescueState(s.job.Sandbox.Dir, kept))
		w.left = fmt.Errorf("%w\n%s", err, whereKept(s.Label, kept))
		return res, w.left
	}
	return res, errors.Join(replanErr, discard(kept))
}

// destroyCreated destroys what the kept state records. Its error also names what may exist beyond that.
func destroyCreated(s stage, apply *runner.Outcome, planned []runner.Change, kept string) error {
	errs := []error{rescueState(s.job.Sandbox.Dir, kept)} // before the destroy can overwrite it
	saved := recorded(kept)
	if len(saved) > 0 {
		if err := s.run.DestroyUnfenced(); err != nil {
			errs = append(errs, fmt.Errorf("destroying what the probe created failed: %w\n"+
				"Destroy it yourself, with that state", err))
		} else if len(recorded(kept)) > 0 {
			errs = append(errs, errors.New("destroying what the probe created left some of it behind\n"+
				"Destroy it yourself, with that state"))
		}
	}
	const remove = "Look for it and remove it, then run again with --reset CMD"
	if unsure := unrecorded(apply); len(unsure) > 0 {
		errs = append(errs, fmt.Errorf("the apply died or lost the API while creating %s, which may now exist "+
			"although no state records it\n%s", words.List(unsure), remove))
	}
	if lost := unsaved(apply, planned, saved); len(lost) > 0 {
		errs = append(errs, fmt.Errorf("the apply created %s but did not save its state, so that may still exist\n%s",
			words.List(lost), remove))
	} else if disk.Exists(kept + rescuedSuffix) {
		errs = append(errs, errors.New("the apply could not save its state, so what it created may still exist\n"+remove))
	}
	return errors.Join(errs...)
}

// whereKept tells the user which states a trial has left them.
func whereKept(label, kept string) string {
	text := fmt.Sprintf("The state of the probe on %s is kept in %s, and records: %s",
		label, kept, words.List(recorded(kept)))
	if rescued := kept + rescuedSuffix; disk.Exists(rescued) {
		text += fmt.Sprintf("\nThe state that Terraform could not save there is kept in %s, and records: %s",
			rescued, words.List(recorded(rescued)))
	}
	return text
}

func (w *writer) reset(s stage) error {
	o, err := s.run.Shell(s.Command.Reset)
	if err != nil {
		return err
	}
	if o.ExitCode != 0 || o.Cut != "" {
		return fmt.Errorf("the --reset command failed (exit %d), so your infrastructure may have changed: %s",
			o.ExitCode, strings.TrimSpace(o.Cut+" "+o.Output))
	}
	w.isReset = true
	return nil
}
