// Package session is what every command that runs Terraform stands on: it finds the input's source,
// opens a lab for it, gives the engine its setting, and keeps the saved run.
package session

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/progress"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// Env is what the program lends to a command.
type Env struct {
	Cache   *cache.Cache
	Display *progress.Display
	// Confirm asks the user a question. It is nil if nobody can answer.
	Confirm func() bool
	// Args is the command line, and Version this program's.
	Args    []string
	Version string
	// RunArgs returns the `tfbisect run` that would have these options.
	RunArgs func(Options) []string

	// Turns and Lists are set by a command that has several configurations open at once.
	Turns *trial.Turns
	Lists *release.Lists
}

// NewJournal returns a journal that knows the secrets of the environment and the command line.
func (env Env) NewJournal(prefix string) *journal.Journal {
	j := journal.New(env.Display, prefix)
	j.AddEnv(os.Environ(), workspace.LooksSecret)
	for _, arg := range env.Args {
		j.AddEnv([]string{"ARG=" + arg}, workspace.LooksSecret) // for passwords in URLs
	}
	return j
}

// Options say which input to open, for which question, and with what.
type Options struct {
	Path    string
	Request spec.Request
	Builds  Builds

	Resume, Verbose bool
	// MayBeginAnew lets Resume begin a new run where the last one cannot be taken up.
	MayBeginAnew bool
	// NoCaseFile is set if the directory's case file was not to be read.
	NoCaseFile bool
	// Notes say where options came from that the user did not type.
	Notes []string
}

// Builds says where providers and the CLI come from.
type Builds struct {
	Mirror, ReleasesURL, ReleasesKey string
	// Terraform is the CLI that the user named.
	Terraform string
	// Trusted names the providers outside hashicorp/ that an input which is not the user's own may use.
	Trusted []string
}

// A Pending session has found its source and checked its request, and has run nothing.
type Pending struct {
	Source source.Source
	Spec   spec.Spec

	options Options
}

// Prepare refuses options that do not go together or with their input.
func Prepare(o Options) (Pending, error) {
	src, err := source.Find(o.Path, o.Request.Variables())
	if err != nil {
		return Pending{}, err
	}
	sp, err := spec.New(o.Request, src.Origin())
	return Pending{Source: src, Spec: sp, options: o}, err
}

// A Session is one input that is ready for trials. Its methods return changed copies, which share the lab's files.
type Session struct {
	investigate.Setting
	Lab *lab.Lab

	env     Env
	options Options
}

// Open reads the configuration and its state, and settles which builds it uses. Close the result.
func (p Pending) Open(ctx context.Context, env Env, j *journal.Journal) (Session, error) {
	began := time.Now()
	j.NoteAll(slices.Concat(p.options.Notes, p.Spec.Notes))
	l, err := lab.Open(ctx, p.Source, p.labOptions(env, j))
	if err != nil {
		return Session{}, err
	}
	s := Session{Lab: l, env: env, options: p.options}
	sp, err := p.Spec.WithImplied(l.Input.Implied.Options)
	if err == nil {
		s.Subjects, err = subjectsOf(ctx, l, sp.Subject.Module)
	}
	if err != nil {
		l.Close()
		return Session{}, err
	}
	if len(s.Subjects.Providers) > 1 {
		j.NameProviders(s.Subjects.CLI.Name)
	}
	s.Journal = j
	s.Resources = l.Snapshot.ResourceCount
	s.Stored = l.Snapshot.Resources()
	s.Outage = l.Catalog.Outage
	if l.Input.Seal == nil {
		s.LockedBefore = p.lockedBefore
	}
	s.Prober = probe.Prober{Lab: l, Timeout: sp.Timeout, RunsPrograms: l.Snapshot.RunsPrograms && l.Input.Seal == nil}
	s.Info = investigate.RunInfo{
		CLI: l.CLI.String(), Platform: l.CLI.Platform, Tool: env.Version, Args: env.Args, Began: began,
		RunArgs: s.RunArgs,
	}
	s.Setting = s.Setting.Asking(sp)
	return s, nil
}

// Close stops the downloads, and removes the sandboxes.
func (s Session) Close() { s.Lab.Close() }

// Asking returns the session for another question about the same input.
func (s Session) Asking(other spec.Request) (Session, error) {
	sp, err := s.Spec.Asking(other)
	if err != nil {
		return s, err
	}
	s.Setting = s.Setting.Asking(sp)
	return s, nil
}

// In returns the session with a lab that was made from its own.
func (s Session) In(other *lab.Lab) Session {
	s.Lab = other
	s.Prober.Lab = other
	return s
}

// Cache is the program's.
func (s Session) Cache() *cache.Cache { return s.env.Cache }

// Options returns those that the session was opened with.
func (s Session) Options() Options { return s.options }

// RunArgs returns the `tfbisect run` that asks a question about the same input.
func (s Session) RunArgs(r spec.Request) []string {
	o := s.options
	o.Request = r
	return s.env.RunArgs(o)
}

func (p Pending) labOptions(env Env, j *journal.Journal) lab.Options {
	sp := p.Spec
	builds := p.options.Builds
	return lab.Options{
		Workspace: p.workspaceOptions(env.Cache), BackendConfig: sp.Values.BackendConfig,
		Trusted: append([]string{sp.Subject.Provider}, builds.Trusted...),
		Sources: release.Options{
			Mirror: builds.Mirror, ReleasesURL: builds.ReleasesURL, ReleasesKeyFile: builds.ReleasesKey,
			Progress: env.Display.Download, Lists: env.Lists,
		},
		Terraform: builds.Terraform, AnyCLI: sp.Subject.CLI && sp.Start.Given(),
		Command: sp.Command, AllowReads: sp.Action.AllowReads,
		Jobs: sp.Jobs, Turns: env.Turns, Timeout: fetchTimeout(sp), Verbose: p.options.Verbose,
		Cache: env.Cache, Journal: j, Confirm: env.Confirm,
	}
}

func (p Pending) workspaceOptions(c *cache.Cache) workspace.Options {
	sp := p.Spec
	o := workspace.Options{
		Vars: sp.Variables(), StateFile: sp.StateFile(), Workspace: sp.Values.Workspace,
		Stateless: sp.Stateless(), Tests: sp.Tests(),
	}
	if p.options.Resume && saved.CopiedAsFormat1(c, p.options.Path) {
		return o
	}
	o.SkipUnused = true
	if sp.Action.Script != "" {
		o.Scripts = []string{sp.Action.Script}
	}
	return o
}

// fetchTimeout limits the fetching of modules and state, which is not what a rule about hangs asks about.
func fetchTimeout(sp spec.Spec) time.Duration {
	if sp.Command.Timed {
		return probe.FirstTimeout
	}
	return cmp.Or(sp.Timeout, probe.FirstTimeout)
}

// lockedBefore asks git what the lock file held before a release.
func (p Pending) lockedBefore(ctx context.Context, of tfaddr.Provider, now *version.Version) (tflang.LockEntry, bool) {
	return versions.LockedBefore(ctx, p.options.Path, of, now)
}
