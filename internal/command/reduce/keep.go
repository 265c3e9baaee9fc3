package reduce

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// keep saves the example in out for the reports of its failure. Those may be posted
// unread, so they get the text of no file that the user is asked to look at first.
func (o oracle) keep(r *Result, out string, env session.Env) error {
	root, err := filepath.Abs(filepath.Join(out, r.Root))
	if err != nil {
		return err
	}
	example, err := publish.Example(o.Journal, os.DirFS(out), func(name string) bool { return slices.Contains(r.Plain, name) })
	if err != nil {
		return err
	}
	example.Variables = r.Withheld
	example.NeedsSecrets = len(r.PutBack) > 0
	steps := reproduction{
		command: o.Prober.Command, asked: o.Spec.Request, core: o.subject.IsCLI(),
		root: filepath.ToSlash(r.Root), workspace: o.Lab.Config.Workspace, tofu: o.Lab.CLI.Tofu,
	}
	steps.describe(example, func(args ...string) string { return publish.CommandLine(o.Journal, args) }, env.RunArgs)
	return saved.KeepReduction(env.Cache, saved.Reduction{
		Folders: []string{o.Lab.Origin(), root},
		Subject: o.subject.ID, Release: o.start.Builds.Of(o.subject.Product).String(),
		Command: o.Spec.Command.Name(), Script: o.Journal.Mask(o.Spec.Action.Script),
		Failure: publish.Failure(o.Journal, o.sought.Failure),
		Changes: publish.Changes(o.Journal, symptom.ChangesOf([]symptom.Symptom{o.sought.Symptom})),
		Example: example,
	})
}

// A reproduction is how an example was run.
type reproduction struct {
	command         trial.Command
	asked           spec.Request
	root, workspace string
	core, tofu      bool
}

// describe gives an example its commands. They have none of the user's paths, variables or sources.
func (p reproduction) describe(e *report.Example, quote func(...string) string, runArgs func(session.Options) []string) {
	cli := "terraform"
	if p.tofu {
		cli = "tofu"
	}
	if p.root != "." && p.root != "" {
		e.Commands = append(e.Commands, quote("cd", p.root))
	}
	if p.workspace != "" && p.workspace != "default" {
		e.Commands = append(e.Commands, "export TF_WORKSPACE="+quote(p.workspace))
	}
	e.Commands = append(e.Commands, quote(cli, "init"))
	if p.command.Kind == trial.Script {
		e.Commands = append(e.Commands, quote("sh", "-c", p.command.Shell))
	} else {
		e.Commands = append(e.Commands, quote(append([]string{cli}, p.line()...)...))
	}
	if p.command.Replan {
		e.Commands = append(e.Commands, quote(cli, tfcmd.Plan))
	}
	e.Search = quote(runArgs(session.Options{Path: ".", Request: p.request()})...)
}

// line is the Terraform command, which is a plan if the failure comes before the apply.
func (p reproduction) line() []string {
	name := p.command.Name()
	if p.command.Kind == trial.PlanOnly {
		name = tfcmd.Plan
	}
	options := p.command.Options
	options.Destroy = options.Destroy && name != tfcmd.Destroy
	return append([]string{name}, options.Args()...)
}

// request is the question that the example answers. It starts from the release that the example pins.
func (p reproduction) request() spec.Request {
	r := spec.Request{
		Subject: spec.Subject{Provider: p.asked.Subject.Provider, CLI: p.core},
		Rule:    p.asked.Rule, Repeat: p.asked.Repeat, Timeout: p.asked.Timeout,
		Action: spec.Action{Script: p.command.Shell, AllowReads: p.asked.Action.AllowReads},
	}
	if _, pasted := r.Rule.(symptom.Like); pasted { // its file is not in the example, which fails in no other way
		r.Rule = nil
	}
	if line := p.line(); p.command.Kind != trial.Script && !slices.Equal(line, []string{tfcmd.Plan}) {
		r.Action.Line = line
	}
	return r
}
