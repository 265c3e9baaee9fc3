package lab

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// Options say what a lab may use, and what it will be asked to do.
type Options struct {
	// Workspace holds the user's variables, state and workspace, and what the command needs copied.
	Workspace     workspace.Options
	BackendConfig []string
	// Trusted names the providers outside hashicorp/ that an input which is not the user's own may use.
	Trusted []string
	Sources release.Options // the lab sets CLI, ConfigDir and Platform
	// Terraform is the CLI that the user named. With AnyCLI, one need not meet required_version.
	Terraform string
	AnyCLI    bool
	// Command is the most that any trial will do, so that what stands in its way shows at once.
	Command trial.Command
	// AllowReads names the providers whose GET and HEAD requests may pass the fence.
	AllowReads []string

	Jobs int
	// Turns is shared by the labs that run side by side. It may be nil for one that is alone.
	Turns   *trial.Turns
	Timeout time.Duration // for fetching modules and state
	Verbose bool

	Cache   *cache.Cache
	Journal *journal.Journal
	// Confirm asks the user a question. It is nil if nobody can answer.
	Confirm func() bool
}

// Open reads a source's configuration and its state. Close the result. When ctx ends, scripts are interrupted.
func Open(ctx context.Context, src source.Source, o Options) (*Lab, error) {
	work, err := o.Cache.NewWork()
	if err != nil {
		return nil, err
	}
	l := &Lab{common: &common{
		options: o, work: work, lifetime: ctx,
		slots: semaphore.NewWeighted(int64(o.Jobs)), turns: cmp.Or(o.Turns, trial.NewTurns()),
		writer: &writer{cache: o.Cache, journal: o.Journal, confirm: o.Confirm},
	}}
	if err := l.open(ctx, src); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Lab) open(ctx context.Context, src source.Source) (err error) {
	o := l.options
	o.Journal.AddEnv(o.BackendConfig, workspace.LooksSecret)
	l.Input, err = src.Open(ctx, source.Options{
		Workspace: o.Workspace, BackendConfig: o.BackendConfig, Terraform: o.Terraform,
		Command: o.Command, Timeout: o.Timeout, Work: l.work, Journal: o.Journal,
	})
	if err != nil {
		return err
	}
	var checks errgroup.Group
	if o.Command.Fenced() || l.Input.Seal != nil {
		checks.Go(func() error { return fence.Check(ctx, l.work.Tmp) })
	}
	err = l.load(ctx)
	if err := cmp.Or(checks.Wait(), err); err != nil {
		return err
	}

	snapshot, err := l.Config.Snapshot(ctx, filepath.Join(l.work.Dir, "config"), l.tools())
	if err != nil {
		return err
	}
	snapshot.Digest = cmp.Or(l.Input.Digest, snapshot.Digest)
	o.Journal.Add(snapshot.Secrets()...)
	*l = *l.on(snapshot)
	if err := l.admit(); err != nil {
		return err
	}
	o.Journal.NoteAll(slices.Concat(l.Config.Notes, snapshot.Notes))
	l.learnScriptSecrets(ctx)
	return checkWritable(o.Command, snapshot.Resources())
}

// admit checks the CLI and the providers before any of those is looked up.
func (l *Lab) admit() (err error) {
	l.vouched, err = vouchedFor(l.options.AllowReads, l.Snapshot.Providers)
	if err != nil {
		return err
	}
	if l.Input.CheckCLI != nil {
		notes, err := l.Input.CheckCLI(l.CLI)
		if err != nil {
			return err
		}
		l.options.Journal.NoteAll(notes)
	}
	if l.Input.Seal == nil {
		return nil
	}
	l.direct.ruledOut.Store(true) // one command logs in once, where a recorded one did so twice
	return askAboutUntrusted(l.options, l.Snapshot.Providers)
}
