package investigate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// checkWritable refuses --allow-writes where nothing could undo a probe.
func (s *session) checkWritable() error {
	existing := s.snapshot.Resources()
	switch {
	case s.Reset == "" && len(existing) > 0:
		return fmt.Errorf("--allow-writes needs --reset CMD here, as the state is not empty (%s) and only such a command could restore it", listOrNone(existing))
	case s.Reset == "" && s.Destroy:
		return errors.New("the state is empty, so --destroy has nothing to do: use --apply")
	}
	return nil
}

// runForReal plans, applies without the fence, and cleans up. Once it has begun
// to apply, ctx does not stop it.
func (s *session) runForReal(ctx context.Context, run *runner.Run, res *result) (err error) {
	if s.Reset != "" && !s.worldIsReset {
		if err := s.reset(run); err != nil {
			return err
		}
	}
	if res.Outcome, err = run.Plan(ctx, true); err != nil || !res.Complete || !res.Changed || !s.needsApply() {
		return err
	}
	if res.changes, err = run.Changes(ctx); err != nil {
		return err
	}
	if res.skipped = s.forbidden(res.changes); res.skipped != "" {
		if s.Want == nil {
			return errors.New(res.skipped + ". Nothing was applied; leave out --allow-writes to apply behind the fence")
		}
		return nil
	}
	if err := s.warn(res.changes); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	kept, err := s.keepState(run.Sandbox.State)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		s.say("Finishing this probe and its clean-up first. Interrupt again to quit now; its state is then in %s", kept)
	})()
	s.worldIsReset = false
	apply, err := run.ApplyUnfenced()
	if err == nil {
		res.follow(apply)
		err = s.cleanUp(run, apply, kept)
	}
	if err != nil {
		// Terraform falls back on this file when it cannot write the state.
		if rescued, readErr := os.ReadFile(filepath.Join(run.Sandbox.Dir, "errored.tfstate")); readErr == nil {
			err = errors.Join(err, os.WriteFile(kept+".errored", rescued, 0o600))
		}
		return fmt.Errorf("%w\nThe state of the probe on %s is kept in %s, and records: %s", err, res.target, kept, listOrNone(recorded(kept)))
	}
	return os.Remove(kept)
}

// forbidden says why a plan must not be applied for real, or returns "".
func (s *session) forbidden(changes []runner.Change) string {
	for _, c := range changes {
		switch {
		case !s.Destroy && (c.Action == runner.Replace || c.Action == runner.Delete):
			return "the plan would destroy " + c.Address + ", which this run did not create"
		case c.Action == runner.Import && s.Reset == "":
			return "the plan would import " + c.Address + ", an existing object that the clean-up would then destroy"
		}
	}
	return ""
}

// warn names the changes before the first real apply, and asks if anyone can answer.
func (s *session) warn(changes []runner.Change) (err error) {
	s.warnOnce.Do(func() {
		s.say("WARNING: --allow-writes really makes these changes, once for each release tried:")
		for _, c := range changes {
			s.say("  %s %s", c.Address, actionWords[c.Action])
		}
		if s.env.Confirm != nil && !s.env.Confirm() {
			err = errors.New("not confirmed, so nothing was applied")
		}
	})
	return err
}

// keepState moves a sandbox's state to where it survives the run, and even a kill.
func (s *session) keepState(state string) (string, error) {
	dir, err := s.env.Cache.KeptDir()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, s.began.Format("20060102-150405")+"-*.tfstate")
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(state)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, os.Remove(state))
	} else if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return file.Name(), errors.Join(err, file.Close(), os.Symlink(file.Name(), state))
}

func (s *session) cleanUp(run *runner.Run, apply *runner.Outcome, state string) error {
	if s.Reset != "" {
		return s.reset(run)
	}
	if len(recorded(state)) > 0 {
		if err := run.DestroyUnfenced(); err != nil {
			return fmt.Errorf("destroying what the probe created failed: %w\nDestroy it yourself, with that state", err)
		}
		if len(recorded(state)) > 0 {
			return errors.New("destroying what the probe created left some of it behind\nDestroy it yourself, with that state")
		}
	}
	// A provider that answers a create, even with an error, says what it made. A dead one cannot.
	if f := apply.Failure; apply.Cut != "" || !apply.Complete && (f == nil || f.Kind == failure.Crash || f.LostTrace()) {
		var unsure []string
		for address := range apply.Started {
			if !apply.Finished[address] {
				unsure = append(unsure, address)
			}
		}
		if slices.Sort(unsure); len(unsure) > 0 {
			return fmt.Errorf("the apply died while creating %s, which may now exist although no state records it\n"+
				"Look for it and remove it, then run again with --reset CMD", listOrNone(unsure))
		}
	}
	return nil
}

func (s *session) reset(run *runner.Run) error {
	o, err := run.Shell(s.Reset)
	if err != nil {
		return err
	}
	if o.ExitCode != 0 || o.Cut != "" {
		return fmt.Errorf("the --reset command failed (exit %d), so the world may not be as it was: %s", o.ExitCode, strings.TrimSpace(o.Cut+" "+o.Output))
	}
	s.worldIsReset = true
	return nil
}

// recorded names the managed resources in a state file.
func recorded(path string) (names []string) {
	var state struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []json.RawMessage
		}
	}
	data, err := os.ReadFile(path)
	if err != nil || len(data) > 0 && json.Unmarshal(data, &state) != nil {
		return []string{"(the file cannot be read)"}
	}
	for _, r := range state.Resources {
		if r.Mode == "managed" && len(r.Instances) > 0 {
			names = append(names, strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, "."))
		}
	}
	return names
}
