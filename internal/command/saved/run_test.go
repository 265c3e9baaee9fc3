package saved

import (
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestResumeForgetsReleasesThatWereNotFetched(t *testing.T) {
	c, id, j := must(cache.Open(t.TempDir(), 1<<30)), Identity{Folder: "dir"}, journal.New(nil, "")
	void := func(key string, cause trial.Cause) probe.Entry {
		return probe.Entry{Key: key, Seen: symptom.Observation{Inconclusive: new(trial.Untestable(cause, ""))}}
	}
	run, earlier := must(Begin(c, id, j)), Progress{}
	for _, round := range []struct {
		added []probe.Entry
		want  []string
	}{
		{[]probe.Entry{void("a", trial.NotFetched), void("b", trial.CutShort), void("c", trial.NoBuild)}, []string{"b"}},
		{[]probe.Entry{{Key: "a"}}, []string{"b", "a"}},
	} {
		err := search.NewLedger(earlier.Entries, run.SaveEntry).Add(round.added...)
		if run.Close(); err == nil {
			run, earlier, err = Resume(c, id, j, subject.Set{})
		}
		if err != nil {
			t.Fatal(err)
		}
		var keys []string
		for _, entry := range earlier.Entries {
			keys = append(keys, entry.Key)
		}
		if !slices.Equal(keys, round.want) {
			t.Errorf("got %q, want %q", keys, round.want)
		}
	}
	run.Close()
}
