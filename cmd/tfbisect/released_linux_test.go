package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// newResumingLab sets up all that the fingerprint of a released commit's run in dir covers. That includes the
// configuration's absolute path, so tests and test processes take turns at one directory.
func newResumingLab(t *testing.T, commit, dir string) *lab {
	t.Helper()
	l := newReleasedLab(t, commit)
	root := "/tmp/tfbisect-released-" + commit
	// The lock may be another user's file, which fs.protected_regular lets nobody else open with O_CREATE.
	_ = os.WriteFile(root+".lock", nil, 0o644)
	turn := flock.New(root+".lock", flock.SetFlag(os.O_RDONLY))
	l.must(turn.Lock())
	l.Cleanup(func() {
		_ = os.RemoveAll(root)
		_ = turn.Unlock()
	})
	l.must(os.RemoveAll(root))
	l.must(os.Mkdir(root, 0o700))
	l.dir = filepath.Join(root, dir)
	l.must(os.CopyFS(l.dir, os.DirFS(filepath.Join(l.home, dir))))

	l.source = []string{"--mirror", "mirror", "--terraform", "./fixed-terraform"}
	l.must(testbed.Mirror(filepath.Join(l.home, "mirror"), releasedProvider))
	standIn := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = version ] && exec echo 'Terraform v1.11.4'\nexec %s \"$@\"\n",
		shellquote.Join(terraform))
	l.must(os.WriteFile(filepath.Join(l.home, "fixed-terraform"), []byte(standIn), 0o755))
	return l
}

const releasedProvider = "registry.terraform.io/hashicorp/sample"

// neverStarts fails the test if one of these releases, which have their verdicts, is started.
// Leave out the start release and the good ends, as a search may check those once more.
func (l *lab) neverStarts(versions ...string) {
	l.Helper()
	for _, v := range versions {
		path := filepath.Join(l.home, "mirror", releasedProvider, v, "linux_"+runtime.GOARCH, "terraform-provider-sample_v"+v)
		marker := "#!/bin/sh\ntouch " + shellquote.Join(filepath.Join(l.home, "started-"+v)) + "\n"
		l.must(os.Remove(path))
		l.must(os.WriteFile(path, []byte(marker), 0o755))
	}
	l.Cleanup(func() {
		if started, _ := filepath.Glob(filepath.Join(l.home, "started-*")); len(started) > 0 {
			l.Errorf("probes were repeated: %q", started)
		}
	})
}

// resumes demands that a saved run goes on to its answer, and keeps each of the probes that it had.
func (l *lab) resumes(run string, probes int, answer string, flags ...string) {
	l.Helper()
	var saved report.Report
	l.must(json.Unmarshal([]byte(read(l.T, filepath.Join(l.cache, "runs", run, "report.json"))), &saved))
	if len(saved.Probes) != probes {
		l.Fatalf("the saved run has %d probes", len(saved.Probes))
	}
	l.run(slices.Concat(flags, []string{"--resume", "--repeat", "2"})...).exits(1).says("inputs have changed")
	resumed := l.finds(answer, append(flags, "--resume")...)
	if resumed.Run != run || resumed.Outcome != report.Found {
		l.Errorf("got run %s with the outcome %s", resumed.Run, resumed.Outcome)
	}
	for _, before := range saved.Probes {
		after := probeOf(resumed, before.Version)
		if after.Verdict != before.Verdict || after.Runs != before.Runs || after.Seconds != before.Seconds {
			l.Errorf("%+v became %+v", before, after)
		}
	}
}

func TestReleasedRunIsResumed(t *testing.T) {
	l := newResumingLab(t, "2dccb49", "demo")
	l.neverStarts("1.1.0", "1.3.0", "1.4.0", "1.5.0", "1.5.1", "1.7.0")
	l.resumes(releasedInterrupted, 9, demoAnswer)
	l.start("report", releasedInterrupted).exits(0).says("introduced in 1.3.0, fixed in 1.8.0")
}

func TestReleasedLedgerOfACrashIsResumed(t *testing.T) {
	l := newResumingLab(t, "85c484f", "inputs/crash")
	l.neverStarts("1.1.0", "1.3.0", "1.4.0", "1.5.0", "1.5.1")
	l.resumes(releasedCrash, 6, demoAnswer)
}

func TestReleasedLedgerOfAChangeIsResumed(t *testing.T) {
	l := newResumingLab(t, "85c484f", "inputs/replace")
	l.neverStarts("1.9.0", "2.1.0")
	l.resumes(releasedReplace, 6, "2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace")
}

func TestReleasedUpgradeIsResumed(t *testing.T) {
	l := newResumingLab(t, "85c484f", "inputs/upgrade")
	l.must(testbed.Mirror(filepath.Join(l.home, "mirror"), "example.com/acme/sample"))
	l.neverStarts("2.1.0")
	const want = "hashicorp/sample 1.9.0-2.2.0 regressed use 2.4.0 [2.1.0 2.2.0]\n" +
		"example.com/acme/sample 1.6.0-1.7.0 clean use 1.7.0"
	if u := l.upgrades(2, want, "--from", "inputs/upgrade/old.lock.hcl", "--resume"); u.Run != releasedUpgrade {
		t.Errorf("got run %s", u.Run)
	}
}

func TestReleasedCaseFileIsRead(t *testing.T) {
	l := newReleasedLab(t, "85c484f")
	l.dir = filepath.Join(l.home, "inputs", "cases", "crashes")
	l.finds("2.0.0 good [2.1.0 3.0.0] none -", "--bad", "2.2.0")
}

// replays demands the fix from the released commit's recordings. Their replies echo a field that 1.5.1 does not send.
func (l *lab) replays(file string) {
	l.Helper()
	l.dir = file
	r := l.run().exits(1).report()
	if r.Fixed == nil || *r.Fixed != "1.7.0" || len(r.RequestChanges) != 1 || r.RequestChanges[0].Other != "1.5.1" {
		l.Fatalf("got %+v", r)
	}
	if !r.Replayed || r.Command != "apply" || r.Start != "1.6.0" || r.Failure.Frames[0] != "main.countShards" {
		l.Errorf("got %+v with %+v", r, r.Failure)
	}
}

func TestReleasedRecordingsAreReplayed(t *testing.T) {
	l := newReleasedLab(t, "85c484f")
	l.replays(filepath.Join(l.home, "failure.tfrec"))
	l.replays(filepath.Join(l.home, "reduced.tfrec"))
}

func TestReleasedRecordingIsReduced(t *testing.T) {
	l := newReleasedLab(t, "85c484f")
	whole := filepath.Join(l.home, "failure.tfrec")
	small := filepath.Join(l.home, "small.tfrec")
	l.start("reduce", whole, "--mirror", mirror, "--out", small).exits(0)
	for _, unwanted := range []string{"made-up-password", "unrelated"} {
		if !strings.Contains(l.unzipped(whole), unwanted) || strings.Contains(l.unzipped(small), unwanted) {
			t.Errorf("%s should be in the whole recording alone, and the reduced one holds:\n%s", unwanted, l.unzipped(small))
		}
	}
	l.replays(small)
}
