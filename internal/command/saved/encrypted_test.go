package saved

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

const (
	secretKey     = "correct-horse"
	secretAddress = `a.b["` + secretKey + `"]`
)

var onlyCLI = subject.Set{CLI: subject.CLI(version.Must(version.NewVersion("1.2.0")), false, nil)}

func knowing(secrets ...string) *journal.Journal {
	j := journal.New(nil, "")
	j.Add(secrets...)
	return j
}

func textUnder(t *testing.T, dir string) (text string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text += string(must(os.ReadFile(path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestNamesWithSecretsAreResumedButNotSavedInClear(t *testing.T) {
	detail := runner.Detail{Path: "tags." + secretKey}
	for name, seen := range map[string]symptom.Observation{
		"a failure's address": {Failures: []symptom.Symptom{{Failure: failure.Failure{Addresses: []string{secretAddress}}}}},
		"a change's address":  {Plan: &symptom.Plan{Changes: []symptom.Change{{Address: secretAddress}}}},
		"a map's key":         {Applied: &symptom.Plan{Changes: []symptom.Change{{Details: []runner.Detail{detail}}}}},
		"a fenced change":     {Fence: &symptom.Fence{Started: map[string]bool{secretAddress: true}}},
		"a test":              {Tests: map[string]bool{secretKey: true}},
	} {
		// Without the secret, the first part is saved as the last release saved it.
		for _, known := range [][]string{{secretKey}, nil} {
			dir := t.TempDir()
			c := must(cache.Open(dir, 1<<30))
			id := Identity{Folder: "dir", Digest: "digest-of-inputs"}
			run := must(Begin(c, id, knowing(known...)))
			if err := run.SaveStart(probe.Run{Seen: seen}); err != nil {
				t.Fatal(err)
			}
			if err := run.SaveEntry(0, probe.Entry{Key: "k", Seen: seen}); err != nil {
				t.Fatal(err)
			}
			run.Close()
			if got := strings.Contains(textUnder(t, dir), secretKey); got != (known == nil) {
				t.Errorf("%s: knowing %q, in clear is %v", name, known, got)
			}

			// The secret is known to one of the two processes only.
			j := knowing()
			if known == nil {
				j.Add(secretKey)
			}
			run, earlier, err := Resume(c, id, j, onlyCLI)
			if err != nil {
				t.Fatal(err)
			}
			run.Close()
			want := string(must(json.Marshal(seen)))
			for _, got := range []symptom.Observation{earlier.Start.Seen, earlier.Entries[0].Seen} {
				if text := string(must(json.Marshal(got))); text != want {
					t.Errorf("%s: got %s, want %s", name, text, want)
				}
			}
			text := textUnder(t, dir) + j.Mask(secretAddress)
			if strings.Contains(text, secretKey) || strings.Contains(text, id.Digest) {
				t.Errorf("%s: after resuming, the secret or the key is in %s", name, text)
			}
			id.Digest = "another"
			if _, _, err := Resume(c, id, j, onlyCLI); err == nil || !strings.Contains(err.Error(), "decrypted") {
				t.Errorf("%s: with another key, got %v", name, err)
			}
		}
	}
}

func TestMigrationLeavesNoSecretInClear(t *testing.T) {
	dir := t.TempDir()
	c := must(cache.Open(dir, 1<<30))
	old := must(c.NewRun())
	change := `{"kind":"diff","message":"must be replaced","addresses":[` + string(must(json.Marshal(secretAddress))) + `]}`
	err := old.Write(findingsFile, []byte(`{"format":1,"folder":"dir","start":"1.2.0","want":`+change+
		`,"tallies":{"1.2.0":{"verdict":"bad","runs":1,"failures":1,"diff":`+change+`}}}`))
	old.Close()
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		run, earlier, err := Resume(c, Identity{Folder: "dir", Digest: "digest"}, knowing(secretKey), onlyCLI)
		if err != nil {
			t.Fatal(err)
		}
		run.Close()
		if got := earlier.Start.Seen.Plan.Changes[0].Address; got != secretAddress || len(earlier.Entries) != 1 {
			t.Errorf("got %s and %d entries", got, len(earlier.Entries))
		}
		if text := textUnder(t, dir); strings.Contains(text, secretKey) {
			t.Errorf("the secret is in %s", text)
		}
	}
}

func TestNothingIsEncryptedWithoutAKey(t *testing.T) {
	run := must(Begin(must(cache.Open(t.TempDir(), 1<<30)), Identity{Folder: "dir"}, knowing(secretKey)))
	defer run.Close()
	err := run.SaveEntry(0, probe.Entry{Seen: symptom.Observation{Tests: map[string]bool{secretKey: true}}})
	if err == nil || !strings.Contains(err.Error(), "no key") {
		t.Errorf("got %v", err)
	}
}

// A release that knows no encrypted records refuses a run whose format is above 2.
func TestAResumedRunOfFormat2BecomesFormat3(t *testing.T) {
	c := must(cache.Open(t.TempDir(), 1<<30))
	old := must(c.NewRun())
	err := old.Write(findingsFile, []byte(`{"format":2,"folder":"dir"}`))
	old.Close()
	if err != nil {
		t.Fatal(err)
	}
	run, _, err := Resume(c, Identity{Folder: "dir", Digest: "digest"}, knowing(), onlyCLI)
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	if head := string(must(run.Read(findingsFile))); !strings.Contains(head, `"format":3,`) {
		t.Errorf("got %s", head)
	}
}
