package investigate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
)

// Run reproduces a configuration's failure and finds the releases that have it.
// If it stops early, it returns the error together with what is known, if anything is.
func Run(ctx context.Context, options Options, env Env) (*report.Report, error) {
	s, err := newSession(options, env)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return nil, s.masked(err)
	}
	if err := s.beginRun(); err != nil {
		return nil, s.masked(err)
	}
	r, err := s.investigate(ctx)
	if r == nil {
		return nil, s.masked(err)
	}
	return r, s.masked(errors.Join(err, s.saveReport(r)))
}

const reportFile = "report.json"

func (s *session) saveReport(r *report.Report) error {
	r.Run = s.saved.ID
	var saved bytes.Buffer
	if err := r.Write(&saved, "json", report.Style{}); err != nil {
		return err
	}
	return s.saved.Write(reportFile, saved.Bytes())
}

// Saved returns the report of a saved run, or of the last one if id is empty.
func Saved(c *cache.Cache, id string) (*report.Report, error) {
	run, err := c.Run(id)
	if err != nil {
		return nil, err
	}
	data, err := run.Read(reportFile)
	if err != nil {
		// Showing an earlier run in its place could get the wrong report posted.
		return nil, fmt.Errorf("run %s has no report, as it failed early or is still going: `tfbisect cache` lists the runs", run.ID)
	}
	var r report.Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("the report of run %s is damaged (%w): run it again", run.ID, err)
	}
	if major, _, _ := strings.Cut(r.FormatVersion, "."); !strings.HasPrefix(report.FormatVersion, major+".") {
		return nil, fmt.Errorf("run %s was saved in format %s, which this tfbisect cannot read: upgrade it", run.ID, r.FormatVersion)
	}
	return &r, nil
}

func (s *session) investigate(ctx context.Context) (*report.Report, error) {
	if s.Start == nil {
		missed, err := s.reproduce(ctx)
		if err != nil {
			return s.cutShort(ctx, nil, err)
		}
		if missed != nil {
			return s.missReport(missed), nil
		}
	}
	if s.subject() == release.Terraform && s.cli.Tofu {
		r := s.newReport(report.Unsearchable)
		return r, errors.New("OpenTofu itself crashed, and its releases cannot be searched yet: report the crash at https://github.com/opentofu/opentofu/issues")
	}
	return s.searchAndReport(ctx)
}

func (s *session) searchAndReport(ctx context.Context) (*report.Report, error) {
	h, err := s.historyAround(ctx, s.start())
	if err != nil {
		return s.cutShort(ctx, nil, err)
	}
	if err := s.search(ctx, h); err != nil {
		return s.cutShort(ctx, h, err)
	}
	r := s.searchReport(h, report.Found)
	if s.Repo != "" && r.Outcome == report.Found {
		if err = s.findCommits(ctx, h, r); err != nil {
			r.Outcome = cutOutcome(ctx)
		}
		s.finish(r)
	}
	return r, err
}

func cutOutcome(ctx context.Context) report.Outcome {
	if ctx.Err() != nil {
		return report.Interrupted
	}
	return report.Stopped
}

// cutShort reports what is known after an error.
func (s *session) cutShort(ctx context.Context, h *history, err error) (*report.Report, error) {
	switch {
	case h != nil:
		return s.searchReport(h, cutOutcome(ctx)), err
	case s.Want != nil || ctx.Err() != nil:
		return s.newReport(cutOutcome(ctx)), err
	}
	return nil, err
}
