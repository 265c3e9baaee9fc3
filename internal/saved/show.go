package saved

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/report"
)

// Last returns the last run that was started in a directory or made of it. If
// there is none, it returns the last of all, and says that it is another's.
func Last(c *cache.Cache, dir string) (run *cache.Run, own bool, err error) {
	run, _, err = newest(c, func(f findings) bool { return sameDir(f.Folder, dir) || sameDir(f.StartedIn, dir) })
	if run != nil || err != nil {
		return run, true, err
	}
	run, err = c.Run("")
	return run, false, err
}

func sameDir(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// FolderOf returns the configuration that a run was made of, or "" if that is not known.
func FolderOf(run *cache.Run) string {
	var f findings
	_ = readJSON(run, findingsFile, &f)
	return f.Folder
}

// An Answer is a report of either kind.
type Answer interface {
	Finding() string
	Write(w io.Writer, format string, style report.Style) error
}

// ReportOf returns a saved run's answer.
func ReportOf(run *cache.Run) (Answer, error) {
	var upgrade report.Upgrade
	if readJSON(run, upgradeFile, &upgrade) == nil {
		return &upgrade, nil
	}
	var r report.Report
	err := readJSON(run, reportFile, &r)
	major, _, _ := strings.Cut(r.FormatVersion, ".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Showing an earlier run in its place could get the wrong report posted.
		return nil, fmt.Errorf("run %s has no report, as it failed early or is still going: "+
			"`tfbisect cache` lists the runs", run.ID)
	case err != nil:
		return nil, fmt.Errorf("the report of run %s is damaged (%w): run it again", run.ID, err)
	case !strings.HasPrefix(report.FormatVersion, major+"."):
		return nil, fmt.Errorf("run %s was saved in format %s, which this tfbisect cannot read: upgrade it",
			run.ID, r.FormatVersion)
	}
	for i, p := range r.Probes {
		if p.Cause == "" {
			r.Probes[i].Cause = causeOfReason(p.Verdict, p.Reason)
		}
	}
	return &r, nil
}
