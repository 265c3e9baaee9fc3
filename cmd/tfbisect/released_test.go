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

// newReleasedLab has the cache that the released tfbisect wrote.
func newReleasedLab(t *testing.T) *lab {
	t.Helper()
	l := newLab(t, nil)
	l.must(os.CopyFS(l.home, os.DirFS(filepath.Join("testdata", "released-2dccb49"))))
	return l
}

func TestReleasedRunIsShown(t *testing.T) {
	l := newReleasedLab(t)
	for _, format := range []string{"text", "markdown"} {
		l.start("report", releasedFinished, "--format", format).exits(0).says(
			"hashicorp/sample crashes during plan: introduced in 1.3.0, fixed in 1.8.0",
			"1.2.0 works", "1.7.0 still crashes", "main.flattenNetwork", "sample_cluster.main",
			`version = ">= 1.8.0"`, "1.5.0 and 1.5.1 could not be tested", "10 of 18 releases",
		)
	}

	// Fields may be added, but each one that was saved comes out with its value.
	for _, run := range []string{releasedFinished, releasedInterrupted} {
		var saved, shown map[string]any
		l.must(json.Unmarshal([]byte(read(t, filepath.Join(l.cache, "runs", run, "report.json"))), &saved))
		l.must(json.Unmarshal([]byte(l.start("report", run, "--format", "json").exits(0).stdout.String()), &shown))
		if diff := cmp.Diff(any(saved), withKeysOf(saved, shown)); diff != "" || saved["run"] != run {
			t.Errorf("run %s (-saved +shown):\n%s", run, diff)
		}
	}
	l.start("report").exits(0).says("Interrupted", "Introduced in 1.3.0")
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
	newReleasedLab(t).start("cache").exits(0).says("Saved runs: 2", releasedFinished, releasedInterrupted)
}
