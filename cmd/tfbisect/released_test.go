package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The runs in testdata/released-2dccb49, whose README says how they were made.
const (
	releasedFinished    = "20261225-185349-667"
	releasedInterrupted = "20261225-185351-171"
)

// The runs in testdata/released-85c484f, likewise.
const (
	releasedCrash   = "20261230-030137-743"
	releasedReplace = "20261230-030138-571"
	releasedUpgrade = "20261230-030139-345"
	releasedCase    = "20261230-030141-955"
	releasedCheck   = "20261230-030142-535"
)

// newReleasedLab has what a released commit of tfbisect wrote.
func newReleasedLab(t *testing.T, commit string) *lab {
	t.Helper()
	l := newLab(t, nil)
	l.must(os.CopyFS(l.home, os.DirFS(filepath.Join("testdata", "released-"+commit))))
	return l
}

func TestReleasedRunIsShown(t *testing.T) {
	l := newReleasedLab(t, "2dccb49")
	for _, format := range []string{"text", "markdown"} {
		l.start("report", releasedFinished, "--format", format).exits(0).says(
			"hashicorp/sample crashes during plan: introduced in 1.3.0, fixed in 1.8.0",
			"1.2.0 works", "1.7.0 still crashes", "main.flattenNetwork", "sample_cluster.main",
			`version = ">= 1.8.0"`, "1.5.0 and 1.5.1 could not be tested", "10 of 18 releases",
		)
	}

	l.showsWhole(releasedFinished, "report.json")
	l.showsWhole(releasedInterrupted, "report.json")
	l.start("report").exits(0).says("Interrupted", "Introduced in 1.3.0")
}

func TestReleasedAnswersOfEveryKindAreShown(t *testing.T) {
	l := newReleasedLab(t, "85c484f")
	for run, c := range map[string]struct {
		file string
		says []string
	}{
		releasedCrash:   {"report.json", []string{"Interrupted", "main.flattenNetwork", "sample_cluster.main", "1.3.0"}},
		releasedReplace: {"report.json", []string{"introduced in 2.1.0, fixed in 2.3.0", "must be replaced", "blue", ">= 2.3.0"}},
		releasedCase:    {"report.json", []string{"introduced in 2.1.0", "main.raiseFault", "data.sample_fault.it"}},
		releasedUpgrade: {"upgrade.json", []string{
			"hashicorp/sample regressed", "example.com/acme/sample", "clean", "introduced in 2.1.0, fixed in 2.3.0",
			"the zone is unknown", "3.0.0",
		}},
		releasedCheck: {"check.json", []string{
			"1 regressed, 1 untestable, 1 fixed, 1 passing", "Introduced in 2.1.0", "main.raiseFault",
			"Unclosed configuration block",
		}},
	} {
		for _, format := range []string{"text", "markdown"} {
			l.start("report", run, "--format", format).exits(0).says(c.says...)
		}
		l.showsWhole(run, c.file)
		l.start("cache").exits(0).says(run)
	}
	l.start("report", releasedCheck, "--format", "junit").exits(0).
		says(`tests="4"`, `failures="1"`, `name="crashes"`, "main.raiseFault", "Unclosed configuration block")
}

// showsWhole demands that each field of a saved answer comes out with its value. Fields may be added.
func (l *lab) showsWhole(run, file string) {
	l.Helper()
	var saved, shown map[string]any
	l.must(json.Unmarshal([]byte(read(l.T, filepath.Join(l.cache, "runs", run, file))), &saved))
	l.must(json.Unmarshal([]byte(l.start("report", run, "--format", "json").exits(0).stdout.String()), &shown))
	if diff := cmp.Diff(any(saved), withKeysOf(saved, shown)); diff != "" || saved["run"] != run {
		l.Errorf("run %s (-saved +shown):\n%s", run, diff)
	}
}

// withKeysOf returns a JSON value without the object keys that model lacks.
func withKeysOf(model, value any) any {
	switch value := value.(type) {
	case map[string]any:
		if model, ok := model.(map[string]any); ok {
			kept := map[string]any{}
			for key := range model {
				if field, present := value[key]; present {
					kept[key] = withKeysOf(model[key], field)
				}
			}
			return kept
		}
	case []any:
		if model, ok := model.([]any); ok && len(model) == len(value) {
			kept := make([]any, len(value))
			for i := range value {
				kept[i] = withKeysOf(model[i], value[i])
			}
			return kept
		}
	}
	return value
}

func TestReleasedRunsAreListed(t *testing.T) {
	newReleasedLab(t, "2dccb49").start("cache").exits(0).says("Saved runs: 2", releasedFinished, releasedInterrupted)
}
