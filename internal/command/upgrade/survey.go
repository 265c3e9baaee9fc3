package upgrade

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/roots"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// HoldsRoots reports whether an upgrade is a matter for RunAll rather than Run. Under ChangedOnly that includes
// a root with changed roots below it, as its own answer would let those pass.
func HoldsRoots(ctx context.Context, o Options) bool {
	switch {
	case !disk.IsDir(o.Path):
		return false
	case !roots.IsOne(o.Path):
		return true
	case !o.ChangedOnly || !roots.HasAnyBelow(o.Path):
		return false
	}
	survey, err := surveyOf(ctx, o) // if it fails, Run has the options of one root, or says what is wrong
	return err == nil && (len(changedBelow(survey)) > 0 || !slices.ContainsFunc(survey.Roots, isTop))
}

func isTop(root roots.Root) bool { return root.Name == "." }

func changedBelow(survey roots.Survey) (names []string) {
	for _, root := range survey.Roots {
		if root.MayHaveChanged && !isTop(root) {
			names = append(names, root.Name)
		}
	}
	return names
}

func surveyOf(ctx context.Context, o Options) (roots.Survey, error) {
	const inOne = "is for one root module: name that directory, or put `state` in each root's tfbisect.hcl"
	switch {
	case isFile(o.From):
		return roots.Survey{}, fmt.Errorf("--from %s is a lock file, which is of one root module: give a git ref", o.From)
	case o.Request.Values.State != "":
		return roots.Survey{}, errors.New("--state " + inOne)
	}
	survey, err := roots.Find(ctx, o.Path, o.From)
	if err != nil {
		return survey, fmt.Errorf("%s is no root module, and it cannot be told which of those below it have changed: %w",
			o.Path, err)
	}
	if len(survey.Roots) == 0 {
		return survey, fmt.Errorf("there is no root module or Terragrunt unit below %s, outside what git ignores: "+
			"name the directory in which you run Terraform", o.Path)
	}
	return survey, nil
}

func isFile(path string) bool { return disk.Exists(path) && !disk.IsDir(path) }

// notesOn says what a survey leaves unplanned.
func notesOn(survey roots.Survey) (notes []string) {
	for _, root := range survey.Roots {
		if root.IsNew {
			notes = append(notes, root.Name+" was not planned, as the base has no configuration there.")
		}
	}
	for _, name := range survey.Unused {
		notes = append(notes, name+" names other versions, and was not planned, as it is a module that no root calls.")
	}
	return notes
}

// notesOnRootsBelow names the other changed roots of a repository whose top is judged by itself.
func notesOnRootsBelow(ctx context.Context, o Options) []string {
	if o.ChangedOnly || !disk.Exists(filepath.Join(o.Path, ".git")) || !roots.HasAnyBelow(o.Path) {
		return nil
	}
	survey, _ := surveyOf(ctx, o) // without it, none is known to have changed
	names := changedBelow(survey)
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("This answer is for the top directory alone. To judge the %s below it that may have "+
		"changed too, such as %s, give --changed-only.", words.Count(len(names), "root"), names[0])}
}

// surelyUnchanged returns the empty answer for one root if text and git alone show that to be right, and else nil.
func surelyUnchanged(ctx context.Context, o Options, env session.Env) *report.Upgrade {
	if isFile(o.From) {
		return nil
	}
	survey, _ := roots.Find(ctx, o.Path, o.From) // opening the root says what is wrong
	i := slices.IndexFunc(survey.Roots, isTop)
	if i < 0 || survey.Roots[i].MayHaveChanged {
		return nil
	}
	u := &report.Upgrade{
		FormatVersion: report.FormatVersion, Compared: "No file that names a dependency's version has changed.",
		Tool: env.Version, Invocation: publish.CommandLine(env.NewJournal(""), env.Args),
	}
	if survey.Roots[i].IsNew {
		u.Compared = "The base has no configuration in this directory."
	}
	return u
}
