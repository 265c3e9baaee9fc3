package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-version"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/changelog"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/workspace"
)

// cacheFlags say where the cache is and how large it may grow.
type cacheFlags struct{ dir, limit string }

func (c *cacheFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.dir, "cache-dir", os.Getenv("TFBISECT_CACHE_DIR"), "keep builds and runs in this `directory`")
	flags.StringVar(&c.limit, "cache-limit", os.Getenv("TFBISECT_CACHE_LIMIT"),
		"keep builds up to this `size` (default 20GB)")
	// The environment's values are no defaults, and may be too long for the help.
	flags.Lookup("cache-dir").DefValue = ""
	flags.Lookup("cache-limit").DefValue = ""
}

func (c *cacheFlags) open() (*cache.Cache, error) {
	var limit uint64
	if c.limit != "" {
		var err error
		limit, err = humanize.ParseBytes(c.limit)
		if err != nil || limit == 0 || limit > 1<<62 {
			return nil, fmt.Errorf("--cache-limit %q is not a size such as 5GB", c.limit)
		}
	}
	return cache.Open(c.dir, int64(limit))
}

// addChoice adds a flag that takes one of a few words, and completes them.
func addChoice(cmd *cobra.Command, into *string, name, usage string, choices ...string) {
	cmd.Flags().Func(name, usage+": "+strings.Join(choices, ", "), func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		*into = value
		return nil
	})
	complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func addFormat(cmd *cobra.Command, more ...string) *string {
	format := "text"
	addChoice(cmd, &format, "format", "the answer's `form`", append([]string{"text", "markdown", "json"}, more...)...)
	return &format
}

func addNoColor(cmd *cobra.Command) {
	cmd.Flags().Bool("no-color", false, "leave colour out, as NO_COLOR does")
}

// commonFlags are those of every command that runs Terraform.
type commonFlags struct {
	builds       session.Builds
	jobs, repeat int
	timeout      time.Duration
	verbose      bool
	changelog    string
}

func (c *commonFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&c.builds.Mirror, "mirror", "", "take providers from this mirror, a `directory` or URL")
	f.StringVar(&c.builds.ReleasesURL, "releases-url", "", "`URL` of a copy of HashiCorp's releases site")
	f.StringVar(&c.builds.ReleasesKey, "releases-key", "", "`file` with the public key that signs that site")
	f.StringVar(&c.builds.Terraform, "terraform", "", "`path` of the terraform or tofu to run")
	f.IntVar(&c.jobs, "jobs", 0, "probes to run at once (default: by cores, up to 4)")
	f.DurationVar(&c.timeout, "timeout", 0, "limit for each Terraform command, such as 10m")
	f.IntVar(&c.repeat, "repeat", 0, "run each release until it fails, up to `N` times")
	f.BoolVar(&c.verbose, "verbose", false, "stream Terraform's output")
	f.Func("changelog", "quote the changelog in this `file` or URL, or none", func(location string) error {
		c.changelog = location
		return changelog.CheckLocation(location)
	})
	addNoColor(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}

// addProvider adds the flags that name providers.
func (c *commonFlags) addProvider(cmd *cobra.Command, provider *string) {
	f := cmd.Flags()
	f.StringVar(provider, "provider", "", "the provider to test, by `name` or address")
	f.StringArrayVar(&c.builds.Trusted, "trust-provider", nil,
		"let a recording or an issue use the provider at this `address`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("provider", completeProvider))
}

// options returns those for a request about the input at a path.
func (c *commonFlags) options(path string, r spec.Request) session.Options {
	r.Jobs = c.jobs
	r.Repeat = c.repeat
	r.Timeout = c.timeout
	r.Changelog = c.changelog
	return session.Options{Path: path, Request: r, Builds: c.builds, Verbose: c.verbose}
}

// addTerraformFlags adds the flags that Terraform has too.
func addTerraformFlags(cmd *cobra.Command, r *spec.Request) {
	f := cmd.Flags()
	f.Func("var", "set a variable, as `name=value`", func(value string) error {
		r.Values.Vars = append(r.Values.Vars, workspace.Var{Assignment: value})
		return nil
	})
	f.Func("var-file", "set variables from this `file`", func(value string) error {
		r.Values.Vars = append(r.Values.Vars, workspace.Var{File: value})
		return nil
	})
	f.StringArrayVar(&r.Action.Targets, "target", nil, "limit the run to this `address`")
	f.BoolFunc("refresh", "with =false, plan without refreshing", func(value string) error {
		refresh, err := strconv.ParseBool(value)
		r.Action.NoRefresh = !refresh
		return err
	})
	f.StringVar(&r.Values.State, "state", "", "read the state from this `file`")
	f.StringVar(&r.Values.Workspace, "workspace", "", "use the workspace of this `name`")
	f.StringArrayVar(&r.Values.BackendConfig, "backend-config", nil, "a backend `setting`, or a file of them")
}

// parseVersion reads a flag's value, which may be empty.
func parseVersion(flag, text string) (*version.Version, error) {
	if text == "" {
		return nil, nil
	}
	v, err := version.NewSemver(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("%s %q is not a version: write it like 1.2.3", flag, text)
	}
	return v, nil
}

// dirArg returns the first argument, by default the current directory.
func dirArg(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
