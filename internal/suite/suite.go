// Package suite runs a folder of configurations against a candidate build.
package suite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/workspace"
)

// Options are the flags of `tfbisect check`.
type Options struct {
	// Case holds what all cases share. Its Dir is the suite's folder.
	Case                       investigate.Options
	Candidate, Baseline, Shard string
}

// Check runs every case of the shard. An error means that it could not begin, or was interrupted.
func Check(ctx context.Context, o Options, env investigate.Env) (*report.Check, error) {
	began := time.Now()
	comparison, err := investigate.NewComparison(o.Candidate, o.Baseline)
	if err != nil {
		return nil, err
	}
	names, err := caseNames(o.Case.Dir, o.Shard)
	if err != nil {
		return nil, err
	}
	masker := redact.New()
	masker.AddEnv(os.Environ(), workspace.LooksSecret)
	check := &report.Check{
		FormatVersion: report.FormatVersion, Candidate: masker.Mask(o.Candidate), Shard: o.Shard, Cases: make([]report.Case, len(names)),
	}

	jobs := o.Case.Jobs
	if jobs <= 0 {
		jobs = investigate.DefaultJobs()
	}
	o.Case.Jobs = max(1, jobs/max(1, len(names)))
	var group errgroup.Group
	group.SetLimit(jobs)
	for i, name := range names {
		group.Go(func() error {
			result := report.Case{Name: name, Status: report.Untestable, Reason: "interrupted"}
			if options, err := caseOptions(o.Case, name); err != nil {
				result.Reason = masker.Mask(err.Error())
			} else if ctx.Err() == nil {
				result = investigate.Compare(ctx, name, options, comparison, env)
				env.Display.Say(name + ": " + strings.ReplaceAll(string(result.Status), "_", " "))
			}
			check.Cases[i] = result
			return nil
		})
	}
	_ = group.Wait() // cases return no errors
	check.Interrupted, check.Seconds = ctx.Err() != nil, time.Since(began).Round(10*time.Millisecond).Seconds()
	return check, ctx.Err()
}

// caseNames lists the shard's sub-folders. Cases are dealt out in name order.
func caseNames(dir, shard string) ([]string, error) {
	index, count := 1, 1
	if shard != "" {
		i, n, _ := strings.Cut(shard, "/")
		index, _ = strconv.Atoi(i)
		count, _ = strconv.Atoi(n)
		if index < 1 || index > count {
			return nil, fmt.Errorf("--shard %q is not i/n with i from 1 to n, such as 1/4", shard)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: give a folder with one sub-folder for each case", err)
	}
	var names []string
	total := 0
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && !info.IsDir() || strings.ContainsAny(entry.Name()[:1], "._") {
			continue
		}
		if total%count == index-1 {
			names = append(names, entry.Name())
		}
		total++
	}
	if total == 0 {
		return nil, fmt.Errorf("%s has no sub-folders: put each configuration in one of its own", dir)
	}
	return names, nil
}
