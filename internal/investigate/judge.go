package investigate

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// scriptSkip is the exit code by which a script says "untestable", as in git bisect run.
const scriptSkip = 125

// failureOf returns the failure that a run shows, of the sort that the options ask about.
func (s *session) failureOf(res *result) *failure.Failure {
	switch {
	case res.skipped != "" || res.Cut != "":
		return nil
	case s.Script != "" && (res.ExitCode == 0 || res.ExitCode == scriptSkip):
		return nil
	case s.Script != "":
		return &failure.Failure{Kind: failure.Script, Message: fmt.Sprintf("the script exited with %d", res.ExitCode)}
	case s.FailOn != "" && res.Complete:
		return diffFailure(s.offending(res.changes))
	case s.match != nil && res.Failure != nil && res.Failure.Kind == failure.Error:
		matching := slices.DeleteFunc(slices.Clone(res.Failure.Errors), func(d failure.Diagnostic) bool { return !s.match.MatchString(d.String()) })
		if len(matching) > 0 {
			return failure.FromErrors(matching)
		}
	}
	return res.Failure
}

// matches reports whether a failed run's output fits --match, however Terraform wrapped it.
func (s *session) matches(res *result) bool {
	return res.Failure != nil && res.Cut == "" &&
		(s.match.MatchString(res.Output) || s.match.MatchString(strings.Join(strings.Fields(res.Output), " ")))
}

// judge holds a run against the failure at the start release.
func (s *session) judge(ctx context.Context, res *result) (bisect.Verdict, string) {
	got := s.failureOf(res)
	switch {
	case got != nil && got.Kind == failure.Diff:
		return s.judgeDiff(got)
	case got != nil && s.same(ctx, res, got):
		return bisect.Bad, got.Message
	case res.Fence != nil && len(res.Fence.Errors) > 0 && s.match == nil && failure.Compare(s.Want, failure.FromErrors(res.Fence.Errors)) == failure.Same:
		return bisect.Bad, s.Want.Message // the start release showed that this one is not the fence's
	case res.Fence != nil && !res.Complete && s.FailedInApply && res.Cut == "":
		return s.judgeFenced(res)
	}
	return s.describe(res)
}

// describe judges a run that does not show the failure sought.
func (s *session) describe(res *result) (bisect.Verdict, string) {
	switch {
	case res.skipped != "":
		return bisect.Untestable, res.skipped
	case res.Cut != "":
		return bisect.Untestable, res.Cut
	case s.Script != "" && res.ExitCode == scriptSkip:
		return bisect.Untestable, "the script exited with 125"
	case s.Script != "":
		return bisect.Good, "the script exited with 0"
	case res.Complete && !res.applied:
		return bisect.Good, "the plan ran to its end"
	case res.Complete:
		return bisect.Good, "the " + s.command() + " ran to its end"
	case res.Failure == nil && res.Fence != nil && res.Fence.Refused && len(res.Started) == 0:
		return bisect.Untestable, "stopped behind the fence before any change began"
	case res.Failure == nil && res.Fence != nil && (res.Fence.Refused || len(res.Fence.Errors) > 0):
		return bisect.Good, "the plan ran to its end, and the " + s.command() + " ran into the fence"
	case res.Failure == nil:
		return bisect.Untestable, fmt.Sprintf("exited with %d and no summary, %d times", res.ExitCode, maxTries)
	case res.Failure.LostTrace():
		return bisect.Untestable, fmt.Sprintf("died without a trace, %d times", maxTries)
	case passingFault.MatchString(res.Failure.Message):
		return bisect.Untestable, res.Failure.Message
	}
	if d, blocked := res.Failure.Blocked(); blocked {
		return bisect.Untestable, d.String()
	}
	if frames := res.Failure.Frames; len(frames) > 0 {
		return bisect.Different, res.Failure.Message + " (in " + failure.FunctionName(frames[0]) + ")"
	}
	return bisect.Different, res.Failure.Message
}

// judgeFenced judges an apply that stopped short behind the fence, without the failure sought.
func (s *session) judgeFenced(res *result) (bisect.Verdict, string) {
	finished := len(s.Watched) > 0
	for _, address := range s.Watched {
		if !res.Started[address] {
			if res.Failure != nil && !res.Fence.Refused {
				return s.describe(res)
			}
			return bisect.Untestable, "stopped behind the fence before the change to " + address + " began"
		}
		finished = finished && res.Finished[address]
	}
	switch {
	case finished:
		return bisect.Good, "the change to " + listOrNone(s.Watched) + " finished"
	case res.Failure != nil && !s.fenceStoppedAll(res):
		verdict, reason := s.describe(res)
		if mayBeTheFence(res) {
			return bisect.Untestable, "failed after the fence refused a call, which may be the cause: " + reason
		}
		return verdict, reason
	case len(s.Watched) == 0:
		return bisect.Untestable, "ran into the fence, and the failure names no resource whose change could be followed"
	case len(res.Fence.Errors) > 0 || res.Fence.Stopped && res.Fence.Refused:
		return bisect.Good, "no failure before its first API call, which the fence refused"
	}
	return s.describe(res)
}

// mayBeTheFence reports whether a refusal could lie behind a failure that does not say so.
func mayBeTheFence(res *result) bool {
	return res.Fence != nil && res.Fence.RefusedChange && res.Failure != nil && !slices.ContainsFunc(res.Failure.Errors, failure.Diagnostic.BlamesProvider)
}

// fenceStoppedAll reports whether each watched change finished or ended at the fence.
func (s *session) fenceStoppedAll(res *result) bool {
	return res.Failure.Kind == failure.Error && len(s.Watched) > 0 && !slices.ContainsFunc(s.Watched, func(address string) bool {
		return !res.Finished[address] && !slices.ContainsFunc(res.Fence.Errors, func(d failure.Diagnostic) bool { return d.Address == address })
	})
}

func (s *session) same(ctx context.Context, res *result, got *failure.Failure) bool {
	switch {
	case s.match != nil:
		return s.matches(res)
	case got.Kind == failure.Script:
		return true
	}
	likeness := failure.Compare(s.Want, got)
	if likeness == failure.Renamed {
		// Two bugs in functions with one caller look like a rename, but both functions exist.
		return !s.hasFunction(ctx, res.target, s.Want.Frames[0]) && !s.hasFunction(ctx, s.start(), got.Frames[0])
	}
	return likeness == failure.Same
}

// hasFunction looks for a function's name in a build, where Go keeps it for stack
// traces. If it cannot look, it says yes, which keeps two crashes apart.
func (s *session) hasFunction(ctx context.Context, t target, function string) bool {
	tools, err := s.install(ctx, t)
	defer tools.release()
	path, ok := tools.providers[t.product]
	if !ok {
		path = tools.terraform
	}
	file, openErr := os.Open(path)
	if err != nil || openErr != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	name := []byte(function[strings.LastIndex(function, "/")+1:] + "\x00")
	for reader := bufio.NewReaderSize(file, 1<<20); ; {
		text, err := reader.ReadSlice(0)
		if bytes.HasSuffix(text, name) {
			return true
		}
		if err != nil && len(text) == 0 {
			return false
		}
	}
}
