package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/journal"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/progress"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/saved"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/terragrunt"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/words"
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
	// Units is set by a command that opens a single configuration, and can take a Terragrunt unit for it.
	Units bool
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

// Open reads the configuration and its state, and settles which builds it uses. Close the lab.
func Open(ctx context.Context, sp spec.Spec, env Env, j *journal.Journal) (Setting, *lab.Lab, error) {
	began, f := time.Now(), sp.Flags
	unit := env.Units && sp.Recording == nil && terragrunt.Manages(f.Dir)
	if unit && f.Module != "" {
		return Setting{}, nil, errors.New("--module does not work through Terragrunt: " +
			"run tfbisect on the source module itself, with --var-file and --state")
	}
	l, err := lab.Open(ctx, lab.Options{
		Input: inputOf(sp, env.Cache), Terragrunt: unit,
		Replay: sp.Recording != nil, Trusted: append([]string{f.Provider}, f.TrustProviders...),
		Sources: release.Options{
			Mirror: f.Mirror, ReleasesURL: f.ReleasesURL, ReleasesKeyFile: f.ReleasesKey,
			Progress: env.Display.Download, Lists: env.Lists,
		},
		BackendConfig: f.BackendConfig, Terraform: f.Terraform, AnyCLI: f.Core && sp.StartGiven(), Command: sp.Command,
		Jobs: sp.Jobs, Timeout: fetchTimeout(sp), Verbose: f.Verbose,
		Cache: env.Cache, Journal: j, Confirm: env.Confirm, AllowReads: f.AllowReads,
	})
	if err != nil {
		return Setting{}, nil, err
	}
	l.Turns = cmp.Or(env.Turns, trial.NewTurns())
	sp, err = sp.WithImplied(l.Implied())
	if err != nil {
		l.Close()
		return Setting{}, nil, err
	}
	subjects, err := subjectsOf(ctx, l.Project)
	if err == nil && f.Module != "" {
		subjects.Modules, err = namedModule(ctx, l, f.Module)
	}
	if err != nil {
		l.Close()
		return Setting{}, nil, err
	}
	if len(subjects.Providers) > 1 {
		j.NameProviders(subjects.CLI.Name)
	}
	return Setting{
		Spec: sp, Subjects: subjects, Journal: j, Resources: l.Snapshot.ResourceCount, Outage: l.Catalog.Outage,
		Prober: probe.Prober{Lab: l, Rule: sp.Rule, Command: sp.Command, Timeout: f.Timeout},
		About:  About{CLI: l.CLI.String(), Platform: l.CLI.Platform, Tool: env.Version, Args: env.Args, Began: began},
	}, l, nil
}

// fetchTimeout limits the fetching of modules and state, which is not what --fail-on timeout asks about.
func fetchTimeout(sp spec.Spec) time.Duration {
	if sp.Command.Timed {
		return probe.FirstTimeout
	}
	return cmp.Or(sp.Flags.Timeout, probe.FirstTimeout)
}

func inputOf(sp spec.Spec, c *cache.Cache) workspace.Options {
	f := sp.Flags
	input := workspace.Options{Dir: f.Dir, Vars: sp.Variables(), StateFile: sp.StateFile(), Workspace: f.Workspace}
	input.Stateless, input.Tests = sp.Stateless(), sp.Tests()
	if f.Resume && saved.CopiedAsFormat1(c, f.Dir) {
		return input
	}
	input.SkipUnused = true
	if f.Script != "" {
		input.Scripts = []string{f.Script}
	}
	return input
}

func subjectsOf(ctx context.Context, p lab.Project) (subject.Set, error) {
	set := subject.Set{CLI: subject.CLI(p.CLI.Version, p.CLI.Tofu, p.Catalog), Config: p.Snapshot}
	if p.Unit != nil {
		set.Config = unitConfig{p.Snapshot, p.Unit}
	}
	for _, used := range p.Snapshot.Providers {
		override := ""
		if dir, overridden := p.CLIConfig.DevOverrides[used.Addr]; overridden {
			override = ExecutableIn(dir, used.Addr)
		}
		provider, err := subject.Provider(ctx, used, override, p.Catalog)
		if err != nil {
			return set, err
		}
		set.Providers = append(set.Providers, provider)
	}
	return set, nil
}

// A unitConfig names the files that the user of a Terragrunt unit edits, rather than their copies.
type unitConfig struct {
	*workspace.Snapshot
	unit *terragrunt.Unit
}

func (c unitConfig) Requirements(p tfaddr.Provider) []workspace.Requirement {
	return c.unit.Editable(c.Snapshot.Requirements(p))
}

// ModulesOf returns the modules whose version may vary.
func ModulesOf(ctx context.Context, l *lab.Lab) (subjects []subject.Subject, err error) {
	modules, err := l.Modules(ctx)
	for _, m := range modules {
		releases := &module.Releases{Call: m.Call, Dir: l.Config.Dir, CLI: l.CLIConfig, Tofu: l.CLI.Tofu}
		subjects = append(subjects, subject.Module(m.Call, m.InUse, releases))
	}
	return subjects, err
}

// namedModule resolves --module, to a list of one.
func namedModule(ctx context.Context, l *lab.Lab, name string) ([]subject.Subject, error) {
	modules, err := ModulesOf(ctx, l)
	if err != nil {
		return nil, err
	}
	var names []string
	for i, m := range modules {
		if m.ID == name || m.ID == "module."+name {
			return modules[i : i+1], nil
		}
		names = append(names, m.ID)
	}
	return nil, fmt.Errorf("--module %q is not a call with a registry's version or a git tag such as ?ref=v1.2.0. "+
		"Those are: %s",
		name, words.List(names))
}

// ExecutableIn returns the absolute path of a provider's executable in dir, or "".
func ExecutableIn(dir string, p tfaddr.Provider) string {
	path, err := release.Executable(dir, p)
	if err != nil {
		return ""
	}
	path, _ = filepath.Abs(path)
	return path
}
