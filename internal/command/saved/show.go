package saved

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// Last returns the last run that was started in a directory or made of it. If
// there is none, it returns the last of all, and says that it is another's.
func Last(c *cache.Cache, dir string) (run *cache.Run, own bool, err error) {
	run, _, err = newest(c, func(f findings) bool { return sameFile(f.Folder, dir) || sameFile(f.StartedIn, dir) })
	if run != nil || err != nil {
		return run, true, err
	}
	run, err = c.Run("")
	return run, false, err
}

// LastOf returns the last run that was made of a directory or a recording, or else was started in that directory.
func LastOf(c *cache.Cache, path string) (*cache.Run, error) {
	for _, fits := range []func(findings) bool{
		func(f findings) bool { return sameFile(f.Folder, path) },
		func(f findings) bool { return sameFile(f.StartedIn, path) },
	} {
		if run, _, err := newest(c, fits); run != nil || err != nil {
			return run, err
		}
	}
	return nil, fmt.Errorf("%w is of %s: `tfbisect cache` lists the runs, and `tfbisect run` makes one",
		cache.ErrNoRun, path)
}

// sameFile reports whether two paths lead to one directory, or one recording.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// DirectoryOf returns the configuration that a run was made of, or "" if that is not known.
func DirectoryOf(run *cache.Run) string {
	var f findings
	_ = readJSON(run, findingsFile, &f)
	return f.Folder
}

// ReportOf returns a saved run's answer.
func ReportOf(run *cache.Run) (report.Answer, error) {
	var upgrade report.Upgrade
	if readJSON(run, upgradeFile, &upgrade) == nil {
		return &upgrade, nil
	}
	var roots report.Roots
	if err := readJSON(run, rootsFile, &roots); !errors.Is(err, fs.ErrNotExist) {
		return &roots, unreadable(run, roots.FormatVersion, err)
	}
	var check report.Check
	if err := readJSON(run, checkFile, &check); !errors.Is(err, fs.ErrNotExist) {
		return &check, unreadable(run, check.FormatVersion, err)
	}
	var r report.Report
	err := readJSON(run, reportFile, &r)
	if err := unreadable(run, r.FormatVersion, err); err != nil {
		return nil, err
	}
	r.Tofu = r.Tofu || strings.HasPrefix(r.CLI, "OpenTofu") // for reports that were saved without the field
	for i, p := range r.Probes {
		if p.Cause == "" {
			r.Probes[i].Cause = causeOfReason(p.Verdict, p.Reason)
		}
	}
	return &r, nil
}

// unreadable says why a run's answer cannot be shown, given its format and the error from reading it.
func unreadable(run *cache.Run, format string, err error) error {
	major, _, _ := strings.Cut(format, ".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Showing an earlier run in its place could get the wrong report posted.
		return fmt.Errorf("run %s has no report, as it failed early or is still going: "+
			"`tfbisect cache` lists the runs", run.ID)
	case err != nil:
		return fmt.Errorf("the report of run %s is damaged (%w): run it again", run.ID, err)
	case !strings.HasPrefix(report.FormatVersion, major+"."):
		return fmt.Errorf("run %s was saved in format %s, which this tfbisect cannot read: upgrade it",
			run.ID, format)
	}
	return nil
}
