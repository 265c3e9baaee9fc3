// Package probe runs builds once and says what they showed. It makes the trial, tries again
// where a run proves nothing, and reads the result by the user's rule.
package probe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Lab runs trials, and can look into builds.
type Lab interface {
	trial.Runner
	// HasFunction reports whether a build holds a Go function. If it cannot tell, it says yes.
	HasFunction(ctx context.Context, build trial.Build, function string) bool
	// Prefetch hears which builds may be needed next, the likeliest first.
	Prefetch(ctx context.Context, builds []trial.Build)
}

// A Request is the part of a trial that differs from probe to probe.
type Request struct {
	Label   string
	Builds  trial.Builds
	Subject trial.Product
	search.Conditions
	// ReadChanges asks for the plan's changes, even if the rule does not.
	ReadChanges bool
	Reading     trial.Reading
	// Older is set if the subject's build is older than the one that the state was last used with.
	Older bool
	// Config stands in for the user's configuration, if it is set.
	Config *workspace.Snapshot
}

// A Run is a request together with what it showed.
type Run struct {
	Request
	Seen symptom.Observation
	Took time.Duration
}

// An Entry is a run as the ledger keeps it.
type Entry = search.Run[symptom.Observation]

// A Ledger keeps them.
type Ledger = search.Ledger[symptom.Observation]

// Entry returns the run for the ledger.
func (r Run) Entry() Entry {
	return Entry{Key: r.Builds.Key(), Conditions: r.Conditions, Seen: r.Seen, Took: r.Took}
}

// A Prober makes probes. Its methods return changed copies rather than change it.
type Prober struct {
	Lab     Lab
	Rule    symptom.Rule
	Command trial.Command
	// Timeout is the user's limit for each Terraform command, or zero for the default.
	Timeout time.Duration
	// RunsPrograms is set if the configuration may run a program that sees the machine.
	RunsPrograms bool
	// Log, if set, gets the output of every trial.
	Log func(label, output string)
	// HeadStart, if set, may have run a trial already.
	HeadStart *HeadStart
	// Watch, if set, sees what the providers get and return in each trial.
	Watch func(protodata.Object)

	// baseline is the run that others are held against: a crash that was only renamed since then counts as its crash.
	baseline *Run
	// expected are the failures that are being searched for. They are not taken for collisions.
	expected []symptom.Symptom
	// own are other errors that are not, and all copies of a search's prober share them.
	own *ownErrors
	// searching is set if runs only have to show whether they fail as the baseline did, and so may be stopped there.
	searching bool
	// pacedTimeout is the default timeout once a run has shown how long the configuration needs, and zero before.
	pacedTimeout time.Duration
}

// After returns a prober that searches for the symptoms of a start run. It goes no further than
// that run got, and sets its limits by how long that took.
func (p Prober) After(start Run) Prober {
	p.expected = start.Seen.All()
	p.own = &ownErrors{}
	p.searching = true
	p.Command = p.Command.UpTo(start.Seen.Phase)
	return p.WithBaseline(start).WithTimeoutFrom(start)
}

// WithTimeoutFrom returns a prober whose default timeout goes by how long a run took.
func (p Prober) WithTimeoutFrom(run Run) Prober {
	// A healthy release has the rest of the run to do, which a crash cuts short.
	p.pacedTimeout = max(shortestTimeout, (10 * run.Took).Round(time.Minute))
	return p
}

// WithFullCommand returns a prober that runs the whole of a command, past where the start failed.
// How long the start took then says nothing of how long that needs.
func (p Prober) WithFullCommand(whole trial.Command) Prober {
	p.searching = false
	p.pacedTimeout = 0
	p.Command = whole
	return p
}

// WithBaseline returns a prober for runs that will be compared with another, and may have symptoms of their own.
// A crash in a function that was only renamed counts as the baseline's.
func (p Prober) WithBaseline(other Run) Prober {
	p.baseline = &other
	return p
}

// Targeting returns a prober that runs only some resources.
func (p Prober) Targeting(addresses []string) Prober {
	p.Command.Targets = addresses
	return p
}

// CollisionMayPass reports whether a run could pass only because another is in its way. A provider
// reports a busy lock or port as an error, but the user's own program may carry on with another value.
func (p Prober) CollisionMayPass() bool { return p.RunsPrograms || p.Command.Kind == trial.Script }

// maxTries is how often a run is made that loses its trace or its summary, or meets a transient error.
const maxTries = 3

// Try runs a request once, and again if that shows nothing to judge, or fails in a way that
// another run may have brought about. With an error, the run holds whatever had been seen by then.
func (p Prober) Try(ctx context.Context, r Request) (Run, error) {
	// A search confirms the passes that its answer rests on. Any other run is taken as it is.
	r.Alone = r.Alone || p.CollisionMayPass() && !p.searching
	first, err := p.tryAndRecognise(ctx, r)
	if err != nil || !p.mayHaveCollided(first) {
		return first, err
	}
	r.Alone = true
	alone, err := p.tryAndRecognise(ctx, r)
	if err == nil && p.lostCrash(first, alone) {
		return first, nil
	}
	return alone, err
}

func (p Prober) mayHaveCollided(run Run) bool {
	// Most of the configurations that stand in for the user's have an error in their text.
	broken := run.Config != nil && slices.ContainsFunc(run.Seen.Failures, func(s symptom.Symptom) bool { return s.Early })
	explained := slices.Concat(p.expected, p.own.list())
	return run.Crowded && !broken && !p.Command.Writes() && run.Seen.MayHaveCollided(explained)
}

// lostCrash reports whether a second run lacks a crash that was never in doubt, and so must be intermittent.
func (p Prober) lostCrash(first, second Run) bool {
	crash, crashed := first.Seen.Crash()
	_, crashedAgain := second.Seen.Crash()
	return crashed && !crashedAgain && (len(p.expected) == 0 || slices.ContainsFunc(p.expected, crash.Is))
}

func (p Prober) tryAndRecognise(ctx context.Context, r Request) (Run, error) {
	run, err := p.tryUntilConclusive(ctx, r)
	if err == nil {
		run, err = p.repeatNearLimit(ctx, run)
	}
	if err != nil {
		return run, err
	}
	p.own.note(run)
	return p.Recognise(ctx, run)
}

func (p Prober) tryUntilConclusive(ctx context.Context, r Request) (Run, error) {
	last := Run{Request: r}
	made, err := search.Repeat(maxTries, func(made []Run) (Run, error) {
		run, err := p.once(ctx, r, len(made))
		if err == nil || len(run.Seen.Failures) > 0 {
			last = run
		}
		return last, err
	}, func(run Run) bool { return !run.Seen.WorthRetrying() })
	if err != nil {
		return last, err
	}
	if why := last.Seen.Inconclusive; why != nil && last.Seen.WorthRetrying() {
		last.Seen.Inconclusive = new(trial.Untestable(why.Cause, fmt.Sprintf("%s, %d times", why.Reason, len(made))))
	}
	return last, nil
}

// once makes one trial. retry counts the earlier tries that proved nothing.
func (p Prober) once(ctx context.Context, r Request, retry int) (Run, error) {
	t := p.trial(r)
	if retry > 0 {
		t.Retry = retry
		t.Shared = false // Terraform may catch what was lost
		t.Alone = true   // other runs may have used up the memory, or the API's patience
	}
	res, err := p.run(ctx, t)
	run := Run{Request: r}
	run.Crowded = res.Crowded
	if err == nil || res.Failure != nil {
		run.Seen = p.Rule.Read(res)
		run.Took = res.Total
	}
	if p.Log != nil && res.Output != "" {
		p.Log(r.Label, res.Output)
	}
	return run, err
}

func (p Prober) run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	if p.HeadStart != nil && p.baseline != nil {
		if res, found := p.HeadStart.take(ctx, t); found {
			return res, nil
		}
	}
	return p.Lab.Run(ctx, t)
}

// Until repeats a request up to limit times, until a run is enough or proves nothing.
// With an error, the last run holds whatever had been seen by then.
func (p Prober) Until(ctx context.Context, r Request, limit int, enough func(symptom.Observation) bool) ([]Run, error) {
	var last Run
	runs, err := search.Repeat(max(1, limit), func([]Run) (_ Run, err error) {
		last, err = p.Try(ctx, r)
		r.Alone = last.Alone // or an intermittent error would count only if it showed twice in a row
		return last, err
	}, func(run Run) bool { return enough(run.Seen) || run.Seen.Verdict().Is == bisect.Untestable })
	if err != nil {
		runs = append(runs, last)
	}
	return runs, err
}

// Recognise makes a crash count as the baseline's if its function was only renamed.
func (p Prober) Recognise(ctx context.Context, run Run) (Run, error) {
	if p.baseline == nil {
		return run, nil
	}
	want, crashedBefore := p.baseline.Seen.Crash()
	got, crashed := run.Seen.Crash()
	if !crashedBefore || !crashed || failure.Compare(&want.Failure, &got.Failure) != failure.Renamed {
		return run, nil
	}
	if p.onlyRenamed(ctx, run.Builds, want.Frames[0], got.Frames[0]) {
		run.Seen = run.Seen.WithCrashAs(want)
	}
	return run, ctx.Err()
}

// onlyRenamed reports whether the builds that differ from the baseline's have a function under the new name alone,
// and those under the old. Two bugs in functions with one caller look like a rename, but both functions exist.
func (p Prober) onlyRenamed(ctx context.Context, builds trial.Builds, oldName, newName string) (renamed bool) {
	for _, build := range builds {
		before := p.baseline.Builds.Of(build.Product)
		if build.Product.Kind() == trial.ModuleProduct || before.Product != build.Product || before.String() == build.String() {
			continue
		}
		if p.Lab.HasFunction(ctx, build, oldName) || p.Lab.HasFunction(ctx, before, newName) {
			return false
		}
		renamed = true
	}
	return renamed
}

func (p Prober) trial(r Request) trial.Trial {
	needs := p.Rule.Needs()
	t := trial.Trial{
		Label: r.Label, Builds: r.Builds, Subject: r.Subject, Command: p.Command, Config: r.Config, Alone: r.Alone,
		ReadChanges: r.ReadChanges || needs.Changes && !p.Command.Replan,
		// Tests configure a provider anew for each run block.
		Tuned: r.Tuned, Shared: r.Tuned && !needs.OwnOutput && p.Command.Kind != trial.FencedCommand,
		Timeout: p.timeout(), Fence: p.fenceLimits(), Watch: p.Watch,
	}
	if !needs.Changes {
		t.Reading = r.Reading
	}
	// An identity that the start cannot decode either may be the very failure.
	t.DropIdentities = r.Older && p.baseline != nil && len(p.baseline.Seen.UnreadableIdentities) == 0
	if r.Narrow {
		t.Command.Targets = r.Scope.Targets()
	}
	return t
}
