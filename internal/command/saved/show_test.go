package saved

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLastOfADirectoryOrARecording(t *testing.T) {
	c, dir, other := must(cache.Open(t.TempDir(), 0)), t.TempDir(), t.TempDir()
	recording := filepath.Join(other, "a.tfrec")
	if err := os.WriteFile(recording, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	begin := func(id Identity) string {
		run := must(Begin(c, id, journal.New(nil, "")))
		defer run.Close()
		return run.ID
	}
	begin(Identity{Folder: recording})
	want := map[string]string{recording: begin(Identity{Folder: recording}), dir: begin(Identity{Folder: dir})}
	want[other] = begin(Identity{StartedIn: other})
	begin(Identity{StartedIn: dir})
	for path, id := range want {
		if got := must(LastOf(c, path)).ID; got != id {
			t.Errorf("%s: got %s, want %s", path, got, id)
		}
	}
	if _, err := LastOf(c, t.TempDir()); !errors.Is(err, cache.ErrNoRun) {
		t.Errorf("got %v", err)
	}
}

func TestASavedCheckIsShownAsItWas(t *testing.T) {
	c, dir, j := must(cache.Open(t.TempDir(), 0)), t.TempDir(), journal.New(nil, "")
	id := Identity{Folder: dir, Fingerprint: "f"}
	earlier := must(Begin(c, id, j))
	earlier.Close()
	check := &report.Check{Candidate: "2.0.0", Cases: []report.Case{
		{Name: "a", Status: report.Regressed, Failure: &failure.Failure{Kind: failure.Crash, Message: "m", Trace: "t"}},
		{Name: "b", Status: report.Passing, Reason: "why", Fenced: true, StoppedAtFence: true, UpgradeTested: new(false)},
	}}
	if err := KeepCheck(c, dir, check, j); err != nil {
		t.Fatal(err)
	}
	again := must(ReportOf(must(LastOf(c, dir))))
	for _, format := range []string{"text", "markdown", "json", "junit"} {
		var want, got strings.Builder
		err := errors.Join(wording.Write(&want, check, format, layout.Style{}), wording.Write(&got, again, format, layout.Style{}))
		if err != nil || got.String() != want.String() {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", format, err, got.String(), want.String())
		}
		if format != "json" && !strings.Contains(got.String(), "passing as far as the fence, upgrade not tested") {
			t.Errorf("%s calls it plainly passing:\n%s", format, got.String())
		}
	}
	if resumed, _, err := Resume(c, id, j, subject.Set{}); err != nil || resumed.ID != earlier.ID {
		t.Errorf("the check hides the directory's run: %v", err)
	}
}

func TestAReportWithoutTheOpenTofuFieldNamesItsCLI(t *testing.T) {
	for cli, want := range map[string]string{"OpenTofu 1.9.0": "`tofu init", "Terraform 1.9.0": "`terraform init"} {
		c, dir := must(cache.Open(t.TempDir(), 0)), t.TempDir()
		run := must(Begin(c, Identity{Folder: dir}, journal.New(nil, "")))
		err := run.SaveReport(&report.Report{CLI: cli, Subject: "example.com/a/b", Pin: new("1.0.0")})
		run.Close()
		var got strings.Builder
		err = errors.Join(err, wording.Write(&got, must(ReportOf(must(LastOf(c, dir)))), "text", layout.Style{}))
		if err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("%s: got %v and\n%s", cli, err, &got)
		}
	}
}
