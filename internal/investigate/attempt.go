package investigate

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A mode is how a target is run. The zero value is the user's own run.
type mode struct {
	tuned, unshared bool
	narrow          []string // -target addresses that stand in for the whole
	// changes reads the plan even if the options do not ask for that.
	changes bool
	// snapshot stands in for the session's.
	snapshot *workspace.Snapshot
}

// A result is what a target did in one run.
type result struct {
	*runner.Outcome
	target target
	// skipped says why the target was not run, or not to the end.
	skipped string
	// applied is set if the outcome is that of the apply rather than the plan.
	applied bool
	changes []runner.Change
	total   time.Duration
}

func skipped(t target, why string) *result {
	return &result{Outcome: &runner.Outcome{}, target: t, skipped: why}
}

// maxTries is how often a run is made that loses its trace or its summary.
const maxTries = 3

// attempt runs a target, and again if the run shows nothing to judge.
func (s *session) attempt(ctx context.Context, t target, m mode) (*result, error) {
	tools, err := s.install(ctx, t)
	defer tools.release()
	if errors.Is(err, release.ErrNoBuild) {
		return skipped(t, err.Error()), nil
	} else if err != nil {
		return nil, err
	}
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.slots.Release(1)

	s.env.Display.Started(s.label + t.String())
	defer s.env.Display.Finished(s.label+t.String(), "", "", 0)
	for try := 1; ; try++ {
		res := &result{target: t}
		err := s.runOnce(ctx, tools, m, res)
		m.unshared = true // a second try leaves the provider to Terraform, which may catch what was lost
		if errors.Is(err, runner.ErrNotShareable) {
			s.unshareable.Store(true)
			try--
		} else if err != nil || try >= maxTries || !s.inconclusive(res) {
			return res, err
		}
	}
}

// passingFault matches errors that come from the network rather than from a release.
var passingFault = regexp.MustCompile(`(?i)connection reset by peer|i/o timeout|TLS handshake timeout|temporary failure in name resolution|` +
	`too many requests|service unavailable|bad gateway|gateway time-?out|text file busy`)

func (s *session) inconclusive(res *result) bool {
	switch {
	case res.skipped != "" || res.Cut != "" || s.Script != "" || res.Complete:
		return false
	case res.Failure != nil:
		return res.Failure.LostTrace() || passingFault.MatchString(res.Failure.Message)
	}
	return res.Fence == nil || len(res.Fence.Errors) == 0 && !res.Fence.Stopped
}

func (s *session) runOnce(ctx context.Context, tools *toolset, m mode, res *result) (err error) {
	began := time.Now()
	if m.snapshot == nil {
		m.snapshot = s.snapshot
	}
	sandbox, err := m.snapshot.Sandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Close()) }()
	job := runner.Job{
		Terraform: tools.terraform, Tofu: s.cli.Tofu, Sandbox: sandbox, Providers: tools.providers,
		Credentials: s.cliConfig.Credentials(), Tmp: s.work.Tmp,
		Destroy: s.Destroy, NoRefresh: s.NoRefresh, Targets: s.Targets,
		Tuned: m.tuned, Timeout: s.timeout(),
	}
	if len(m.narrow) > 0 {
		job.Targets = m.narrow
	}
	// --match reads Terraform's own words for a crash, and old releases cannot attach to a provider.
	if m.tuned && !m.unshared && s.match == nil && !s.unshareable.Load() && s.cli.Version.Segments()[0] > 0 {
		job.Share, job.Types = res.target.product, m.snapshot.Types()
	}
	if s.Verbose {
		stream := s.env.Display.Stream(s.label + res.target.String())
		defer func() { _ = stream.Close() }()
		job.Log = maskingWriter{stream, s.masker}
	}
	run, err := runner.Prepare(job)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()

	switch {
	case s.Script != "":
		err = s.runScript(ctx, run, res)
	case s.AllowWrites:
		err = s.runForReal(ctx, run, res)
	default:
		err = s.planAndApply(ctx, run, m, res)
	}
	if res.Outcome != nil {
		res.total = time.Since(began)
		s.hideSecrets(ctx, run, res)
		s.saveLog(res)
	}
	return err
}

func (s *session) planAndApply(ctx context.Context, run *runner.Run, m mode, res *result) (err error) {
	readChanges := m.changes || s.FailOn != ""
	plan, err := run.Plan(ctx, readChanges || s.applies())
	if res.Outcome = plan; err != nil || !plan.Complete || !plan.Changed {
		return err
	}
	if readChanges {
		if res.changes, err = run.Changes(ctx); err != nil {
			return err
		}
	}
	if !s.needsApply() {
		return nil
	}
	apply, err := run.ApplyFenced(ctx, s.fenceLimits())
	if err == nil {
		res.follow(apply)
	}
	return err
}

// needsApply is false once the failure sought is known to be in the plan.
func (s *session) needsApply() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.applies() && (s.Want == nil || s.FailedInApply)
}

// follow makes an apply's outcome the result, after the plan's.
func (res *result) follow(apply *runner.Outcome) {
	apply.Output = res.Output + "\n" + apply.Output
	res.Outcome, res.applied = apply, true
}

// fenceLimits never give an apply less time than the start release took to fail.
func (s *session) fenceLimits() runner.FenceLimits {
	s.mu.Lock()
	defer s.mu.Unlock()
	limits := runner.FenceLimits{Patience: 8 * time.Second, Until: s.Watched}
	if s.ApplyTook > 0 {
		limits.Patience = max(3*time.Second, s.ApplyTook*3/2)
	}
	limits.Idle = cmp.Or(s.Timeout, max(time.Minute, 10*limits.Patience))
	return limits
}
