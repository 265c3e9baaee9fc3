// Package reduce answers `tfbisect reduce`. It settles which symptom an example must keep,
// and tells package minimize whether each smaller configuration still has it.
package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/command/reduce/minimize"
	"github.com/tfbisect/tfbisect/internal/command/reduce/shareable"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A Result is an example, or the report of why there is none.
type Result struct {
	*minimize.Example
	Miss *report.Report
	// Release names the build on which the example fails, and Message says how.
	Release, Message string
	// Verified is set if a last run, of the files as written, failed in the same way.
	Verified bool

	// MadeUp is set for a recording. Edges then names the other releases that have the same verdict with its
	// made-up values as with the real ones.
	MadeUp *MadeUp
	Edges  []string
}

// MadeUp counts a recording's values, and the replays that it took to tell which are needed.
type MadeUp struct{ Replaced, Kept, Replays int }

// Options say what to reduce, and where to write the example.
type Options struct {
	session.Options
	Out string
	// Budget, unless it is zero, is how long to go on removing.
	Budget time.Duration
}

// Write puts into Out a smaller configuration that fails like the user's.
// If ctx or the budget ends first, that is the best found so far. A recording is not written once ctx has ended.
func Write(ctx context.Context, options Options, env session.Env) (*Result, error) {
	pending, err := session.Prepare(options.Options)
	if err != nil {
		return nil, err
	}
	sp := pending.Spec
	out := options.Out
	// What came sealed goes out as a recording, which its reader can run sealed in turn.
	asRecording := sp.Origin.Sealed != ""
	if sp.Command.Writes() {
		return nil, errors.New("reduce refuses --allow-writes, as it would really apply configurations that nobody " +
			"has seen: use --apply, which runs behind the fence")
	}
	if sp.Command.Name() == tfcmd.Test {
		return nil, errors.New("reduce cannot shrink test files: give it the failing run block's variables " +
			"with --var, and --apply if that applies")
	}
	checkOut := minimize.CheckOut
	if asRecording {
		checkOut = checkRecordingOut
	}
	if err := checkOut(out); err != nil {
		return nil, err
	}
	j := env.NewJournal("")
	s, err := pending.Open(ctx, env, j)
	if err != nil {
		return nil, j.MaskError(err)
	}
	defer s.Close()
	s.Setting = s.WithStandIns(ctx)
	o, miss, err := newOracle(ctx, s)
	if err != nil {
		return nil, j.MaskError(err)
	}
	if miss != nil {
		return &Result{Miss: miss}, nil
	}
	limited, cancel := within(ctx, options.Budget)
	defer cancel()
	o.bounds = o.goodBound(limited)
	if asRecording {
		r, err := o.writeRecording(ctx, limited, out, env)
		return r, j.MaskError(err)
	}
	r, err := o.write(ctx, limited, out)
	if err != nil {
		return r, j.MaskError(err)
	}
	if err := o.keep(r, out, env); err != nil {
		j.Say("Could not save the example for reports: %v", err)
	}
	return r, nil
}

// write reduces the configuration until limited ends, and verifies the result until ctx does.
func (o oracle) write(ctx, limited context.Context, out string) (*Result, error) {
	in, err := o.input()
	if err != nil {
		return nil, err
	}
	var unknown []string
	if !in.KeepSecrets {
		marked, err := o.Lab.SensitiveValues(ctx, trial.Trial{Builds: o.start.Builds, Timeout: probe.FirstTimeout})
		if err != nil { // the failure itself may keep a schema from being read
			unknown = []string{"every argument and attribute: the providers did not say which are sensitive"}
		}
		o.Journal.Add(marked...)
	}
	example, err := minimize.Reduce(limited, in)
	if err != nil {
		return nil, err
	}
	if unknown != nil {
		example.Review = append(example.Review, unknown...)
		example.Plain = nil
	}
	if err := example.Write(out); err != nil {
		return nil, err
	}
	r := &Result{
		Example: example, Message: o.Journal.Mask(o.sought.Message),
		Release: o.subject.Name + " " + o.start.Builds.Of(o.subject.Product).String(),
	}
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	runnable := cmp.Or(example.Whole, filepath.Join(out, example.Root))
	r.Verified, err = o.failsAlike(ctx, runnable, example.VarFiles, false)
	switch {
	case err != nil || r.Verified:
	case o.Lab.Input.Seal != nil: // out is only a draft, which the user never sees
		err = shareable.ErrUnsteady
	default:
		err = fmt.Errorf("the configuration written to %s did not fail in its last run: "+
			"if the failure is intermittent, try again with --repeat", out)
	}
	return r, err
}

// within ends with the budget, if there is one.
func within(ctx context.Context, budget time.Duration) (context.Context, context.CancelFunc) {
	if budget <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, budget)
}

func (o oracle) input() (minimize.Input, error) {
	sandbox, err := o.Lab.Snapshot.Sandbox()
	if err != nil {
		return minimize.Input{}, err
	}
	in := minimize.Input{
		Root: sandbox.Root, Dir: sandbox.Dir, State: sandbox.State, VarFiles: sandbox.VarFiles,
		Workspace: o.Lab.Config.Workspace, Addresses: o.sought.Addresses, Keep: wordsOf(o.Spec.Command.Shell),
		Subject: o.subject.Product.Provider, Pins: map[tfaddr.Provider]string{}, Tofu: o.Lab.CLI.Tofu,
		Masker: o.Journal.Masker, Env: o.Lab.Environment(), Applies: o.Prober.Command.Applies(),
		KeepSecrets: o.Lab.Input.Seal != nil, // all the values of a recording are made up afterwards
		Jobs:        o.Spec.Jobs, Progress: func(line string) { o.Journal.Say("%s", line) },
		Try: func(ctx context.Context, dir string, varFiles []string) (bool, error) {
			return o.failsAlike(ctx, dir, varFiles, o.evidence.Tuned)
		},
	}
	for _, build := range o.start.Builds {
		switch {
		case build.Product == trial.CLI && o.subject.IsCLI():
			in.CoreVersion = build.String()
		case build.Product == trial.CLI:
		case build.Version != nil:
			in.Pins[build.Product.Provider] = build.String()
		case build.Pinned != nil:
			in.Pins[build.Product.Provider] = build.Pinned.String()
		}
	}
	in.Scratch, err = o.Lab.Scratch("reduce")
	return in, err
}

// wordsOf returns whatever in a script's command line may name a file that it needs.
func wordsOf(script string) []string {
	quoted, _ := shellquote.Split(script) // the plain words still count if the quotes do not match
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()'\"=", r) }
	return append(quoted, strings.FieldsFunc(script, separates)...)
}
