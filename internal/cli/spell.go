package cli

import (
	"strconv"

	"github.com/tfbisect/tfbisect/internal/command/check"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

// runArgs returns a `tfbisect run` with some options, for a search that the user did not type.
// It leaves out real writes, and what cannot change a verdict.
func runArgs(o session.Options) []string {
	return append([]string{"tfbisect", "run", o.Path}, spell(o)...)
}

// checkArgs returns a `tfbisect check` of the cases that some options name.
func checkArgs(o check.Options) []string {
	shared := o.Shared
	if o.Apply {
		shared.Request.Action.Name = tfcmd.Apply
	}
	line := argList(append([]string{"tfbisect", "check", shared.Path}, spell(shared)...))
	line.add("--case", o.Only...)
	line.add("--candidate", o.Candidate.Text)
	line.add("--baseline", spec.AsWritten(o.Baseline))
	return line
}

// spell is the reverse of questionFlags.parse.
func spell(o session.Options) []string {
	r := o.Request
	match, _ := r.Rule.(symptom.Match)
	like, _ := r.Rule.(symptom.Like)
	var line argList
	line.add("--provider", r.Subject.Provider)
	line.add("--module", r.Subject.Module)
	line.set("--core", r.Subject.CLI)
	line.add("--bad", r.Start.String())
	line.add("--good", spec.AsWritten(r.Bounds.Good))
	line.add("--versions", r.Bounds.Versions.String())
	line.set("--prerelease", r.Bounds.Prerelease)
	if _, fromInput := r.Rule.(*symptom.PastedPlan); !fromInput {
		line.add("--fail-on", symptom.NameOf(r.Rule))
	}
	line.add("--match", match.Text)
	line.add("--like", like.File)
	line.add("--script", r.Action.Script)
	line.add("--state", r.Values.State)
	line.add("--workspace", r.Values.Workspace)
	line.add("--backend-config", r.Values.BackendConfig...)
	line.add("--target", r.Action.Targets...)
	for _, v := range r.Values.Vars {
		line.add("--var", v.Assignment)
		line.add("--var-file", v.File)
	}
	line.set("--no-case-file", o.NoCaseFile)
	line.add("--mirror", o.Builds.Mirror)
	line.add("--releases-url", o.Builds.ReleasesURL)
	line.add("--releases-key", o.Builds.ReleasesKey)
	line.add("--terraform", o.Builds.Terraform)
	if r.Timed() && r.Timeout > 0 {
		line.add("--timeout", r.Timeout.String())
	}
	if r.Repeat > 0 {
		line.add("--repeat", strconv.Itoa(r.Repeat))
	}
	line.set("--apply", r.Action.Name == tfcmd.Apply)
	line.set("--destroy", r.Action.Name == tfcmd.Destroy)
	line.add("--allow-reads", r.Action.AllowReads...)
	line.set("--refresh=false", r.Action.NoRefresh)
	line.add("--trust-provider", o.Builds.Trusted...)
	line.set("--", len(r.Action.Line) > 0)
	return append(line, r.Action.Line...)
}

type argList []string

// add appends a flag for each of the values that is not empty.
func (line *argList) add(flag string, values ...string) {
	for _, value := range values {
		if value != "" {
			*line = append(*line, flag, value)
		}
	}
}

func (line *argList) set(flag string, on bool) {
	if on {
		*line = append(*line, flag)
	}
}
