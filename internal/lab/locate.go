package lab

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// locate makes a result speak of the user's configuration: of their directory and files
// rather than the sandbox's, and of addresses with their module path.
func (p Project) locate(res *trial.Result, s stage) {
	home := strings.NewReplacer(s.job.Sandbox.Dir, p.Origin()).Replace
	locateErrors := func(diagnostics []failure.Diagnostic) (located []failure.Diagnostic) {
		for _, d := range diagnostics {
			d.Summary = home(d.Summary)
			d.Detail = home(d.Detail)
			d.Location = p.usersLocation(d.Location, s.job.Sandbox)
			d.Location.Code = showableCode(d)
			addresses := []string{d.Address}
			if d.Address != "" && !d.FromProvider {
				addresses = s.Config.Qualify(d.Address, d.File)
			}
			for _, d.Address = range addresses {
				located = append(located, d)
			}
		}
		return located
	}
	if res.Fence != nil {
		res.Fence.Errors = locateErrors(res.Fence.Errors)
	}
	switch f := res.Failure; {
	case f == nil:
	case f.Kind == failure.Error:
		res.Failure = failure.FromErrors(locateErrors(f.Errors))
	default:
		f.Message = home(f.Message)
		f.Trace = home(f.Trace)
		f.Errors = locateErrors(f.Errors)
		for i, at := range f.Locations {
			f.Locations[i] = p.usersLocation(at, s.job.Sandbox)
		}
		if f.Kind == failure.Crash && res.Phase == trial.Planning {
			blameRemoved(f, res.Output, s.Config)
		}
	}
}

// reword passes what a run has said of its failure through change.
func reword(res *trial.Result, change func(string) string) {
	rewordErrors := func(diagnostics []failure.Diagnostic) {
		for i, d := range diagnostics {
			diagnostics[i].Summary = change(d.Summary)
			diagnostics[i].Detail = change(d.Detail)
		}
	}
	res.Output = change(res.Output)
	if res.Fence != nil {
		rewordErrors(res.Fence.Errors)
	}
	if f := res.Failure; f != nil {
		f.Message = change(f.Message)
		rewordErrors(f.Errors)
	}
}

// addUse says in a result what its run asked of the recorded calls. session may be nil.
func addUse(res *trial.Result, session *replay.Session) {
	if session == nil {
		return
	}
	res.Replay = new(session.Use())
	reword(res, session.AsRecorded)
	if f := res.Fence; f != nil {
		for _, miss := range res.Replay.Misses {
			f.Requests = append(f.Requests, miss.Request)
		}
		if res.Phase != trial.Applying && len(f.Errors) == 0 && !f.Stopped {
			res.Fence = nil // it ran as it would have without the fence
		}
	}
}
