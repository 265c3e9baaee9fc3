package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func crash() *failure.Failure {
	const pkg, message = "github.com/acme/terraform-provider-sample/internal/thing.", "panic: interface conversion: interface {} is nil, not string"
	return &failure.Failure{
		Kind: failure.Crash, Message: message, RPC: "PlanResourceChange", Addresses: []string{"sample_thing.a"},
		Frames: []string{pkg + "expandRule", pkg + "(*Resource).Plan"},
		Trace:  message + "\n\ngoroutine 7 [running]:\n" + pkg + "expandRule(...)\n\tthing/rule.go:41",
	}
}

// history makes a report from one letter for each release, from 1.0.0 up: the
// first letter of its verdict, S for the start, or a dot if it was not run.
func history(letters string, changes ...func(*report.Report)) *report.Report {
	r := &report.Report{
		Outcome: report.Found, Subject: "registry.terraform.io/acme/sample", Command: "plan", Failure: crash(),
		CLI: "Terraform 1.11.4", Platform: "linux_amd64", Tool: "1.0.0", Invocation: "tfbisect run .", Seconds: 12.3,
		Repository: "https://github.com/acme/terraform-provider-sample", Exhaustive: !strings.Contains(letters, "."),
	}
	known := map[int]bisect.Verdict{}
	for i, letter := range letters {
		version := fmt.Sprintf("1.%d.0", i)
		r.Releases = append(r.Releases, version)
		p, run := map[rune]report.Probe{
			'g': {Verdict: bisect.Good}, 'b': {Verdict: bisect.Bad}, 'S': {Verdict: bisect.Bad},
			'd': {Verdict: bisect.Different, Reason: "Invalid rule: a rule needs a name"},
			'u': {Verdict: bisect.Untestable, Cause: trial.Rejected, Reason: "Unsupported block type"},
		}[letter]
		if run {
			p.Version, p.Runs, p.Seconds = version, 1, 1.5
			r.Probes, known[i] = append(r.Probes, p), p.Verdict
		}
	}
	if start := strings.Index(letters, "S"); start >= 0 {
		r.Start = r.Releases[start]
		older, newer := bisect.Search{Len: len(letters), Start: start, Halve: true}.Edges(known)
		end := func(e bisect.Edge) (bad, beside, good *string) {
			if e.Good >= 0 {
				good = &r.Releases[e.Good]
			}
			if beside = new(string(e.Beside)); !e.Settled {
				beside = new(report.Unknown)
			} else if e.Beside == "" {
				beside = new(report.None)
			}
			return &r.Releases[e.Bad], beside, good
		}
		r.Introduced, r.Before, r.LastGood = end(older)
		r.LastBad, r.After, r.Fixed = end(newer)
	}
	for _, change := range changes {
		change(r)
	}
	if r.Outcome == report.Found && r.Pin == nil {
		r.Pin = cmp.Or(r.Fixed, r.LastGood)
		if n := len(r.Probes); r.Fixed != nil && r.Probes[n-1].Verdict == bisect.Good {
			r.Pin = new(">= " + *r.Fixed)
		}
	}
	return r
}

func replacement() []report.Change {
	long := strings.Repeat("policy ", 30)
	return []report.Change{{Address: "sample_thing.a", Action: "replace", Attributes: []report.Attribute{
		{Path: "format", Before: "null", After: `"hex"`, Forces: true},
		{Path: "rule[0].text", Before: long + "allow", After: long + "deny"},
	}}}
}

func shapes() map[string]*report.Report {
	unreproduced := func(r *report.Report) { r.Outcome, r.Failure, r.Start = report.NotReproduced, nil, "1.0.0" }
	fence := func(r *report.Report) {
		r.Command, r.Fenced = "apply", true
		for i := range r.Probes {
			r.Probes[i].Fenced = true
		}
	}
	anError := func(r *report.Report) {
		r.Failure = &failure.Failure{Kind: failure.Error, Message: "Invalid credentials: the token has expired\n\nLog in again."}
	}
	commit := report.Commit{Hash: "0123456789abcdef", Subject: "Add rules (#12)", URL: "https://github.com/acme/terraform-provider-sample/commit/0123456789abcdef"}
	return map[string]*report.Report{
		"exact": history("..gb.S.bg..g", func(r *report.Report) {
			r.Providers = map[string]string{"registry.terraform.io/hashicorp/null": "3.2.0"}
		}),
		"old-as-feature":   history("u..ubSg"),
		"never-fixed":      history("gS..b"),
		"always":           history("b.S.b"),
		"different-error":  history("gSd..d"),
		"untestable-range": history("gubuSdbug"),
		"came-back":        history("gSgg.b"),
		"newest-differs":   history("gdSg.d", anError),
		"bounded":          history("bSb", func(r *report.Report) { r.Before, r.After = new(report.Bounded), new(report.Bounded) }),
		"fenced":           history("gSg", fence),
		"interrupted":      history("..gS.b....", func(r *report.Report) { r.Outcome = report.Interrupted }),
		"stopped-early":    {Outcome: report.Stopped, Notes: []string{"The download failed: GET https://example.com/x: 503."}},
		"everywhere":       history("ub.Sb", anError, func(r *report.Report) { r.Outcome = report.Everywhere }),
		"other-request": history("ubSb", anError, func(r *report.Report) {
			r.Outcome = report.Everywhere
			r.Replayed = true
			r.RequestChanges = []report.RequestChange{{
				Request: "PATCH api.example/repos/a", Fields: []string{"signoff", "rules.#.<b>"},
				Rejected: r.Probes[1].Version, Other: r.Probes[0].Version, Exact: true,
			}}
		}),
		"other-replies": history("gbSuu", func(r *report.Report) {
			r.Outcome = report.NotTested
			r.Replayed = true
			r.Probes[0].DiffersIn = "shared"
			r.RequestChanges = []report.RequestChange{{
				Request: "PUT api.example/volumes/a", Fields: []string{"class"},
				Rejected: r.Probes[2].Version, Other: r.Probes[3].Version, Newer: true, Exact: true, Accepted: true,
			}}
		}),
		"cleared": history("b.Sb", anError, func(r *report.Report) {
			r.Outcome, r.Cleared, r.Next = report.Everywhere, true, []string{"Search Terraform's releases with --core."}
		}),
		"world-changed": history("g.Sg", func(r *report.Report) {
			r.Outcome, r.WorldChanged, r.Introduced, r.LastBad = report.Stopped, true, nil, nil
		}),
		"left-behind": history("S", func(r *report.Report) {
			r.Outcome, r.LeftBehind = report.Interrupted, "destroying failed\nThe state records: sample_thing.a"
		}),
		"major-change": history("gS.b", anError, func(r *report.Report) { r.MajorChange = true }),
		"wants-to-replace": history("g", unreproduced, func(r *report.Report) {
			r.Changes, r.Next = replacement(), []string{"To find the release that brought this, run: tfbisect run . --fail-on replace"}
		}),
		"also": history("gSg", func(r *report.Report) {
			r.PinRelease, r.PinFiles = "1.2.0", []report.PinFile{
				{File: "versions.tf", Line: 3, Constraint: "1.1.0", Excludes: true},
				{File: "main.tf", Line: 9, Module: "module.vpc", Constraint: "< 1.2.0", Excludes: true},
			}
			r.Also = []*report.Report{history("gSb", anError, func(r *report.Report) {
				r.Subject, r.PinRelease, r.PinFiles = "registry.terraform.io/acme/other", "1.0.0", []report.PinFile{{File: "main.tf", Line: 4}}
			})}
		}),
		"not-reproduced":   history("g.d", unreproduced, func(r *report.Report) { r.Next = []string{"If it fails at apply, add `--apply`."} }),
		"fenced-no-crash":  history("g", unreproduced, fence),
		"untestable-start": history("u", unreproduced),
		"empty":            {Outcome: report.NotReproduced},
		"intermittent": history("gSg", func(r *report.Report) {
			r.Intermittent = &report.Intermittent{Failures: 3, Runs: 10, Rate: 0.3, Repeats: 9, FalseGood: 0.04, DataRace: true}
			r.Probes[0].Runs, r.Probes[1].Runs, r.Probes[2].Runs = 9, 10, 9
		}),
		"other-failure": history("d", func(r *report.Report) {
			r.Outcome, r.Start = report.OtherFailure, "1.0.0"
			r.Expected = &failure.Failure{Kind: failure.Crash, Message: "panic: runtime error: index out of range [0] with length 0", Frames: []string{"x/thing.flatten"}}
		}),
		"core": history("gSb", func(r *report.Report) {
			r.Subject, r.Repository = report.Terraform, "https://github.com/hashicorp/terraform"
		}),
		"unsearchable": history("S", func(r *report.Report) {
			r.Outcome, r.Subject, r.CLI = report.Unsearchable, report.OpenTofu, "OpenTofu 1.0.0"
		}),
		"diff": history("gSg", func(r *report.Report) {
			r.Failure = &failure.Failure{Kind: failure.Diff, Message: "sample_thing.a must be replaced", Addresses: []string{"sample_thing.a"}}
			r.LocalName, r.Changes = "mine", replacement()
		}),
		"script": history("gSu", func(r *report.Report) {
			r.Command, r.Failure = "script", &failure.Failure{Kind: failure.Script, Message: "exit status 1"}
			r.ScriptOutput = "checking the plan\nwanted 3 rules, got 2"
		}),
		"commits": history("gSb", func(r *report.Report) {
			introduced, fixed := commit, commit
			introduced.Candidates, fixed.Branch = []report.Commit{{Hash: "fedcba9876543210", Subject: "WIP"}}, "main"
			r.IntroducedCommit, r.FixedCommit = &introduced, &fixed
		}),
	}
}

func checks() map[string]*report.Check {
	const subject = "registry.terraform.io/acme/sample"
	return map[string]*report.Check{
		"check": {Candidate: "1.3.0", Shard: "1/2", Seconds: 20, Cases: []report.Case{
			{Name: "basic", Status: report.Passing, Subject: subject, Baseline: "1.2.0", Fenced: true},
			{Name: "broken", Status: report.Untestable, Reason: "main.tf:3: Unclosed configuration block"},
			{Name: "known", Status: report.StillFailing, Subject: subject, Baseline: "1.2.0", Reason: "Invalid rule"},
			{Name: "repaired", Status: report.Fixed, Subject: subject, Baseline: "1.2.0", Reason: "the baseline crashes"},
			{Name: "rules", Status: report.Regressed, Subject: subject, Baseline: "1.0.0", Reason: crash().Message, Failure: crash(), Bisect: history("ggbS")},
		}},
		"check-examples": {
			Candidate: "1.3.0",
			Cases: []report.Case{{
				Name: "resources/sample_thing", Status: report.Passing, Subject: subject, Baseline: "1.2.0",
				Reason: "the plan ran to its end", LeftOut: []string{"other_vm.a"}, StandIns: []string{"key.pem", "var.zone"},
			}},
			Coverage: []report.Coverage{
				{
					Subject: subject, Applied: []string{"sample_thing"}, Planned: []string{"data.sample_zone"},
					NotReached: []string{"sample_host"}, NoCase: []string{"sample_disk", "sample_queue"},
				},
				{Subject: "example.com/acme/other", Planned: []string{"other_vm"}, SchemaUnread: true},
			},
		},
		"check-interrupted": {Candidate: "./build/terraform-provider-sample", Interrupted: true},
	}
}

// aStoppedUpgrade has two dependencies with one reason, and a third with its own.
func aStoppedUpgrade() *report.Upgrade {
	unjudged := func(subject, reason string) report.Dependency {
		return report.Dependency{Subject: subject, From: "1.0.0", To: "1.1.0", Status: report.Untestable, Reason: reason}
	}
	const ended = "The run ended before it was judged: no build."
	return &report.Upgrade{
		Compared: "The work tree is compared with HEAD.", UnderWay: true,
		Upgrades: []report.Dependency{
			unjudged("module.a", ended), unjudged("module.b", "Its newest release is not known."), unjudged("module.c", ended),
		},
	}
}

func anUpgrade() *report.Upgrade {
	replaces := history("gSg", func(r *report.Report) {
		r.Failure, r.Changes = &failure.Failure{Kind: failure.Diff, Message: "sample_thing.a must be replaced"}, replacement()
	})
	replaces.Pin = nil
	return &report.Upgrade{
		Compared: "The work tree is compared with HEAD.", UnderWay: true, Verified: true, Plans: 9, Seconds: 20,
		Warnings: []*failure.Failure{{Kind: failure.Warning, Message: "Argument is deprecated", Addresses: []string{"sample_thing.a"}}},
		Upgrades: []report.Dependency{
			{
				Subject: replaces.Subject, From: "1.0.0", To: "1.1.0", Status: report.Regressed, Recommended: new("1.0.0"),
				Edits: []report.PinFile{{File: "versions.tf", Line: 3, Constraint: "1.1.0", Excludes: true}}, Findings: []*report.Report{replaces},
				Notes: []string{"On 1.2.0 instead: sample_thing.a will be updated in place (format)"},
			},
			{Subject: "module.app", From: "2.0.0", To: "2.1.0", Status: report.Clean, Recommended: new("2.1.0")},
			{Subject: "module.twin", SameAs: "module.app", From: "2.0.0", To: "2.1.0", Status: report.Clean, Recommended: new("2.1.0")},
		},
		OwnChanges: []report.Change{{Address: "sample_thing.added", Action: "create"}},
		Migration: []report.Step{{Subject: replaces.Subject, MetAt: "2.0.0", Unlocks: "2.4.0", Failure: &failure.Failure{
			Kind: failure.Error, Message: "Unsupported argument", Locations: []failure.Location{{File: "main.tf", Line: 9, Code: "size = 2"}},
		}}},
	}
}
