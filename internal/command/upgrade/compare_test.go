package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// The table's providers are acme/a to acme/h, each with the releases 1.0.0 to 1.11.0. All are raised from 1.2.0 to 1.8.0.
const (
	providers      = "abcdefgh"
	oldMinor       = 2
	newMinor       = 8
	numberReleases = 12
)

// minors holds each provider's minor version in one plan.
type minors map[rune]int

// A table is a lab and a catalog. shows lists what a plan has, as "KIND ADDRESS".
type table struct {
	shows func(m minors, plan int) []string
	// resources is the configuration's size.
	resources int

	mu     sync.Mutex
	trials []trial.Trial
}

func address(name string) tfaddr.Provider { return tfaddr.MustParseProviderSource("acme/" + name) }
func at(minor int) *version.Version {
	return version.Must(version.NewVersion(fmt.Sprintf("1.%d.0", minor)))
}

func (tb *table) Run(_ context.Context, t trial.Trial) (trial.Result, error) {
	tb.mu.Lock()
	defer tb.mu.Unlock()
	m := minors{}
	for _, name := range providers {
		m[name] = t.Builds.Of(trial.Product{Provider: address(string(name))}).Version.Segments()[1]
	}
	tb.trials = append(tb.trials, t)
	return resultOf(slices.DeleteFunc(tb.shows(m, len(tb.trials)-1), func(shown string) bool {
		isAt := func(target string) bool { return slices.Contains(strings.Fields(shown), target) }
		validates := strings.HasPrefix(shown, "reject")
		return len(t.Command.Targets) > 0 && !slices.ContainsFunc(t.Command.Targets, isAt) && !validates
	})), nil
}

// resultOf reads lines of the form "KIND ADDRESS". A change may have a planned value after that.
func resultOf(lines []string) (res trial.Result) {
	var errs []failure.Diagnostic
	plan := &trial.Plan{Digests: map[string]map[string]string{}}
	for _, shown := range lines {
		kind, rest, _ := strings.Cut(shown, " ")
		resource, value, _ := strings.Cut(rest, " ")
		switch kind {
		case "":
		case "crash":
			res.Failure = &failure.Failure{Kind: failure.Crash, Message: "panic", Frames: []string{"main.f" + resource[:1]}, Addresses: []string{resource}}
		case "error", "reject", "throttle":
			summary := map[string]string{"error": "no", "reject": "Unsupported argument", "throttle": "status 429"}[kind]
			errs = append(errs, failure.Diagnostic{Summary: summary, Address: resource})
		default:
			c := runner.Change{Address: resource, Action: runner.Action(kind), Asked: kind == "create" || kind == "delete"}
			if !c.Asked {
				c.Values = map[string]string{"x": ""}
			}
			plan.Changes = append(plan.Changes, c)
			plan.Digests[resource] = map[string]string{"x": value}
		}
	}
	if res.Failure == nil {
		res.Failure = failure.FromErrors(errs)
	}
	if res.Complete = res.Failure == nil; res.Complete {
		res.Plan = plan
	}
	return res
}

func (tb *table) plans() int { return len(tb.trials) }

func (*table) conflicts(context.Context, trial.Builds) ([]conflict, error) { return nil, nil }

func (*table) hasCodeOfBase(context.Context, trial.Builds) bool { return false }

func (*table) leaveOut(trial.Builds, []symptom.Symptom) (_ trial.Builds, gone []string) {
	return nil, nil
}

func (*table) HasFunction(context.Context, trial.Build, string) bool { return true }
func (*table) Prefetch(context.Context, []trial.Build)               {}
func (*table) Ready(tfaddr.Provider, *version.Version) bool          { return false }
func (*table) Mirrored(tfaddr.Provider) bool                         { return false }
func (*table) Repository(tfaddr.Provider) string                     { return "" }
func (*table) Requirements(tfaddr.Provider) []workspace.Requirement  { return nil }

func (*table) ProviderOf(resource string) (tfaddr.Provider, bool) {
	return address(resource[:1]), !trial.IsOutput(resource)
}

func (*table) List(context.Context, tfaddr.Provider) (releases []release.Release, _ error) {
	for minor := range numberReleases {
		releases = append(releases, release.Release{Version: at(minor)})
	}
	return releases, nil
}

func (tb *table) upgrade(t *testing.T) *report.Upgrade {
	t.Helper()
	sp, err := spec.New(spec.Request{Jobs: 1, Rule: symptom.AnyChange{}}, trial.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	set := subject.Set{CLI: subject.CLI(at(0), false, tb), Config: tb}
	both := sides{underWay: true}
	both.add(between(set.CLI, at(0), at(0)))
	for _, name := range providers {
		s, err := subject.Provider(t.Context(), workspace.Provider{Addr: address(string(name)), Locked: at(newMinor)}, "", tb)
		if err != nil {
			t.Fatal(err)
		}
		set.Providers = append(set.Providers, s)
		d := between(s, at(oldMinor), at(newMinor))
		d.present = at(newMinor)
		both.add(d)
	}
	s := investigate.Setting{
		Spec: sp, Subjects: set, Journal: journal.New(nil, ""), Prober: probe.Prober{Lab: tb, Rule: sp.Rule},
		Resources: tb.resources,
	}
	c := newComparison(s, tb, &probe.Ledger{}, both)
	err = c.compare(t.Context())
	return c.answer(err, false)
}

// summary has a line for each dependency that is not clean, with its recommended version and its ranges.
func summary(u *report.Upgrade) string {
	var lines []string
	for _, d := range u.Upgrades {
		if d.Status == report.Clean && *d.Recommended == d.To {
			continue
		}
		line := d.Subject[len(d.Subject)-1:] + " " + string(d.Status)
		for _, other := range d.With {
			line += " with " + other[len(other)-1:]
		}
		if d.Recommended != nil {
			line += ", use " + *d.Recommended
		}
		for _, f := range d.Findings {
			line += "; " + f.Failure.Message
			if f.HasRange() {
				line += fmt.Sprintf(" [%s %s]", *f.Introduced, *f.LastBad)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func when(condition bool, shown string) string {
	if condition {
		return shown
	}
	return ""
}

func TestCompare(t *testing.T) {
	allUntestable := "a untestable\nb untestable\nc untestable\nd untestable\ne untestable\nf untestable\ng untestable\nh untestable"
	for name, c := range map[string]struct {
		shows    func(m minors, plan int) []string
		want     string
		verified bool
		says     string
	}{
		"drift and the branch's own edits": {
			shows:    func(minors, int) []string { return []string{"update a.drift", "create b.new", "delete c.gone"} },
			verified: true,
		},
		"a later fix is recommended": {
			shows:    func(m minors, _ int) []string { return []string{when(m['c'] >= 5 && m['c'] < 10, "crash c.r")} },
			want:     "c regressed, use 1.11.0; panic [1.5.0 1.9.0]",
			verified: true,
		},
		"the cause is blamed, not the resource that follows": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['f'] >= 5, "replace a.follows"), when(m['f'] >= 5, "replace f.r")}
			},
			want:     "f regressed, use 1.4.0; a.follows must be replaced (x), f.r must be replaced (x) [1.5.0 1.11.0]",
			verified: true,
		},
		"a crash does not hide another culprit": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['b'] >= 4, "update b.r"), when(m['g'] >= 7, "crash g.r")}
			},
			want:     "g regressed, use 1.6.0; panic [1.7.0 1.11.0]\nb regressed, use 1.3.0; b.r will be updated in place (x) [1.4.0 1.11.0]",
			verified: true,
		},
		"nor its own dependency's replacement": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['g'] >= 4, "replace g.r"), when(m['g'] >= 7, "crash g.r")}
			},
			want:     "g regressed, use 1.3.0; panic [1.7.0 1.11.0]; g.r must be replaced (x) [1.4.0 1.6.0]",
			verified: true,
		},
		"a fix that breaks another resource is not recommended": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['c'] >= 5 && m['c'] < 10, "replace c.r"), when(m['c'] >= 10, "replace c.other")}
			},
			want:     "c regressed, use 1.4.0; c.r must be replaced (x) [1.5.0 1.9.0]",
			verified: true, says: "c.other must be replaced",
		},
		"another value is new, unless it always differs": {
			shows: func(m minors, plan int) []string {
				return []string{fmt.Sprint("update a.clock ", plan), fmt.Sprint("update b.r ", m['b'] >= 6)}
			},
			want:     "b regressed, use 1.5.0; b.r will be updated in place with another x [1.6.0 1.11.0]",
			verified: true,
		},
		"another value alone": {
			shows:    func(m minors, _ int) []string { return []string{fmt.Sprint("update b.r ", m['b'] >= 6)} },
			want:     "b regressed, use 1.5.0; b.r will be updated in place with another x [1.6.0 1.11.0]",
			verified: true,
		},
		"only a pair fails": {
			shows:    func(m minors, _ int) []string { return []string{when(m['b'] >= 6 && m['g'] >= 4, "error g.r")} },
			want:     "b regressed with g, use 1.8.0; no [1.6.0 1.11.0]\ng regressed with b, use 1.3.0; no [1.4.0 1.11.0]",
			verified: true,
		},
		"a rename destroys, beside old drift": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['d'] < 6, "update d.old"), when(m['d'] >= 6, "delete d.old"), when(m['d'] >= 6, "create d.new")}
			},
			want:     "d regressed, use 1.5.0; d.old will be destroyed, d.new will be created [1.6.0 1.11.0]",
			verified: true,
		},
		"a later release only updates": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['e'] >= 7 && m['e'] < 9, "replace e.r"), when(m['e'] >= 9, "update e.r")}
			},
			want:     "e regressed, use 1.6.0; e.r must be replaced (x) [1.7.0 1.8.0]",
			verified: true, says: "On 1.9.0, 1.11.0 instead: e.r will be updated",
		},
		"the old release rejects the configuration": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['a'] < 5, "reject a.r"), when(m['c'] >= 4, "update c.r")}
			},
			want:     "c regressed, use 1.3.0; c.r will be updated in place (x) [1.4.0 1.11.0]",
			verified: true, says: "Its old version cannot run the present code",
		},
		"and then nothing shows whether a change is new": {
			shows: func(m minors, _ int) []string { return []string{when(m['a'] < 5, "reject a.r"), "update a.r"} },
			want:  "a untestable", says: "Nothing shows whether this is new",
		},
		"unless a release between them lacks it": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['a'] < 5, "reject a.r"), when(m['a'] >= 7, "update a.r")}
			},
			want: "a regressed, use 1.6.0; a.r will be updated in place (x) [1.7.0 1.11.0]", verified: true,
		},
		"an upgrade that fixes a crash": {
			shows: func(m minors, _ int) []string { return []string{when(m['h'] < 5, "crash h.r")} }, verified: true,
		},
		"an error that only reads like an outage": {
			shows: func(m minors, _ int) []string { return []string{when(m['c'] >= 5, "throttle c.r")} },
			want:  "c regressed, use 1.4.0; status 429 [1.5.0 1.11.0]", verified: true,
		},
		"an outage during the old plan hides nothing": {
			shows: func(m minors, plan int) []string {
				return []string{when(plan < 3, "throttle a.r"), when(m['a'] < 5, "update a.r"), when(m['a'] >= 5, "delete a.r")}
			},
			want: "a regressed, use 1.4.0; a.r will be destroyed [1.5.0 1.11.0]", verified: true,
		},
		"an outage during the new plan blames nobody": {
			shows:    func(_ minors, plan int) []string { return []string{when(plan >= 1 && plan < 4, "throttle a.r")} },
			verified: true,
		},
		"an outage that begins and lasts": {
			shows: func(_ minors, plan int) []string { return []string{when(plan >= 1, "throttle a.r")} },
			want:  allUntestable, says: "may be an outage",
		},
		"both sides fail": {
			shows: func(minors, int) []string { return []string{"error a.r"} },
			want:  allUntestable, says: "fails with the old and the new versions alike",
		},
		"drift that begins meanwhile is nobody's": {
			shows: func(_ minors, plan int) []string { return []string{when(plan > 0, "update a.r")} },
			want:  allUntestable, says: "changed during the search",
		},
		"the newest clean releases do not go together": {
			shows: func(m minors, _ int) []string {
				return []string{when(m['a'] >= 5 && m['a'] < 10, "error a.r"), when(m['a'] >= 10 && m['b'] > oldMinor, "crash b.r")}
			},
			want: "a regressed, use 1.2.0; no [1.5.0 1.9.0]", verified: true, says: "does not go with the others",
		},
	} {
		// The answer is the same in a configuration that is large enough to be searched by its targets.
		for _, resources := range []int{1, 200} {
			t.Run(fmt.Sprint(name, " among ", resources), func(t *testing.T) {
				u := (&table{shows: c.shows, resources: resources}).upgrade(t)
				var text strings.Builder
				if err := wording.Write(&text, u, "text", layout.Style{}); err != nil {
					t.Fatal(err)
				}
				if got := summary(u); got != c.want || u.Verified != c.verified || !strings.Contains(text.String(), c.says) {
					t.Errorf("got\n%s\nwant\n%s\nin\n%s", got, c.want, text.String())
				}
			})
		}
	}
}

func TestCleanUpgradeCostsTwoPlans(t *testing.T) {
	tb := &table{shows: func(minors, int) []string { return nil }}
	if u := tb.upgrade(t); len(tb.trials) != 2 || len(u.Having(report.Clean)) != len(providers) || !u.Verified {
		t.Errorf("%d plans gave %+v", len(tb.trials), u)
	}
}

func TestOneCulpritAmongEightCostsLogNPlans(t *testing.T) {
	for _, culprit := range providers {
		// An output points at no provider, so there is no suspect to try first.
		tb := &table{shows: func(m minors, _ int) []string { return []string{when(m[culprit] >= 5, "update output.o")} }}
		u := tb.upgrade(t)
		if want := string(culprit) + " regressed, use 1.4.0; output.o will change [1.5.0 1.11.0]"; summary(u) != want {
			t.Errorf("got %s, want %s", summary(u), want)
		}
		// Old, new, three halvings and the culprit alone come before the bisect. The rest, and the advice, come after.
		beforeBisect := slices.IndexFunc(tb.trials, func(t trial.Trial) bool { return t.Subject.Kind() != trial.NoProduct })
		besides := len(slices.DeleteFunc(tb.trials, func(t trial.Trial) bool { return t.Subject.Kind() != trial.NoProduct }))
		if beforeBisect > 6 || besides > 8 {
			t.Errorf("%c: %d plans before the bisect, and %d besides it", culprit, beforeBisect, besides)
		}
	}
}
