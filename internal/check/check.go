// Package check runs a directory of configurations on a candidate build and on a baseline.
package check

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
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
)

// Flags are those of `tfbisect check`.
type Flags struct {
	// Case holds what all cases share. Its Dir is the one that holds them.
	Case                       spec.Flags
	Candidate, Baseline, Shard string
}

// Run runs every case of the shard. An error means that it could not begin, or was interrupted.
func Run(ctx context.Context, f Flags, env investigate.Env) (*report.Check, error) {
	began := time.Now()
	shared, err := spec.New(f.Case)
	if err != nil {
		return nil, err
	}
	pair, err := parsePair(f.Candidate, f.Baseline)
	if err != nil {
		return nil, err
	}
	names, err := caseNames(f.Case.Dir, f.Shard)
	if err != nil {
		return nil, err
	}
	check := &report.Check{
		FormatVersion: report.FormatVersion, Candidate: env.NewJournal("").Mask(f.Candidate), Shard: f.Shard,
		Cases: make([]report.Case, len(names)),
	}

	f.Case.Jobs = max(1, shared.Jobs/max(1, len(names)))
	var group errgroup.Group
	group.SetLimit(shared.Jobs)
	for i, name := range names {
		group.Go(func() error {
			check.Cases[i] = report.Case{Name: name, Status: report.Untestable, Reason: "interrupted"}
			if ctx.Err() == nil {
				check.Cases[i] = runCase(ctx, name, f.Case, pair, env)
				env.Display.Say(name + ": " + check.Cases[i].Status.Label())
			}
			return nil
		})
	}
	_ = group.Wait() // cases return no errors
	check.Interrupted, check.Seconds = ctx.Err() != nil, investigate.Seconds(time.Since(began))
	return check, ctx.Err()
}

// caseNames lists the shard's sub-folders and recordings. Cases are dealt out in name order.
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
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		isRecording := strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".zip"), recording.Extension)
		isCase := err != nil || info.IsDir() || isRecording
		if !isCase || strings.ContainsAny(entry.Name()[:1], "._") {
			continue
		}
		if total%count == index-1 {
			names = append(names, entry.Name())
		}
		total++
	}
	if total == 0 {
		return nil, fmt.Errorf("%s has no sub-folders or recordings: "+
			"put each configuration in a sub-folder of its own", dir)
	}
	return names, nil
}
