package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/disk"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

// cacheFlags say where the cache is and how large it may grow.
type cacheFlags struct{ dir, limit string }

func (c *cacheFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.dir, "cache-dir", os.Getenv("TFBISECT_CACHE_DIR"), "keep builds and runs in this `directory`")
	flags.StringVar(&c.limit, "cache-limit", os.Getenv("TFBISECT_CACHE_LIMIT"),
		"keep builds up to this `size` (default 20GB)")
	// The environment's values are no defaults, and may be too long for the help.
	flags.Lookup("cache-dir").DefValue, flags.Lookup("cache-limit").DefValue = "", ""
}

func (c *cacheFlags) open() (*cache.Cache, error) {
	var limit uint64
	if c.limit != "" {
		var err error
		if limit, err = humanize.ParseBytes(c.limit); err != nil || limit == 0 || limit > 1<<62 {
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

// addCommonFlags adds the flags of every command that runs Terraform.
func addCommonFlags(cmd *cobra.Command, o *spec.Flags) {
	f := cmd.Flags()
	f.StringVar(&o.Mirror, "mirror", "", "take providers from this mirror, a `directory` or URL")
	f.StringVar(&o.ReleasesURL, "releases-url", "", "`URL` of a copy of HashiCorp's releases site")
	f.StringVar(&o.ReleasesKey, "releases-key", "", "`file` with the public key that signs that site")
	f.StringVar(&o.Terraform, "terraform", "", "`path` of the terraform or tofu to run")
	f.IntVar(&o.Jobs, "jobs", 0, "probes to run at once (default: by cores, up to 4)")
	f.DurationVar(&o.Timeout, "timeout", 0, "limit for each Terraform command, such as 10m")
	f.IntVar(&o.Repeat, "repeat", 0, "run each release until it fails, up to `N` times")
	f.BoolVar(&o.Verbose, "verbose", false, "stream Terraform's output")
	addNoColor(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}

// addRunFlags adds the flags that say what to run and what counts as bad.
func addRunFlags(cmd *cobra.Command, o *spec.Flags) {
	f := cmd.Flags()
	f.BoolVar(&o.Core, "core", false, "test Terraform's own releases, not a provider's")
	f.StringVar(&o.Bad, "bad", "", "the `version` to start from, or latest (default: the pin)")
	f.StringVar(&o.Good, "good", "", "a `version` believed to work; bounds the search")
	f.StringVar(&o.Versions, "versions", "", "search only within this `constraint`")
	f.BoolVar(&o.Prerelease, "prerelease", false, "include prereleases")

	f.StringVar(&o.Match, "match", "", "bad is a failed run whose output fits this `regexp`")
	f.Func("like", "bad is the failure pasted in this `file`; - is stdin", func(name string) error {
		text, err := readPasted(name, cmd.InOrStdin())
		o.Like, o.LikeFile = &text, name
		return err
	})
	addChoice(cmd, &o.FailOn, "fail-on", "bad is this `symptom`", spec.FailOns...)
	f.StringVar(&o.Script, "script", "", "judge by this `command`: 0 good, 125 skip, else bad")

	f.BoolVar(&o.Apply, "apply", false, "apply too, behind a fence that lets nothing change")
	f.BoolVar(&o.Destroy, "destroy", false, "destroy, behind that fence")
	f.StringArrayVar(&o.AllowReads, "allow-reads", nil, "let this `provider`'s GET and HEAD through that fence")
	f.BoolVar(&o.AllowWrites, "allow-writes", false, "no fence: really change things, for each release")
	f.StringVar(&o.Reset, "reset", "", "`command` that undoes what --allow-writes did")
	f.BoolVar(&o.AllowReplace, "allow-replace", false, "with --reset: let a release replace resources")
	addInputFlags(cmd, o)
	addCaseFile(cmd, o)
	addProviderFlags(cmd, o)
	addCommonFlags(cmd, o)
	cmd.ValidArgsFunction = completeInput
}

// addCaseFile makes a command take, before it runs, what its flags leave open from the directory's case file.
func addCaseFile(cmd *cobra.Command, o *spec.Flags) {
	ignore := cmd.Flags().Bool("no-case-file", false, "do not read the directory's "+spec.CaseFileName)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		if *ignore {
			return nil
		}
		var given []string
		cmd.Flags().Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
		readInput(cmd, args, o)
		*o, err = o.WithCaseFile(given)
		return err
	}
}

// addInputFlags adds the flags that Terraform has too.
func addInputFlags(cmd *cobra.Command, o *spec.Flags) {
	f := cmd.Flags()
	f.Func("var", "set a variable, as `name=value`", func(value string) error {
		o.Vars = append(o.Vars, workspace.Var{Assignment: value})
		return nil
	})
	f.Func("var-file", "set variables from this `file`", func(value string) error {
		o.Vars = append(o.Vars, workspace.Var{File: value})
		return nil
	})
	f.StringArrayVar(&o.Targets, "target", nil, "limit the run to this `address`")
	f.BoolFunc("refresh", "with =false, plan without refreshing", func(value string) error {
		refresh, err := strconv.ParseBool(value)
		o.NoRefresh = !refresh
		return err
	})
	f.StringVar(&o.State, "state", "", "read the state from this `file`")
	f.StringVar(&o.Workspace, "workspace", "", "use the workspace of this `name`")
	f.StringArrayVar(&o.BackendConfig, "backend-config", nil, "a backend `setting`, or a file of them")
}

// addProviderFlags adds the flags that name providers.
func addProviderFlags(cmd *cobra.Command, o *spec.Flags) {
	f := cmd.Flags()
	f.StringVar(&o.Provider, "provider", "", "the provider to test, by `name` or address")
	f.StringArrayVar(&o.TrustProviders, "trust-provider", nil,
		"let a recording or an issue use the provider at this `address`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("provider", completeProvider))
}

// inputArgs accepts a directory or a recording, and a Terraform command after --.
func inputArgs(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// readInput puts what inputArgs accepts into the flags.
func readInput(cmd *cobra.Command, args []string, o *spec.Flags) {
	dash := cmd.ArgsLenAtDash()
	// Alone after --, a word that is no command is a directory whose name may begin with a dash.
	isDir := dash == 0 && len(args) == 1 && !slices.Contains(tfcmd.Names, args[0]) && disk.Exists(args[0])
	if dash >= 0 && dash < len(args) && !isDir {
		args, o.Typed = args[:dash], args[dash:]
	}
	o.Dir = folderArg(args)
}

func folderArg(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
