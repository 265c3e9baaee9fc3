package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/internal/versions"
)

// A chooser decides which two sets of dependencies to compare.
type chooser struct {
	investigate.Setting
	lab     *lab.Lab
	repo    versions.Repository
	now     versions.Named
	present []dependency
	// old is the version of the files that was looked at last.
	old versions.Named
}

// choose takes the old set from --from, else from HEAD if the work tree differs, else from the
// merge base. If none of those differs, the old set is the present one and the new the newest.
func choose(ctx context.Context, s investigate.Setting, l *lab.Lab, from string) (sides, error) {
	c := &chooser{Setting: s, lab: l}
	repo, noRepo := versions.OpenRepository(ctx, l.Config.Dir)
	var err error
	if c.now, err = versions.Read(ctx, repo.WorkTree(), l.CLI.Tofu); err != nil {
		return sides{}, err
	}
	if c.present, err = presentOf(ctx, s.Subjects, c.now, s.Journal); err != nil {
		return sides{}, err
	}
	c.repo = repo

	var both sides
	why := "No upgrade is under way"
	switch info, _ := os.Stat(from); {
	case info != nil && !info.IsDir():
		both, err = c.sinceLockFile(ctx, from)
		why = "No provider's version differs from " + from
	case from != "" && noRepo != nil:
		err = fmt.Errorf("--from %q is no file, and the configuration is %w: give an old lock file", from, noRepo)
	case from != "":
		both, err = c.since(ctx, from, from)
		why = "No version differs from " + from
	case noRepo != nil:
		why = "There is no git history to read old versions from (give --from LOCKFILE)"
	default:
		both, err = c.sinceLastCommitOrBranch(ctx)
	}
	if err != nil || both.underWay {
		return both, err
	}
	both.compared = why + ", so the present versions are compared with the newest releases."
	both.all, err = toNewest(ctx, c.present, s.Spec.Bounds, s.Journal)
	return both, err
}

func (c *chooser) sinceLastCommitOrBranch(ctx context.Context) (sides, error) {
	both, err := c.since(ctx, "HEAD", "HEAD")
	if err != nil || both.underWay {
		return both, err
	}
	base, branch, err := c.repo.MergeBase(ctx)
	if err != nil {
		return both, err
	}
	if base == "" {
		c.Journal.Note("No default branch was found. If this branch upgrades something, name its base with --from.")
		return both, nil
	}
	return c.since(ctx, base, fmt.Sprintf("the merge base with %s (%.10s)", branch, base))
}

// since compares the work tree with a commit, which name describes.
func (c *chooser) since(ctx context.Context, ref, name string) (sides, error) {
	scratch, err := c.lab.Scratch("commit")
	if err != nil {
		return sides{}, err
	}
	tree, err := c.repo.At(ctx, ref, scratch)
	if err != nil {
		return sides{}, err
	}
	if c.old, err = versions.Read(ctx, tree, c.lab.CLI.Tofu); err != nil {
		return sides{}, fmt.Errorf("the configuration at %s cannot be read: %w. "+
			"Name another commit, or a lock file, with --from", name, err)
	}
	if c.old.Empty {
		c.Journal.Note("This directory has no configuration at %s.", name)
		return sides{}, nil
	}
	both, err := c.lowered(ctx, name)
	if both.underWay && c.old.Locks == nil && len(c.Subjects.Providers) > 0 {
		c.Journal.Note("There is no lock file at %s, "+
			"so each provider's old version is the newest that its constraints allowed.", name)
	}
	return both, err
}

func (c *chooser) sinceLockFile(ctx context.Context, path string) (sides, error) {
	locks, err := tflang.ReadLocks(path)
	if err == nil && len(locks) == 0 {
		err = errors.New("it locks no provider")
	}
	if err != nil {
		return sides{}, fmt.Errorf("--from %s is not a lock file (%w): give a copy of %s, or a git ref",
			path, err, tflang.LockFileName)
	}
	c.old = c.now
	c.old.Locks = locks
	return c.lowered(ctx, path)
}

func (c *chooser) lowered(ctx context.Context, name string) (sides, error) {
	all, err := lowered(ctx, c.present, c.old, c.now)
	both := sides{all: all, compared: "The versions in the work tree are compared with those of " + name + "."}
	both.underWay = len(both.raised()) > 0
	for _, note := range notComparable(c.old, c.now) {
		c.Journal.Note("%s", note)
	}
	return both, err
}
