package check

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/command/check/example"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestWhatAStatusIsWorthInACopy(t *testing.T) {
	copyOf := func(text string) example.Copy {
		dir := tree(t, map[string]string{"main.tf": text + "\nresource \"other_vm\" \"v\" {}"})
		c, err := example.Rewrite(example.Options{Dir: dir, Provider: "acme", Given: func(string) bool { return false }})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	madeUp := copyOf("resource \"acme_thing\" \"a\" {\nname = var.name\n}\nresource \"acme_thing\" \"b\" {}")
	plain := copyOf(thing)
	errorAt := func(line int, message string) []symptom.Symptom {
		at := []failure.Location{{File: "main.tf", Line: line}}
		return []symptom.Symptom{symptom.Of(failure.Failure{Kind: failure.Error, Message: message, Locations: at})}
	}
	crash := []symptom.Symptom{symptom.Of(failure.Failure{Kind: failure.Crash, Message: "panic: stand-in-name"})}
	one := reach{"acme_thing.a": planned}
	both := reach{"acme_thing.a": planned, "acme_thing.b": applied}
	for name, c := range map[string]struct {
		is       report.Status
		symptoms []symptom.Symptom
		changes  example.Copy
		reached  reach
		targeted bool
		want     report.Status
	}{
		"all is reached":          {report.Passing, nil, madeUp, both, false, report.Passing},
		"a block is switched off": {report.Passing, nil, madeUp, one, false, report.Untestable},
		"so a fix shows nothing":  {report.Fixed, nil, madeUp, one, false, report.Untestable},
		"a block is not targeted": {report.Passing, nil, madeUp, one, true, report.Passing},
		"nothing is left":         {report.Passing, nil, copyOf(""), nil, false, report.Untestable},
		"a function is left":      {report.Passing, nil, copyOf(`output "o" { value = provider::acme::f() }`), nil, false, report.Passing},
		"a stand-in is rejected":  {report.Regressed, errorAt(2, "Invalid name"), madeUp, nil, false, report.Untestable},
		"a stand-in is quoted":    {report.Regressed, errorAt(4, "No stand-in-name"), madeUp, nil, false, report.Untestable},
		"another error is new":    {report.Regressed, errorAt(4, "Invalid name"), madeUp, nil, false, report.Regressed},
		"a stand-in crashes it":   {report.Regressed, crash, madeUp, nil, false, report.Regressed},
		"both give an error":      {report.StillFailing, errorAt(4, "No"), madeUp, nil, false, report.Untestable},
		"with its own values":     {report.StillFailing, errorAt(1, "No"), plain, nil, false, report.StillFailing},
		"both crash":              {report.StillFailing, crash, madeUp, nil, false, report.StillFailing},
	} {
		if got := (status{Status: c.is, symptoms: c.symptoms}).inCopy(c.changes, c.reached, c.targeted); got.Status != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.reason, c.want)
		}
	}
}

func TestASecondTryLosesNothingOfTheCandidates(t *testing.T) {
	failing := func(message string, early bool) symptom.Observation {
		return symptom.Observation{Failures: []symptom.Symptom{{Failure: failure.Failure{Message: message}, Early: early}}}
	}
	isOwn := func(f failure.Failure) bool { return f.Message == "own" }
	late := symptom.Observation{Outlasted: true}
	for name, c := range map[string]struct {
		is          report.Status
		before, now symptom.Observation
		want        bool
	}{
		"another's error":     {report.StillFailing, failing("other", false), failing("other", false), true},
		"no login":            {report.Untestable, failing("own", true), failing("own", true), true},
		"both time out":       {report.Untestable, late, late, true},
		"its own error":       {report.StillFailing, failing("own", false), failing("own", false), false},
		"it alone times out":  {report.Untestable, symptom.Observation{}, late, false},
		"it breaks the other": {report.Regressed, symptom.Observation{}, failing("other", false), false},
	} {
		if got := othersMayBeInTheWay(c.is, c.before, c.now, isOwn); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestCoverageGoesByWhatTerraformDid(t *testing.T) {
	r := reach{}
	r.read(`acme_kept.a: Refreshing state... [id=a: b]
module.m["x.y"].data.acme_zone.z: Read complete after 0s
data.acme_broken.z: Reading...
ephemeral.acme_lease.l: Opening complete after 0s
  # acme_queue.a["b c"] will be created
  # acme_disk.a will be created
  # data.acme_later.a will be read during apply
acme_queue.a["b c"]: Creating...
acme_disk.a: Creation complete after 0s [id=1]
`)
	depths := map[string]depth{}
	for address, d := range r {
		depths[typeAt(address)] = d
	}
	types := []string{"acme_disk", "acme_new", "acme_queue", "data.acme_broken"}
	if diff := cmp.Diff(report.Coverage{
		Applied:    []string{"acme_disk"},
		Planned:    []string{"acme_kept", "acme_queue", "data.acme_later", "data.acme_zone", "ephemeral.acme_lease"},
		NotReached: []string{"data.acme_broken"}, NoCase: []string{"acme_new"},
	}, coverageOf(types, depths, map[string]bool{"data.acme_broken": true, "acme_disk": true})); diff != "" {
		t.Error(diff)
	}
}
