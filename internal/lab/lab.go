// Package lab runs trials for real: it gets the builds, makes a sandbox, and runs the command in it.
// It judges nothing.
package lab

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Lab is the trial.Runner for one configuration. It is safe for concurrent use, with its methods in any order.
type Lab struct {
	Project
	*common
	// These go with the project's snapshot.
	secrets   *schemaSecrets
	pathBound *pathBound
}

// common is what a lab shares with those that are made from it.
type common struct {
	options Options
	work    *cache.Work
	// lifetime ends only when the user stops the command. A trial's context also ends when its result is not needed.
	lifetime context.Context
	// slots holds one token for each Terraform that may run at once.
	slots *semaphore.Weighted
	turns *trial.Turns
	// unshareable is set once a provider has shown several configurations.
	unshareable atomic.Bool
	direct      directApplies
	scriptVars  scriptVars

	builds   installer
	variants variants
	writer   *writer
	vouched  []tfaddr.Provider
}

// on returns a lab whose trials start from another snapshot. Closing either closes both.
func (l *Lab) on(snapshot *workspace.Snapshot) *Lab {
	other := &Lab{Project: l.Project, common: l.common, pathBound: &pathBound{}}
	other.Snapshot = snapshot
	other.secrets = &schemaSecrets{snapshot: snapshot, journal: l.options.Journal}
	return other
}

// Close stops the downloads, and removes the sandboxes with their copies of the state.
func (l *Lab) Close() {
	l.builds.close()
	l.Input.Close()
	if err := l.work.Close(); err != nil {
		l.options.Journal.Say("Could not remove %s, which holds a copy of the state: %v", l.work.Dir, err)
	}
}

// Scratch makes a directory that lasts until Close.
func (l *Lab) Scratch(purpose string) (string, error) { return os.MkdirTemp(l.work.Dir, purpose) }

// retryPause gives a throttled or failing API a moment before the next try.
const retryPause = 250 * time.Millisecond

// Run implements trial.Runner. With an error, the result holds whatever had happened by then.
func (l *Lab) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	l.noteStaleLists()
	var tools toolset
	t, err := l.withModules(ctx, t)
	if err == nil {
		tools, err = l.builds.install(ctx, t)
		defer tools.release()
	}
	if errors.Is(err, release.ErrNoBuild) {
		return trial.Result{Skipped: new(trial.Untestable(trial.NoBuild, err.Error()))}, nil
	}
	if err != nil {
		return trial.Result{}, err
	}
	select {
	case <-time.After(time.Duration(t.Retry*t.Retry) * retryPause):
	case <-ctx.Done():
	}
	if err := l.slots.Acquire(ctx, 1); err != nil {
		return trial.Result{}, err
	}
	defer l.slots.Release(1)
	end, err := l.turns.Take(ctx, t.Alone)
	if err != nil {
		return trial.Result{}, err
	}
	res, err := l.runWith(ctx, t, tools)
	res.Crowded = end()
	return res, err
}

// runWith runs a trial whose turn has come, in the quickest way that works for the configuration.
func (l *Lab) runWith(ctx context.Context, t trial.Trial, tools toolset) (trial.Result, error) {
	defer l.options.Journal.Running(l.options.Journal.Title(t.Builds.Of(t.Subject), t.Label))()

	t.Config = cmp.Or(t.Config, l.Snapshot)
	// A CLI before 1.0 cannot attach to a running provider.
	t.Shared = t.Shared && !l.unshareable.Load() && t.Builds.Of(trial.CLI).Version.Segments()[0] > 0
	if direct, done := l.direct.claim(t); direct {
		res, err := l.runInSandbox(ctx, t, tools, true)
		done()
		if !errors.Is(err, errTwoSteps) {
			return res, err
		}
	}
	res, err := l.runInSandbox(ctx, t, tools, false)
	if errors.Is(err, runner.ErrNotShareable) {
		l.unshareable.Store(true)
		t.Shared = false
		return l.runInSandbox(ctx, t, tools, false)
	}
	return res, err
}

// A stage is a trial in its sandbox, ready for commands.
type stage struct {
	trial.Trial
	// job is the trial's run. Whatever leads to a real change, makes one or undoes it is asked of run instead.
	job     *runner.Run
	run     realCommands
	tools   toolset
	session *replay.Session // nil unless it is replayed
	// hasState is set if the sandbox began with a state, and direct if an apply is to make its own plan.
	hasState, direct bool
}

func (l *Lab) runInSandbox(
	ctx context.Context, t trial.Trial, tools toolset, direct bool,
) (res trial.Result, err error) {
	began := time.Now()
	s, done, err := l.prepare(t, tools)
	if err != nil {
		return res, err
	}
	defer func() { err = errors.Join(err, done()) }()
	s.direct = direct
	secrets := &runSecrets{lab: l, run: s.job, watch: t.Watch}
	if l.options.Verbose {
		log, end := l.options.Journal.Stream(l.options.Journal.Title(t.Builds.Of(t.Subject), t.Label))
		defer end()
		l.secrets.learnAll(ctx, s.job)
		// A script may print a value before it gives that to Terraform, as `sh -x` does.
		held := &heldLog{to: log, catchUp: secrets.catchUp, holding: t.Command.Shell != ""}
		s.job.Log = held
		defer func() {
			if err == nil || res.Output != "" { // or nothing was learnt from it
				held.release()
			}
		}()
	}
	res, err = commands[t.Command.Kind](ctx, l, s)
	res.Total = time.Since(began)
	if t.Inspect != nil && err == nil && res.Complete {
		t.Inspect(s.job.Sandbox)
	}
	addUse(&res, s.session)
	l.locate(&res, s)
	secrets.learnQuoted(ctx, res)
	if t.Watch != nil {
		secrets.catchUp()
	}
	return res, err
}

// prepare puts a trial into a sandbox of its own, until done is called.
func (l *Lab) prepare(t trial.Trial, tools toolset) (_ stage, done func() error, err error) {
	sandbox, err := t.Config.Sandbox()
	if err != nil {
		return stage{}, nil, err
	}
	job := runner.Job{
		Terraform: tools.cli, Tofu: l.CLI.Tofu, Platform: l.CLI.Platform, Providers: tools.providers,
		Sandbox: sandbox, Credentials: l.CLIConfig.Credentials(), Env: l.env(), Tmp: l.work.Tmp,
		Destroy: t.Command.Destroy, NoRefresh: t.Command.NoRefresh, Targets: t.Command.Targets,
		Outputs: true, DropIdentities: t.DropIdentities, Tuned: t.Tuned, Timeout: t.Timeout,
		RefreshOnly: t.Command.RefreshOnly, Replace: t.Command.Replace, Parallelism: t.Command.Parallelism,
		AllowReads: l.vouched, GenerateConfig: t.Command.GenerateConfig, Stacks: t.Command.Timed, Tap: true,
	}
	var session *replay.Session
	if l.Input.Seal != nil {
		job.Seal, session = l.Input.Seal.Begin()
	}
	if t.Shared {
		job.Share = t.Subject.Provider
		job.Types = t.Config.Types()
	}
	run, err := runner.Prepare(job)
	if err != nil {
		return stage{}, nil, errors.Join(err, sandbox.Close())
	}
	_, noState := os.Stat(sandbox.State)
	s := stage{Trial: t, job: run, run: run, tools: tools, session: session, hasState: noState == nil}
	return s, func() error { return errors.Join(run.Close(), sandbox.Close()) }, nil
}
