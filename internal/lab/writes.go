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
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
)

// A writer makes real changes, one trial at a time, and undoes them.
type writer struct {
	cache   *cache.Cache
	journal *journal.Journal
	confirm func() bool

	mu        sync.Mutex
	confirmed bool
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
	if err := w.ready(s); err != nil {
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
	if err := errors.Join(w.getConsent(warningOf(s.Command, changes)...), ctx.Err()); err != nil {
		return res, err
	}
	return w.applyAndUndo(ctx, s, res, changes)
}

// ready refuses to go on after a trial has left something behind, and resets the world before the first.
func (w *writer) ready(s stage) error {
	if w.left != nil || s.Command.Reset == "" || w.isReset {
		return w.left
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

// getConsent gives a warning before the first real change, and asks if anyone can answer.
func (w *writer) getConsent(warning ...string) error {
	if w.confirmed {
		return nil
	}
	for _, line := range warning {
		w.journal.Say("%s", line)
	}
	w.confirmed = w.confirm == nil || w.confirm()
	if !w.confirmed {
		return errors.New("not confirmed, so nothing was applied")
	}
	return nil
}

func (w *writer) applyAndUndo(
	ctx context.Context, s stage, res trial.Result, changes []runner.Change,
) (trial.Result, error) {
	var addresses []string
	for _, c := range changes {
		addresses = append(addresses, c.Address)
	}
	touched := words.List(addresses)
	kept, err := keepState(w.cache, s.run.Sandbox.State, w.journal.Mask(touched))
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
	if apply != nil {
		res = followedBy(res, trial.Applying, apply)
		if err == nil {
			res, replanErr = replan(ctx, s, res)
		}
		err = errors.Join(err, w.undo(s, apply, kept, touched))
	}
	if err != nil {
		w.left = fmt.Errorf("%w\nThe state of the probe on %s is kept in %s, and records: %s",
			errors.Join(err, rescueState(s.run.Sandbox.Dir, kept)), s.Label, kept, words.List(recorded(kept)))
		return res, w.left
	}
	return res, errors.Join(replanErr, discard(kept))
}

func (w *writer) undo(s stage, apply *runner.Outcome, state, touched string) (err error) {
	if s.Command.Reset != "" {
		if err := w.reset(s); err != nil {
			return fmt.Errorf("%w\nSo %s may still exist or stay changed", err, touched)
		}
		return nil
	}
	if len(recorded(state)) > 0 {
		if err = s.run.DestroyUnfenced(); err != nil {
			err = fmt.Errorf("destroying what the probe created failed: %w\nDestroy it yourself, with that state", err)
		} else if len(recorded(state)) > 0 {
			err = errors.New("destroying what the probe created left some of it behind\n" +
				"Destroy it yourself, with that state")
		}
	}
	if unsure := unrecorded(apply); len(unsure) > 0 {
		err = errors.Join(err, fmt.Errorf("the apply died or lost the API while creating %s, which may now exist "+
			"although no state records it\nLook for it and remove it, then run again with --reset CMD",
			words.List(unsure)))
	}
	return err
}

func (w *writer) reset(s stage) error {
	o, err := s.run.Shell(s.Command.Reset)
	if err != nil {
		return err
	}
	if o.ExitCode != 0 || o.Cut != "" {
		return fmt.Errorf("the --reset command failed (exit %d), so the world may not be as it was: %s",
			o.ExitCode, strings.TrimSpace(o.Cut+" "+o.Output))
	}
	w.isReset = true
	return nil
}
