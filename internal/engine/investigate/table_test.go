package investigate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A bug is something that the releases of one provider do, from one minor version up to but not including another.
type bug struct {
	provider    string // "a" or "b"
	name        string
	kind        bugKind
	from, until int
	// hides names the bugs that do not show beside this one, as their resources depend on its.
	hides []string
}

type bugKind int

const (
	anError bugKind = iota
	aCrash
	aRejection // by the schema, before anything else can show
	aReplacement
	anUpdate
	aCrashInApply
	anErrorInApply
	aHang
)

// Bugs whose names differ only after a slash are on one resource.
func (b bug) address() string {
	resource, _, _ := strings.Cut(b.name, "/")
	return b.provider + "_thing." + resource + "_1"
}

func (b bug) has(minor int) bool { return b.from <= minor && minor < b.until }

// A table is a lab, a catalog and a configuration in one. Both its providers have the releases 1.0.0 to 1.N.0.
type table struct {
	releases int
	// bugs says what is wrong at the time of a run, given how many came before it.
	bugs func(run int, t trial.Trial) []bug
	// resources is the configuration's size, and constraint what it asks of both providers.
	resources  int
	constraint string
	// majorFrom, if set, is the first minor version whose major is 2.
	majorFrom int
	// atHand is set if no build needs a download.
	atHand bool
	// stockTakes is how long a run without tuning takes, in simulated time.
	stockTakes time.Duration
	// collision, if set, is what a run shows instead if it begins while another holds a lock. Runs then take time.
	collision *bug
	// fallsBack is set if such a run passes instead, as the user's program carries on without the lock.
	fallsBack bool
	// fetch, if set, may keep a trial from running.
	fetch func(t trial.Trial) error
	// shows, if set, says whether a bug shows in a run of some targets, its own among them.
	shows func(b bug, minor int) bool
	// takes is how long every run takes, in simulated time.
	takes time.Duration

	turns *trial.Turns
	lock  sync.Mutex

	mu     sync.Mutex
	trials []trial.Trial
}

func steadily(bugs ...bug) func(int, trial.Trial) []bug {
	return func(int, trial.Trial) []bug { return bugs }
}

func address(provider string) tfaddr.Provider {
	return tfaddr.MustParseProviderSource("acme/" + provider)
}
func minorOf(v *version.Version) int { return v.Segments()[1] }

func (tb *table) version(minor int) *version.Version {
	major := 1
	if tb.majorFrom > 0 && minor >= tb.majorFrom {
		major = 2
	}
	return version.Must(version.NewVersion(fmt.Sprintf("%d.%d.0", major, minor)))
}

func (tb *table) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	if tb.fetch != nil {
		if err := tb.fetch(t); err != nil {
			return trial.Result{}, err
		}
	}
	end, err := tb.turns.Take(ctx, t.Alone)
	if err != nil {
		return trial.Result{}, err
	}
	res := tb.runWithLock(t)
	res.Crowded = end()
	return res, nil
}

func (tb *table) runWithLock(t trial.Trial) trial.Result {
	if tb.collision == nil && !tb.fallsBack {
		time.Sleep(tb.takes)
		return tb.run(t)
	}
	if !t.Tuned {
		time.Sleep(time.Millisecond) // so that the start release loses to the head start
	}
	if !tb.lock.TryLock() {
		time.Sleep(300 * time.Millisecond)
		if tb.fallsBack {
			return resultOf(nil, t.ReadChanges)
		}
		return resultOf([]bug{*tb.collision}, false)
	}
	defer tb.lock.Unlock()
	time.Sleep(time.Second)
	return tb.run(t)
}

func (tb *table) run(t trial.Trial) trial.Result {
	if !t.Tuned {
		time.Sleep(tb.stockTakes)
	}
	tb.mu.Lock()
	defer tb.mu.Unlock()
	active := slices.DeleteFunc(slices.Clone(tb.bugs(len(tb.trials), t)), func(b bug) bool {
		minor := minorOf(t.Builds.Of(trial.Product{Provider: address(b.provider)}).Version)
		showsAlone := slices.Contains(t.Command.Targets, b.address()) && (tb.shows == nil || tb.shows(b, minor))
		isNeeded := slices.ContainsFunc(b.hides, func(name string) bool {
			return slices.ContainsFunc(t.Command.Targets, func(target string) bool { return strings.HasSuffix(target, "."+name+"_1") })
		})
		return !b.has(minor) || len(t.Command.Targets) > 0 && !showsAlone && !isNeeded
	})
	tb.trials = append(tb.trials, t)
	res := resultOf(active, t.ReadChanges)
	if i := slices.IndexFunc(active, func(b bug) bool { return b.kind == aCrashInApply }); i >= 0 && res.Complete && t.Command.Applies() {
		active[i].kind = aCrash
		res = resultOf(active[i:i+1], false)
		res.Phase = trial.Applying
	}
	if inApply := slices.DeleteFunc(slices.Clone(active), func(b bug) bool { return b.kind != anErrorInApply }); len(inApply) > 0 {
		for i := range inApply {
			inApply[i].kind = anError
		}
		res = resultOf(inApply, false)
		res.Phase = trial.Applying
	}
	if slices.ContainsFunc(active, func(b bug) bool { return b.kind == aHang }) {
		res = trial.Result{Outcome: runner.Outcome{Cut: "timed out", Hang: &failure.Failure{Kind: failure.Timeout}}}
	}
	return res
}

// resultOf is what Terraform shows of the bugs that a run has.
func resultOf(active []bug, readChanges bool) (res trial.Result) {
	if i := slices.IndexFunc(active, func(b bug) bool { return b.kind == aRejection }); i >= 0 {
		res.Failure = failure.FromErrors([]failure.Diagnostic{{
			Summary: "Unsupported argument", Detail: active[i].name, Address: active[i].address(),
		}})
		return res
	}
	var crash *failure.Failure
	var errs []failure.Diagnostic
	plan := &trial.Plan{}
	reached := slices.DeleteFunc(slices.Clone(active), func(b bug) bool {
		return slices.ContainsFunc(active, func(other bug) bool { return slices.Contains(other.hides, b.name) })
	})
	for _, b := range reached {
		died := slices.ContainsFunc(reached, func(other bug) bool { return other.kind == aCrash && other.provider == b.provider })
		switch {
		case died && b.kind != aCrash:
		case b.kind == aCrash && crash == nil:
			crash = &failure.Failure{
				Kind: failure.Crash, Message: "panic: " + b.name, Frames: []string{"main." + b.name},
				Plugin: "terraform-provider-" + b.provider, Addresses: []string{b.address()},
			}
		case b.kind == anError:
			errs = append(errs, failure.Diagnostic{Summary: b.name, Address: b.address(), FromProvider: true})
		case b.kind == aReplacement || b.kind == anUpdate:
			action := map[bugKind]runner.Action{aReplacement: runner.Replace, anUpdate: runner.Update}[b.kind]
			plan.Changes = append(plan.Changes, runner.Change{Address: b.address(), Action: action, Values: map[string]string{"x": ""}})
		}
	}
	if res.Failure = failure.FromErrors(errs); crash != nil {
		crash.Errors, res.Failure = errs, crash
	}
	if res.Complete = res.Failure == nil; res.Complete && readChanges {
		res.Plan = plan
	}
	return res
}

func (*table) HasFunction(context.Context, trial.Build, string) bool { return true }
func (*table) Prefetch(context.Context, []trial.Build)               {}
func (tb *table) Ready(tfaddr.Provider, *version.Version) bool       { return tb.atHand }
func (*table) Mirrored(tfaddr.Provider) bool                         { return false }
func (*table) Repository(tfaddr.Provider) string                     { return "" }

func (tb *table) List(context.Context, tfaddr.Provider) (releases []release.Release, _ error) {
	for minor := range tb.releases {
		releases = append(releases, release.Release{Version: tb.version(minor)})
	}
	return releases, nil
}

func (*table) ProviderOf(resource string) (tfaddr.Provider, bool) {
	provider, _, _ := strings.Cut(resource, "_")
	return address(provider), true
}

func (tb *table) Requirements(tfaddr.Provider) []workspace.Requirement {
	constraints, _ := version.NewConstraint(tb.constraint) // none if it is empty
	return []workspace.Requirement{{File: "versions.tf", Line: 3, Constraints: constraints}}
}

// investigate runs an investigation with both providers locked to one minor version.
func (tb *table) investigate(pinned int, request spec.Request) (*report.Report, error) {
	if request.Jobs == 0 {
		request.Jobs = 1
	}
	tb.turns = trial.NewTurns()
	sp, err := spec.New(request, trial.Origin{})
	if err != nil {
		return nil, err
	}
	set := subject.Set{CLI: subject.CLI(tb.version(0), false, tb), Config: tb}
	for _, name := range []string{"a", "b"} {
		used := workspace.Provider{Addr: address(name), LocalName: name, Locked: tb.version(pinned)}
		provider, err := subject.Provider(context.Background(), used, "", tb)
		if err != nil {
			return nil, err
		}
		set.Providers = append(set.Providers, provider)
	}
	return Investigate(context.Background(), Setting{
		Spec: sp, Subjects: set, Journal: journal.New(nil, ""), Resources: tb.resources,
		Prober: probe.Prober{Lab: tb, Rule: sp.Rule, Command: sp.Command, RunsPrograms: tb.fallsBack},
		Info: RunInfo{RunArgs: func(r spec.Request) []string {
			return []string{"tfbisect", r.Subject.Provider, symptom.NameOf(r.Rule)}
		}},
	}, Checkpoint{Ledger: &probe.Ledger{}})
}

func versionOf(text string) *version.Version { return version.Must(version.NewVersion(text)) }

func matching(pattern string) symptom.Rule {
	return symptom.Match{Pattern: regexp.MustCompile(pattern), Text: pattern}
}

func like(pasted string) symptom.Rule {
	rule, err := symptom.NewLike(pasted, "")
	if err != nil {
		panic(err)
	}
	return rule
}
