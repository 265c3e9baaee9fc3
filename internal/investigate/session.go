package investigate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/pbnjay/memory"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/cliconfig"
	"github.com/tfbisect/tfbisect/internal/fence"
	"github.com/tfbisect/tfbisect/internal/launch"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/remotestate"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A session is one configuration, read once and ready to be run on any release.
type session struct {
	Options
	criteria
	env   Env
	began time.Time

	work      *cache.Work
	saved     *cache.Run // nil if the run is not saved
	cli       tfcli.CLI
	cliConfig *cliconfig.Config
	catalog   *release.Catalog
	config    *workspace.Config
	snapshot  *workspace.Snapshot
	pins      []pin
	masker    *redact.Masker

	// label goes before each line of progress, where several sessions share a display.
	label string
	// startOnly is set if no search will follow.
	startOnly bool
	// slots holds one token for each Terraform that may run at once.
	slots     *semaphore.Weighted
	downloads prefetcher
	early     headStart
	// unshareable is set once the subject has shown several configurations.
	unshareable atomic.Bool
	schemaMu    sync.Mutex
	schemaKnown bool
	announced   sync.Once
	warnOnce    sync.Once
	// worldIsReset is set while nothing has been applied since --reset last ran.
	worldIsReset bool

	mu sync.Mutex // guards findings while probes run
	findings
}

// DefaultJobs is modest, as every probe reads from the user's APIs, and allows
// 2 GB of memory for each.
func DefaultJobs() int {
	return max(1, min(runtime.GOMAXPROCS(0), 4, int(memory.TotalMemory()>>31)))
}

// newSession checks the options. Close the result, whatever open returns.
func newSession(options Options, env Env) (*session, error) {
	c, err := options.parse()
	if err != nil {
		return nil, err
	}
	if options.Jobs == 0 {
		options.Jobs = DefaultJobs()
	}
	if options.AllowWrites {
		options.Jobs = 1
	}
	s := &session{Options: options, criteria: c, env: env, began: time.Now(), masker: redact.New()}
	s.slots = semaphore.NewWeighted(int64(s.Jobs))
	s.Tallies, s.Repeats = map[string]*tally{}, max(1, s.Repeat)
	s.masker.AddEnv(os.Environ(), workspace.LooksSecret)
	for _, arg := range env.Args {
		s.masker.AddEnv([]string{"ARG=" + arg}, workspace.LooksSecret) // for passwords in URLs
	}
	s.work, err = env.Cache.NewWork()
	return s, err
}

func (s *session) close() {
	s.early.stop()
	s.downloads.close()
	if s.saved != nil {
		if _, err := s.env.Cache.Prune(); err != nil {
			s.say("Could not prune the cache: %v", err)
		}
		s.saved.Close()
	}
	if err := s.work.Close(); err != nil {
		s.say("Could not remove %s, which holds a copy of the state: %v", s.work.Dir, err)
	}
}

// open reads the configuration and its state, and settles which builds it uses.
func (s *session) open(ctx context.Context) error {
	var checks errgroup.Group
	if s.fenced() {
		checks.Go(func() error { return fence.Check(ctx, s.work.Tmp) })
	}
	err := s.load(ctx)
	if refusal := checks.Wait(); refusal != nil {
		return refusal
	}
	if err != nil {
		return err
	}
	if len(s.BackendConfig) > 0 && s.config.Backend == nil && s.State == "" {
		return errors.New("--backend-config is for a remote backend, and this configuration has none: name a state file with --state")
	}
	for _, setting := range s.BackendConfig {
		if name, value, ok := strings.Cut(setting, "="); ok && workspace.LooksSecret(name) {
			s.masker.Add(value)
		}
	}
	s.snapshot, err = s.config.Snapshot(ctx, filepath.Join(s.work.Dir, "config"), s.tools())
	if err != nil {
		return err
	}
	s.masker.Add(s.snapshot.Secrets()...)
	for _, note := range slices.Concat(s.config.Notes, s.snapshot.Notes) {
		s.note("%s", note)
	}
	if slices.ContainsFunc(os.Environ(), func(e string) bool { return strings.HasPrefix(e, "TF_CLI_ARGS") && !strings.HasSuffix(e, "=") }) {
		s.note("TF_CLI_ARGS was ignored, as it could make Terraform write outside the sandbox. Pass variables with --var and --var-file.")
	}
	if s.AllowWrites {
		if err := s.checkWritable(); err != nil {
			return err
		}
	}
	return s.pinProviders(ctx)
}

func (s *session) load(ctx context.Context) (err error) {
	installed, err := tfcli.Installed(ctx, s.Dir, s.Terraform)
	if err != nil {
		return err
	}
	load := func(cli tfcli.CLI) (err error) {
		tofu := cli.Tofu
		s.config, err = workspace.Load(workspace.Options{
			Dir: s.Dir, Tofu: tofu, Vars: s.Vars, StateFile: s.State, Workspace: s.Workspace, Exclude: []string{s.env.Cache.Dir()},
		})
		if err != nil {
			return err
		}
		if s.cliConfig, err = cliconfig.Load(tofu); err != nil {
			return err
		}
		s.catalog, err = release.New(s.env.Cache, release.Options{
			Mirror: s.Mirror, ReleasesURL: s.ReleasesURL, ReleasesKeyFile: s.ReleasesKey,
			CLI: s.cliConfig, ConfigDir: s.config.Dir, Progress: s.env.Display.Download, Platform: cli.Platform,
		})
		return err
	}
	// Which files count depends on the CLI, and which CLI will do depends on the files.
	likely := tfcli.CLI{Platform: release.NativePlatform}
	if len(installed) > 0 {
		likely = installed[0]
	}
	if err := load(likely); err != nil {
		return err
	}
	choice, err := tfcli.Choose(ctx, installed, tfcli.Need{
		Dir: s.Dir, Required: s.config.RequiredVersion, Given: s.Terraform != "", AnyVersion: s.Core && s.bad != nil,
		Scratch: s.work.Dir,
	}, s.catalog)
	if err != nil {
		return err
	}
	s.cli = choice.CLI
	if choice.Build != nil {
		s.downloads.hold(choice.Build)
	}
	for _, note := range choice.Notes {
		s.note("%s", note)
	}
	if s.cli.Tofu != likely.Tofu || s.cli.Platform != likely.Platform {
		return load(s.cli)
	}
	return nil
}

// tools fetch modules and state under the user's own CLI configuration and credentials.
func (s *session) tools() workspace.Tools {
	terraform := func(dir string, extra map[string]string) (*tfexec.Terraform, error) {
		env := runner.UserEnv()
		maps.Copy(env, extra)
		return launch.Terraform(dir, launch.Spec{Path: s.cli.Path, Env: env})
	}
	return workspace.Tools{
		GetModules: func(ctx context.Context, dir string) error {
			ctx, cancel := context.WithTimeout(ctx, s.timeout())
			defer cancel()
			tf, err := terraform(dir, nil)
			if err != nil {
				return err
			}
			return tf.Get(ctx)
		},
		PullState: func(ctx context.Context) ([]byte, error) {
			s.say("Reading the remote state, without a lock")
			ctx, cancel := context.WithTimeout(ctx, s.timeout())
			defer cancel()
			scratch, err := os.MkdirTemp(s.work.Dir, "backend")
			if err != nil {
				return nil, err
			}
			return remotestate.Pull(ctx, remotestate.Request{
				Backend: s.config.Backend, Workspace: s.config.Workspace, BackendConfig: s.BackendConfig,
				Scratch: scratch, Terraform: terraform, Token: s.cliConfig.Token,
			})
		},
	}
}

// timeout limits each command: by default generously at first, and then by what the start release needed.
func (s *session) timeout() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Timeout > 0:
		return s.Timeout
	case s.StartTook == 0 || s.AllowWrites:
		return 30 * time.Minute
	}
	// A healthy release has the rest of the run to do, which a crash cuts short.
	return max(5*time.Minute, (10 * s.StartTook).Round(time.Minute))
}

func (s *session) say(format string, args ...any) {
	s.env.Display.Say(s.masker.Mask(s.label + fmt.Sprintf(format, args...)))
}

// announce shows a verdict, which comes only after its runs have ended.
func (s *session) announce(name string, verdict bisect.Verdict, reason string, took time.Duration) {
	s.env.Display.Started(s.label + name)
	s.env.Display.Finished(s.label+name, verdict, reason, took)
}

// note adds a caveat to the report, and shows it now.
func (s *session) note(format string, args ...any) {
	text := s.masker.Mask(fmt.Sprintf(format, args...))
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
		s.say("Note: %s", text)
	}
}

// masked hides secrets in an error that is about to be shown.
func (s *session) masked(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(s.masker.Mask(err.Error()))
}
