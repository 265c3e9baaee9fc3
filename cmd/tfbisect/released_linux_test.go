package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// restoreReleasedInputs sets up all that the saved fingerprint covers. That includes the configuration's
// absolute path, so test processes take turns at one directory.
func (l *lab) restoreReleasedInputs() {
	l.Helper()
	const root = "/tmp/tfbisect-released-2dccb49"
	turn := flock.New(root+".lock", flock.SetPermissions(0o644))
	l.must(turn.Lock())
	l.Cleanup(func() { _, _ = os.RemoveAll(root), turn.Unlock() })
	l.must(os.RemoveAll(root))
	l.must(os.Mkdir(root, 0o700))
	l.dir = filepath.Join(root, "demo")
	l.must(os.CopyFS(l.dir, os.DirFS(filepath.Join(l.home, "demo"))))

	l.source = []string{"--mirror", "mirror", "--terraform", "./fixed-terraform"}
	standIn := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = version ] && exec echo 'Terraform v1.11.4'\nexec %s \"$@\"\n",
		shellquote.Join(terraform))
	l.must(os.WriteFile(filepath.Join(l.home, "fixed-terraform"), []byte(standIn), 0o755))
}

func TestReleasedRunIsResumed(t *testing.T) {
	l := newReleasedLab(t)
	l.restoreReleasedInputs()
	var saved report.Report
	l.must(json.Unmarshal([]byte(read(t, filepath.Join(l.cache, "runs", releasedInterrupted, "report.json"))), &saved))
	if saved.Outcome != report.Interrupted || len(saved.Probes) != 9 {
		t.Fatalf("the saved run is %s, with %d probes", saved.Outcome, len(saved.Probes))
	}

	const address = "registry.terraform.io/hashicorp/sample"
	l.must(testbed.Mirror(filepath.Join(l.home, "mirror"), address))
	// These releases have their verdicts, and leave a mark if they are started. The start release and the
	// good ends are not among them, as a search may check those once more.
	for _, v := range []string{"1.1.0", "1.3.0", "1.4.0", "1.5.0", "1.5.1", "1.7.0"} {
		path := filepath.Join(l.home, "mirror", address, v, "linux_"+runtime.GOARCH, "terraform-provider-sample_v"+v)
		marker := "#!/bin/sh\ntouch " + shellquote.Join(filepath.Join(l.home, "started-"+v)) + "\n"
		l.must(os.Remove(path))
		l.must(os.WriteFile(path, []byte(marker), 0o755))
	}

	l.run("--resume", "--repeat", "2").exits(1).says("inputs have changed")
	resumed := l.finds(demoAnswer, "--resume")
	if resumed.Run != releasedInterrupted || resumed.Outcome != report.Found {
		t.Errorf("got run %s with the outcome %s", resumed.Run, resumed.Outcome)
	}
	if started, _ := filepath.Glob(filepath.Join(l.home, "started-*")); len(started) > 0 {
		t.Errorf("probes were repeated: %q", started)
	}
	for _, before := range saved.Probes {
		after := probeOf(resumed, before.Version)
		if after.Verdict != before.Verdict || after.Runs != before.Runs || after.Seconds != before.Seconds {
			t.Errorf("%+v became %+v", before, after)
		}
	}
	l.start("report", releasedInterrupted).exits(0).says("introduced in 1.3.0, fixed in 1.8.0")
}
