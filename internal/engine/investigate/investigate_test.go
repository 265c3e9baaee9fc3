package investigate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

const forever = 1000

// summary writes each finding as: provider, message, outcome or range, pin.
func summary(r *report.Report) string {
	var lines []string
	for _, f := range r.Findings() {
		show := func(field *string) string { return *cmp.Or(field, new("-")) }
		line := f.Subject[strings.LastIndex(f.Subject, "/")+1:]
		if f.Failure != nil {
			line += " " + f.Failure.Message
		}
		if line += ": " + string(f.Outcome); f.Outcome == report.Found {
			line += fmt.Sprintf(" %s [%s %s] %s, pin %s", show(f.Before), show(f.Introduced), show(f.LastBad), show(f.After), show(f.Pin))
		}
		for flag, set := range map[string]bool{"cleared": f.Cleared, "world changed": f.WorldChanged, "major": f.MajorChange} {
			if set {
				line += ", " + flag
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// changingAt is a world that has other bugs from one run on.
func changingAt(run int, before, after []bug) func(int, trial.Trial) []bug {
	return func(now int, _ trial.Trial) []bug {
		if now < run {
			return before
		}
		return after
	}
}

func TestAnswers(t *testing.T) {
	boom := bug{"a", "boom", aCrash, 3, 8, nil}
	everywhere := bug{"a", "boom", aCrash, 0, forever, nil}
	always := bug{"a", "always", anError, 0, forever, nil}
	for name, c := range map[string]struct {
		table   *table
		request spec.Request
		want    string
		notes   []string
	}{
		"a crash": {
			table: &table{bugs: steadily(boom)},
			want:  "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0",
		},
		"a constant error does not hide a regression": {
			table: &table{bugs: steadily(always, bug{"a", "new", anError, 4, 7, nil})},
			want:  "a new: found good [1.4.0 1.6.0] good, pin >= 1.7.0\na always: every_release, cleared",
			notes: []string{"With the pin (1.11.0), the run still fails: always", "1.3.0 is free of this, but still fails: always"},
		},
		"an error that follows from a failed change neither leads nor gets a pin": {
			table: &table{bugs: steadily(
				bug{"a", "x/refused", anErrorInApply, 0, forever, nil}, bug{"a", "x/no id", anErrorInApply, 4, 7, nil})},
			request: spec.Request{Action: spec.Action{Name: tfcmd.Apply}},
			want:    "a x/refused: every_release, cleared\na x/no id: found good [1.4.0 1.6.0] good, pin -",
		},
		"another change's error does": {
			table: &table{bugs: steadily(
				bug{"a", "refused", anErrorInApply, 0, forever, nil}, bug{"a", "no id", anErrorInApply, 4, 7, nil})},
			request: spec.Request{Action: spec.Action{Name: tfcmd.Apply}},
			want:    "a no id: found good [1.4.0 1.6.0] good, pin >= 1.7.0\na refused: every_release, cleared",
		},
		"an error that the start lacks proves nothing": {
			table: &table{bugs: steadily(bug{"a", "new", anError, 4, 7, nil}, bug{"a", "other", anError, 7, 9, nil})},
			want:  "a new: found good [1.4.0 1.6.0] different, pin >= 1.9.0",
		},
		"two providers": {
			table: &table{bugs: steadily(bug{"a", "one", anError, 4, forever, nil}, bug{"b", "two", anError, 2, 9, nil})},
			want:  "a one: found good [1.4.0 1.11.0] none, pin 1.3.0\nb two: found good [1.2.0 1.8.0] good, pin >= 1.9.0",
		},
		"the provider asked for comes first": {
			table:   &table{bugs: steadily(boom, bug{"b", "two", anError, 2, 9, nil})},
			request: spec.Request{Subject: spec.Subject{Provider: "b"}},
			want:    "b two: found different [1.2.0 1.8.0] different, pin -\na panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0",
		},
		"another provider's crash keeps its range": {
			table:   &table{bugs: steadily(boom)},
			request: spec.Request{Subject: spec.Subject{Provider: "b"}},
			want:    "b panic: boom: every_release, cleared\na panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0",
		},
		"a failure of its own does not make a provider answer for another's change": {
			table:   &table{bugs: steadily(bug{"a", "x", aReplacement, 3, 8, nil}, bug{"b", "old", aCrash, 0, 2, nil})},
			request: spec.Request{Rule: symptom.Replacement{}, Subject: spec.Subject{Provider: "b"}},
			want: "b a_thing.x_1 must be replaced (x): every_release\n" +
				"a a_thing.x_1 must be replaced (x): found good [1.3.0 1.7.0] good, pin >= 1.8.0",
		},
		"one range is one finding": {
			table: &table{bugs: steadily(bug{"a", "one", anError, 4, 7, nil}, bug{"a", "two", anError, 4, 7, nil})},
			want:  "a one: found good [1.4.0 1.6.0] good, pin >= 1.7.0",
			notes: []string{"The same releases also fail with (a_thing.two_1): two"},
		},
		"the pin prefers a release on which nothing fails": {
			table: &table{bugs: steadily(bug{"a", "one", anError, 4, 7, nil}, bug{"a", "two", anError, 4, forever, nil})},
			want:  "a one: found good [1.4.0 1.6.0] good, pin 1.3.0\na two: found good [1.4.0 1.11.0] none, pin 1.3.0",
		},
		"--match fits nothing": {
			table:   &table{bugs: steadily(bug{"a", "one", anError, 4, 7, nil})},
			request: spec.Request{Rule: matching("no such text")},
			want:    " one: not_reproduced",
		},
		"--like picks one": {
			table:   &table{bugs: steadily(bug{"a", "one", anError, 5, 6, nil}, bug{"a", "two", anError, 2, 9, nil})},
			request: spec.Request{Rule: like("Error: two\n")},
			want:    "a two: found good [1.2.0 1.8.0] good, pin >= 1.9.0\na one: found good [1.5.0 1.5.0] good, pin >= 1.6.0",
		},
		"untestable releases clear nobody": {
			table: &table{bugs: steadily(always, bug{"a", "old", aRejection, 0, 3, nil})},
			want:  "a always: every_release",
		},
		"bounds clear nobody": {
			table:   &table{bugs: steadily(always)},
			request: spec.Request{Bounds: subject.Bounds{Versions: version.MustConstraints(version.NewConstraint(">= 1.3.0"))}},
			want:    "a always: every_release",
			notes:   []string{"one of those may work"},
		},
		"a change has a range above untestable releases": {
			table:   &table{bugs: steadily(bug{"a", "x", aReplacement, 0, forever, nil}, bug{"a", "old", aRejection, 0, 3, nil})},
			request: spec.Request{Rule: symptom.Replacement{}},
			want:    "a a_thing.x_1 must be replaced (x): found untestable [1.3.0 1.11.0] none, pin -",
			notes:   []string{"may come from an edit to the configuration"},
		},
		"drift does not hide a new change": {
			table:   &table{bugs: steadily(bug{"a", "drift", anUpdate, 0, forever, nil}, bug{"a", "x", anUpdate, 4, 7, nil})},
			request: spec.Request{Rule: symptom.AnyChange{}},
			want: "a a_thing.x_1 will be updated in place (x): found good [1.4.0 1.6.0] good, pin >= 1.7.0\n" +
				"a a_thing.drift_1 will be updated in place (x): found none [1.0.0 1.11.0] none, pin -",
		},
		"the pin admits nothing that was left out": {
			table:   &table{bugs: steadily(boom)},
			request: spec.Request{Bounds: subject.Bounds{Good: versionOf("1.9.0")}},
			want:    "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0, <= 1.9.0",
		},
		"the release that the cap would select crashes": {
			table: &table{bugs: steadily(boom, bug{"a", "late", aCrash, 13, 14, nil}), releases: 20, majorFrom: 14, constraint: "~> 1.5"},
			want:  "a panic: boom: found good [1.3.0 1.7.0] good, pin 1.8.0",
		},
		"the pin keeps the cap": {
			table: &table{bugs: steadily(boom), releases: 20, majorFrom: 14, constraint: "~> 1.5"},
			want:  "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0, < 2.0.0",
		},
		"a fix beyond the cap": {
			table: &table{bugs: steadily(boom), majorFrom: 8, constraint: "~> 1.5"},
			want:  "a panic: boom: found good [1.3.0 1.7.0] good, pin 1.2.0",
			notes: []string{"The fix, 2.8.0, is in a major version that your constraints exclude"},
		},
		"the pin's plan replaces something": {
			table: &table{bugs: steadily(bug{"a", "boom", aCrash, 3, forever, nil}, bug{"a", "db", aReplacement, 0, 3, nil})},
			want:  "a panic: boom: found good [1.3.0 1.11.0] none, pin 1.2.0",
			notes: []string{"With the pin (1.2.0), read the plan before you apply it: a_thing.db_1 must be replaced"},
		},
		"the pin goes back to a release whose apply works": {
			table:   &table{bugs: steadily(boom, bug{"a", "late", aCrashInApply, 10, forever, nil})},
			request: spec.Request{Action: spec.Action{Name: tfcmd.Apply}},
			want:    "a panic: boom: found good [1.3.0 1.7.0] good, pin 1.8.0",
			notes:   []string{"The apply fails on 1.11.0, which --bad 1.11.0 would search for: panic: late"},
		},
		"every apply fails": {
			table:   &table{bugs: steadily(boom, bug{"a", "all", aCrashInApply, 0, forever, nil})},
			request: spec.Request{Action: spec.Action{Name: tfcmd.Apply}},
			want:    "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0",
			notes:   []string{"With the pin (1.11.0), the run still fails: panic: all"},
		},
		"the pin's plan still updates something": {
			table:   &table{bugs: steadily(bug{"a", "x", aReplacement, 3, 8, nil}, bug{"a", "y", anUpdate, 0, forever, nil})},
			request: spec.Request{Rule: symptom.Replacement{}},
			want:    "a a_thing.x_1 must be replaced (x): found good [1.3.0 1.7.0] good, pin >= 1.8.0",
			notes:   []string{"With the pin (1.11.0), the plan is free of this, though a_thing.y_1 will be updated"},
		},
		"an error from a major version on": {
			table: &table{bugs: steadily(bug{"a", "gone", anError, 4, forever, nil}), majorFrom: 4},
			want:  "a gone: found good [2.4.0 2.11.0] none, pin 1.3.0, major",
		},
		"--all finds what neither the pin nor the newest has": {
			table:   &table{bugs: steadily(bug{"b", "boom", aCrash, 8, 10, nil})},
			request: spec.Request{All: true},
			want:    "b panic: boom: found good [1.8.0 1.9.0] good, pin >= 1.10.0",
		},
		"--bad latest": {
			table:   &table{bugs: steadily(bug{"a", "late", anError, 9, forever, nil})},
			request: spec.Request{Start: spec.Start{Newest: true}, Subject: spec.Subject{Provider: "a"}},
			want:    "a late: found good [1.9.0 1.11.0] none, pin 1.8.0",
		},
		"the failure vanishes": {
			table: &table{bugs: changingAt(4, []bug{everywhere}, nil)},
			want:  "a panic: boom: stopped, world changed",
		},
		"the failure spreads": {
			table: &table{bugs: changingAt(6, []bug{boom}, []bug{everywhere})},
			want:  "a panic: boom: stopped, world changed",
		},
		"an outage begins, and the failure stays": {
			table: &table{bugs: changingAt(1, []bug{{"a", "new", anError, 4, 7, nil}},
				[]bug{{"a", "new", anError, 4, 7, nil}, {"a", "denied", anError, 0, forever, nil}})},
			want: "a new: stopped, world changed",
		},
		"each finding has its own pin": {
			table: &table{bugs: steadily(bug{"a", "one", anError, 3, forever, nil}, bug{"a", "two", anError, 4, 7, nil},
				bug{"b", "always", anError, 0, forever, nil})},
			want: "a one: found good [1.3.0 1.11.0] none, pin 1.2.0\na two: found good [1.4.0 1.6.0] good, pin >= 1.7.0\n" +
				"b always: every_release, cleared",
			notes: []string{"With the pin (1.11.0), the run still fails: one"},
		},
		"tuning hides the failure": {
			table: &table{bugs: func(_ int, t trial.Trial) []bug {
				return map[bool][]bug{false: {boom}}[t.Tuned]
			}},
			want: "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0",
		},
		"narrowing hides another failure": {
			table: &table{bugs: steadily(boom, bug{"a", "other", anError, 8, 9, nil}), resources: 50},
			want:  "a panic: boom: found good [1.3.0 1.7.0] different, pin >= 1.9.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.table.releases = cmp.Or(c.table.releases, 12)
			r, err := c.table.investigate(5, c.request)
			if r == nil || (err != nil) != r.WorldChanged {
				t.Fatalf("got %+v and %v", r, err)
			}
			if got := summary(r); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
			var notes []string
			for _, f := range r.Findings() {
				notes = append(notes, f.Notes...)
			}
			for _, want := range c.notes {
				if !strings.Contains(strings.Join(notes, "\n"), want) {
					t.Errorf("no note says %q: %q", want, notes)
				}
			}
		})
	}
}

func TestControlsAreRunLastAndNotCounted(t *testing.T) {
	tb := &table{releases: 12, bugs: steadily(bug{"a", "boom", aCrash, 3, 8, nil})}
	r, err := tb.investigate(5, spec.Request{Subject: spec.Subject{Provider: "a"}})
	if err != nil {
		t.Fatal(err)
	}
	counted, n := 0, len(tb.trials)
	for _, p := range r.Probes {
		counted += p.Runs
	}
	start, pin := tb.trials[n-2], tb.trials[n-1]
	if counted != n-2 || start.Label != "1.5.0" || pin.Label != r.PinRelease || !pin.ReadChanges || r.Intermittent != nil {
		t.Errorf("%d of %d runs are counted, and the last were %s and %s", counted, n, start.Label, pin.Label)
	}
	if want := []report.PinFile{{File: "versions.tf", Line: 3}}; !slices.Equal(r.PinFiles, want) {
		t.Errorf("the pin goes into %+v", r.PinFiles)
	}
}

func TestMissInTheControlMakesAFailureIntermittent(t *testing.T) {
	boom := bug{"a", "boom", aCrash, 3, 8, nil}
	steady := &table{releases: 12, bugs: steadily(boom)}
	if _, err := steady.investigate(5, spec.Request{}); err != nil {
		t.Fatal(err)
	}
	control := len(steady.trials) - 2
	tb := &table{releases: 12, bugs: func(run int, _ trial.Trial) []bug { return map[bool][]bug{true: {boom}}[run != control] }}
	r, err := tb.investigate(5, spec.Request{})
	if err != nil || summary(r) != "a panic: boom: found good [1.3.0 1.7.0] good, pin >= 1.8.0" {
		t.Fatalf("got %s and %v", summary(r), err)
	}
	if i := r.Intermittent; i == nil || i.Runs != i.Failures+1 || i.Repeats < 10 {
		t.Errorf("got %+v", i)
	}
}

func TestTransientErrorIsTriedAgain(t *testing.T) {
	for _, message := range []string{"GET /a: 500 Internal Server Error", "ThrottlingException: Rate exceeded"} {
		boom, blip := bug{"a", "boom", aCrash, 3, 8, nil}, bug{"b", message, anError, 0, forever, nil}
		tb := &table{releases: 12, bugs: func(_ int, t trial.Trial) []bug {
			if t.Label == "1.8.0" && t.Retry < 2 {
				return []bug{blip}
			}
			return []bug{boom}
		}}
		if r, err := tb.investigate(5, spec.Request{}); err != nil || *r.After != "good" || *r.Fixed != "1.8.0" {
			t.Errorf("%s: got %s and %v", message, summary(r), err)
		}
	}
}

func TestReportHoldsSixFindings(t *testing.T) {
	var bugs []bug
	for i := range 8 {
		bugs = append(bugs, bug{"a", "error" + string(rune('a'+i)), anError, 0, 11 + i, nil})
	}
	r, err := (&table{releases: 20, bugs: steadily(bugs...)}).investigate(5, spec.Request{})
	if err != nil || len(r.Also) != 5 || !strings.Contains(strings.Join(r.Notes, ""), "2 more symptoms") {
		t.Errorf("got %s, %q and %v", summary(r), r.Notes, err)
	}
}

func TestPlanThatSucceedsButReplacesSaysSoFirst(t *testing.T) {
	tb := &table{releases: 12, bugs: steadily(bug{"a", "db", aReplacement, 3, 8, nil})}
	r, err := tb.investigate(5, spec.Request{Subject: spec.Subject{Provider: "a"}})
	if err != nil || wording.Headline(r) != "The plan succeeds with acme/a 1.5.0, but wants to replace a_thing.db_1." ||
		!strings.HasSuffix(r.Next[0], "run: tfbisect a replace") {
		t.Errorf("got %q, %q and %v", wording.Headline(r), r.Next, err)
	}
}

func TestBadThatNamesNoOneProvider(t *testing.T) {
	for bad, want := range map[string]string{
		"9.9.0":  "none of this configuration's providers:\n\nacme/a has no release 9.9.0: the nearest are 1.10.0, 1.11.0\nacme/b",
		"1.2.0":  "is a release of several providers: add --provider (acme/a, acme/b)",
		"latest": "fits any provider: add --provider",
	} {
		tb := &table{releases: 12, bugs: steadily()}
		v, notAVersion := version.NewVersion(bad)
		start := spec.Start{Version: v, Newest: notAVersion != nil}
		if _, err := tb.investigate(5, spec.Request{Start: start}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestApplyThatFailsInItsPlanSaysSo(t *testing.T) {
	tb := &table{releases: 12, bugs: steadily(bug{"a", "boom", aCrash, 3, 8, nil})}
	r, err := tb.investigate(5, spec.Request{Action: spec.Action{Name: tfcmd.Apply}})
	if err != nil || r.Command != "apply" || wording.Headline(r) != "acme/a crashes during plan: introduced in 1.3.0, fixed in 1.8.0." {
		t.Fatalf("got %q and %v", wording.Headline(r), err)
	}
	if notes := strings.Join(r.Notes, ""); !strings.Contains(notes, "was to be applied too, and its plan has no changes") {
		t.Error(notes)
	}
}

func TestFirstProbesRunBesideTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		request   spec.Request
		resources int
		want      string
	}{
		"with a core to spare":   {spec.Request{Jobs: 2}, 1, "1.4.0 1.6.0 1.11.0"},
		"with one job":           {spec.Request{Jobs: 1}, 1, ""},
		"where nothing is tuned": {spec.Request{Jobs: 2, Repeat: 2}, 1, ""},
		"a large configuration":  {spec.Request{Jobs: 2}, largeFrom, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			tb := &table{releases: 12, bugs: steadily(bug{"a", "boom", aCrash, 3, 8, nil}), atHand: true, resources: c.resources}
			tb.stockTakes, c.request.Subject.Provider = time.Second, "a"
			r, err := tb.investigate(5, c.request)
			var labels []string
			for _, run := range tb.trials {
				if !run.ReadChanges || run.Label == "1.5.0" { // all but the pin's control
					labels = append(labels, run.Label)
				}
			}
			start := slices.Index(labels, "1.5.0")
			repeated := slices.ContainsFunc(labels[start:], func(l string) bool { return slices.Contains(labels[:start], l) })
			if got := strings.Join(labels[:start], " "); err != nil || got != c.want || repeated || *r.Fixed != "1.8.0" {
				t.Errorf("%s: ran %v, and got %s and %v", name, labels, summary(r), err)
			}
		})
	}
}

func TestNewestReleaseThatHangs(t *testing.T) {
	tb := &table{releases: 12, bugs: steadily(bug{"a", "stuck", aHang, 11, forever, nil})}
	r, err := tb.investigate(5, spec.Request{Subject: spec.Subject{Provider: "a"}})
	if err != nil || !strings.HasSuffix(r.Next[0], "--bad 1.11.0 --fail-on timeout.") {
		t.Fatalf("got %q and %v", r.Next, err)
	}
	if start, newest := tb.trials[0], tb.trials[1]; start.Timeout != 30*time.Minute || newest.Timeout != 5*time.Minute {
		t.Errorf("the limits were %s and %s", start.Timeout, newest.Timeout)
	}
}

func TestRejectionThatHidesOtherErrorsSuggestsValidate(t *testing.T) {
	tb := &table{releases: 12, bugs: steadily(bug{"a", "new", aRejection, 0, 8, nil}, bug{"b", "all", anError, 0, forever, nil})}
	r, err := tb.investigate(5, spec.Request{})
	if err != nil || r.Outcome != report.Everywhere || !strings.Contains(r.Next[0], "`-- validate`") {
		t.Errorf("got %s, %q and %v", summary(r), r.Next, err)
	}
}

func TestEarlyRunOfAStandInIsNotItsControl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tb := &table{releases: 12, bugs: steadily(bug{"a", "boom", aCrash, 8, forever, nil}), atHand: true, stockTakes: time.Second}
		r, err := tb.investigate(5, spec.Request{Jobs: 2, Subject: spec.Subject{Provider: "a"}})
		if err != nil || r.Start != "1.11.0" {
			t.Fatalf("got %s and %v", summary(r), err)
		}
		controls := tb.trials[len(tb.trials)-2:]
		if !slices.ContainsFunc(controls, func(run trial.Trial) bool { return run.Label == r.Start }) {
			t.Errorf("the last runs were %s and %s", controls[0].Label, controls[1].Label)
		}
	})
}
