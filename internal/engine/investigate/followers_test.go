package investigate

import (
	"context"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A plannedTable is a table whose plans are a function of the minor versions of its two providers.
type plannedTable struct {
	*table
	changes func(a, b int) []runner.Change
}

func (tb plannedTable) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	minor := func(name string) int { return minorOf(t.Builds.Of(trial.Product{Provider: address(name)}).Version) }
	res, err := tb.table.Run(ctx, t)
	res.Plan = &trial.Plan{Changes: tb.changes(minor("a"), minor("b"))}
	return res, err
}

func (tb plannedTable) setting(t *testing.T, pinned int, request spec.Request) Setting {
	t.Helper()
	sp := specOf(t, request)
	set := subject.Set{CLI: subject.CLI(tb.version(0), false, tb), Config: tb}
	for _, name := range []string{"a", "b"} {
		used := workspace.Provider{Addr: address(name), LocalName: name, Locked: tb.version(pinned)}
		provider, err := subject.Provider(t.Context(), used, "", tb)
		if err != nil {
			t.Fatal(err)
		}
		set.Providers = append(set.Providers, provider)
	}
	return Setting{
		Spec: sp, Subjects: set, Journal: journal.New(nil, ""),
		Prober: probe.Prober{Lab: tb, Rule: sp.Rule, Command: sp.Command},
	}
}

func TestAChangeBelongsToTheProviderThatBringsIt(t *testing.T) {
	cause := runner.Change{Address: "b_x.cause", Action: runner.Replace}
	update := runner.Change{Address: "b_x.cause", Action: runner.Update}
	tainted := runner.Change{Address: "b_x.cause", Action: runner.Replace, Asked: true}
	follower := runner.Change{Address: "a_x.f", Action: runner.Replace, DependsOn: []string{"b_x.cause"}}
	builtIn := runner.Change{Address: "terraform_data.f", Action: runner.Replace, DependsOn: follower.DependsOn}
	unknown := follower
	unknown.Details = []runner.Detail{{Path: "id", After: "(known after apply)", Forces: true}}
	when := func(holds bool, changes ...runner.Change) []runner.Change {
		if !holds {
			return nil
		}
		return changes
	}
	const (
		replaced = " must be replaced"
		both     = "b a_x.f" + replaced + ", b_x.cause" + replaced
		since3   = ": found good [1.3.0 1.9.0] none, pin 1.2.0"
		always   = ": found none [1.0.0 1.9.0] none, pin -"
	)
	for name, c := range map[string]struct {
		changes  func(a, b int) []runner.Change
		provider string
		want     string
		// spares is set if no other release of a may be run.
		spares bool
	}{
		"it follows a replacement": {
			changes: func(_, b int) []runner.Change { return when(b >= 3, follower, cause) },
			want:    both + since3, spares: true,
		},
		"it has no provider": {
			changes: func(_, b int) []runner.Change { return when(b >= 3, builtIn, cause) },
			want:    "b b_x.cause" + replaced + ", terraform_data.f" + replaced + since3, spares: true,
		},
		"it follows an update": {
			changes: func(_, b int) []runner.Change { return when(b >= 3, unknown, update) },
			want:    "b a_x.f" + replaced + since3, spares: true,
		},
		"it follows a value that is read": {
			changes: func(_, b int) []runner.Change { return when(b >= 3, follower) },
			want:    "b a_x.f" + replaced + since3,
		},
		"it follows drift": {
			changes: func(int, int) []runner.Change { return when(true, follower, cause) },
			want:    both + always,
		},
		"it follows a taint": {
			changes: func(int, int) []runner.Change { return when(true, unknown, tainted) },
			want:    "b a_x.f" + replaced + ": every_release, cleared",
		},
		"it only depends on the other": {
			changes: func(a, b int) []runner.Change { return append(when(a >= 3, follower), when(b >= 3, cause)...) },
			want:    "a a_x.f" + replaced + since3 + "\nb b_x.cause" + replaced + since3,
		},
		"it is drift of its own": {
			changes: func(int, int) []runner.Change { return when(true, follower) },
			want:    "a a_x.f" + replaced + always,
		},
		"both providers bring it": {
			changes: func(a, b int) []runner.Change { return append(when(max(a, b) >= 3, follower), when(b >= 3, cause)...) },
			want:    "b b_x.cause" + replaced + since3 + "\na a_x.f" + replaced + always,
		},
		"the user names the provider that brings it": {
			changes:  func(_, b int) []runner.Change { return when(b >= 3, follower) },
			provider: "b", want: "b a_x.f" + replaced + since3, spares: true,
		},
		"the user names the other": {
			changes:  func(_, b int) []runner.Change { return when(b >= 3, follower, cause) },
			provider: "a", want: "a a_x.f" + replaced + ": every_release, cleared\n" + both + since3,
		},
	} {
		tb := plannedTable{&table{releases: 10, bugs: steadily(), turns: trial.NewTurns()}, c.changes}
		s := tb.setting(t, 5, spec.Request{Rule: symptom.Replacement{}, Jobs: 1, Subject: spec.Subject{Provider: c.provider}})
		r, err := Investigate(t.Context(), s, Checkpoint{Ledger: &probe.Ledger{}})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := summary(r); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
		if c.spares && slices.ContainsFunc(tb.trials, func(run trial.Trial) bool {
			return minorOf(run.Builds.Of(trial.Product{Provider: address("a")}).Version) != 5
		}) {
			t.Errorf("%s: the follower's provider was searched", name)
		}
	}
}
