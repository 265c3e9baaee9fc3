package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// questionFlags are the flags and arguments by which run and reduce say what to run and what counts as bad.
type questionFlags struct {
	commonFlags
	// request has the flags that need no parsing.
	request spec.Request

	bad, good, versions string
	match, failOn       string
	// like is the text of likeFile, or nil.
	like           *string
	likeFile       string
	apply, destroy bool
	noCaseFile     bool
}

func (q *questionFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	r := &q.request
	f.BoolVar(&r.Subject.CLI, "core", false, "test Terraform's own releases, not a provider's")
	f.StringVar(&q.bad, "bad", "", "the `version` to start from, or latest (default: the pin)")
	f.StringVar(&q.good, "good", "", "a `version` believed to work; bounds the search")
	f.StringVar(&q.versions, "versions", "", "search only within this `constraint`")
	f.BoolVar(&r.Bounds.Prerelease, "prerelease", false, "include prereleases")

	f.StringVar(&q.match, "match", "", "bad is a failed run whose output fits this `regexp`")
	f.Func("like", "bad is the failure pasted in this `file`; - is stdin", func(name string) error {
		text, err := readPasted(name, cmd.InOrStdin())
		q.like = &text
		q.likeFile = name
		return err
	})
	var rules []string
	for _, named := range symptom.NamedRules {
		rules = append(rules, named.Name)
	}
	addChoice(cmd, &q.failOn, "fail-on", "bad is this `symptom`", rules...)
	f.StringVar(&r.Action.Script, "script", "", "judge by this `command`: 0 good, 125 skip, else bad")

	f.BoolVar(&q.apply, "apply", false, "apply too, behind a fence that lets nothing change")
	f.BoolVar(&q.destroy, "destroy", false, "destroy, behind that fence")
	f.StringArrayVar(&r.Action.AllowReads, "allow-reads", nil, "let this `provider`'s GET and HEAD through that fence")
	f.BoolVar(&r.Action.AllowWrites, "allow-writes", false, "no fence: really change things, for each release")
	f.StringVar(&r.Action.Reset, "reset", "", "`command` that undoes what --allow-writes did")
	f.BoolVar(&r.Action.AllowReplace, "allow-replace", false, "with --reset: let a release replace resources")
	f.BoolVar(&q.noCaseFile, "no-case-file", false, "do not read the directory's "+casefile.Name)
	addTerraformFlags(cmd, r)
	q.addProvider(cmd, &r.Subject.Provider)
	q.commonFlags.add(cmd)
	cmd.Args = inputArgs
	cmd.ValidArgsFunction = completeInput
}

// parse returns the options that the command line amounts to, with what it leaves open from the case file.
func (q *questionFlags) parse(cmd *cobra.Command, args []string) (session.Options, error) {
	r, err := q.parseRequest()
	if err != nil {
		return session.Options{}, err
	}
	var path string
	path, r.Action.Line = splitArgs(args, cmd.ArgsLenAtDash())
	o := q.options(path, r)
	o.NoCaseFile = q.noCaseFile
	if o.NoCaseFile {
		return o, nil
	}
	var given []string
	cmd.Flags().Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	return casefile.WithDefaults(o, given)
}

func (q *questionFlags) parseRequest() (r spec.Request, err error) {
	r = q.request
	switch {
	case q.apply && q.destroy:
		return r, errors.New("give either --apply or --destroy")
	case q.apply:
		r.Action.Name = tfcmd.Apply
	case q.destroy:
		r.Action.Name = tfcmd.Destroy
	}
	r.Start.Newest = q.bad == spec.NewestWord
	if !r.Start.Newest {
		r.Start.Version, err = parseVersion("--bad", q.bad)
		if err != nil {
			return r, err
		}
	}
	r.Bounds.Good, err = parseVersion("--good", q.good)
	if err != nil {
		return r, err
	}
	if q.versions != "" {
		r.Bounds.Versions, err = version.NewConstraint(q.versions)
		if err != nil {
			return r, fmt.Errorf("--versions %q is not a constraint: write it like \">= 4.0, < 6.0\"", q.versions)
		}
	}
	r.Rule, err = q.parseRule()
	return r, err
}

// parseRule returns nil if no flag names one.
func (q *questionFlags) parseRule() (symptom.Rule, error) {
	switch {
	case q.match != "" && q.like != nil, q.failOn != "" && (q.match != "" || q.like != nil):
		return nil, errors.New("give only one of --match, --like and --fail-on")
	case q.like != nil:
		return symptom.NewLike(*q.like, q.likeFile)
	case q.match != "":
		rule, err := symptom.NewMatch(q.match)
		if err != nil {
			return nil, fmt.Errorf("--match: %w: escape special characters with a backslash", err)
		}
		return rule, nil
	}
	return symptom.Named(q.failOn), nil
}

// inputArgs accepts an input, and a Terraform command after --.
func inputArgs(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// splitArgs reads what inputArgs accepts. dash is the number of arguments before --, or -1.
func splitArgs(args []string, dash int) (path string, line []string) {
	// Alone after --, a word that is no command is a directory whose name may begin with a dash.
	isDir := dash == 0 && len(args) == 1 && !slices.Contains(tfcmd.Names(), args[0]) && disk.Exists(args[0])
	if dash < 0 || dash == len(args) || isDir {
		return dirArg(args), nil
	}
	return dirArg(args[:dash]), args[dash:]
}
