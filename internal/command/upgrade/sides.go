package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A chooser decides which two sets of dependencies to compare.
type chooser struct {
	investigate.Setting
	lab     *lab.Lab
	repo    versions.Repository
	now     versions.Declared
	present []dependency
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
		both, err = c.sinceRef(ctx, from)
		why = "No version differs from " + from
	case noRepo != nil:
		why = "There is no git history to read old versions from (give --from LOCKFILE)"
	default:
		both, err = c.sinceLastCommitOrBranch(ctx)
	}
	if err != nil || both.underWay {
		return both, err
	}
	both, err = toNewest(ctx, s, c.present)
	both.compared = why + ", so the present versions are compared with the newest releases."
	return both, err
}

func (c *chooser) sinceLastCommitOrBranch(ctx context.Context) (sides, error) {
	head, err := c.read(ctx, "HEAD", "HEAD")
	if err != nil {
		return sides{}, err
	}
	commit, branch, noBase := c.repo.MergeBase(ctx)
	base := head
	name := fmt.Sprintf("the merge base with %s (%.10s)", branch, commit)
	if commit != "" {
		base, noBase = c.read(ctx, commit, name)
	}
	if !head.Equal(c.now) {
		if both, err := c.since(ctx, head, "HEAD"); err != nil || both.underWay {
			if noBase == nil && !base.Equal(head) {
				c.Journal.Note("This branch's commits change versions too, which was not judged. "+
					"To judge everything, give --from %.10s.", commit)
			}
			return both, err
		}
	}
	if noBase != nil {
		return sides{}, noBase
	}
	if commit == "" {
		c.Journal.Note("No default branch was found. If this branch upgrades something, name its base with --from.")
		name = "HEAD"
	}
	return c.since(ctx, base, name)
}

// read returns what a commit names. name describes it.
func (c *chooser) read(ctx context.Context, ref, name string) (versions.Declared, error) {
	scratch, err := c.lab.Scratch("commit")
	if err != nil {
		return versions.Declared{}, err
	}
	tree, err := c.repo.At(ctx, ref, scratch)
	if err != nil {
		return versions.Declared{}, err
	}
	old, err := versions.Read(ctx, tree, c.lab.CLI.Tofu)
	if err != nil {
		return old, fmt.Errorf("the configuration at %s cannot be read: %w. "+
			"Name another commit, or a lock file, with --from", name, err)
	}
	return old, nil
}

func (c *chooser) sinceRef(ctx context.Context, ref string) (sides, error) {
	old, err := c.read(ctx, ref, ref)
	if err != nil {
		return sides{}, err
	}
	return c.since(ctx, old, ref)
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
	old := c.now
	old.Locks = locks
	old.Required = nil
	return c.since(ctx, old, path)
}

// since compares the work tree with older files, which name describes.
func (c *chooser) since(ctx context.Context, old versions.Declared, name string) (sides, error) {
	if old.Empty {
		c.Journal.Note("This directory has no configuration at %s.", name)
		return sides{}, nil
	}
	// The old builds must match the old lock file. They may well be installed still, as `init -upgrade` removes none.
	for provider, entry := range old.Locks {
		c.lab.Catalog.HoldTo(provider, entry, name)
	}
	all, err := lowered(ctx, c.present, old, c.now)
	both := sides{
		all: all, unjudged: unversioned(old, c.now),
		compared: "The versions in the work tree are compared with those of " + name + ".",
	}
	both.underWay = len(both.raised())+len(both.unjudged) > 0
	if both.underWay && old.Locks == nil && len(c.Subjects.Providers) > 0 {
		c.Journal.Note("There is no lock file at %s, "+
			"so each provider's old version is the newest that its constraints allowed.", name)
	}
	for _, note := range addedOrRemoved(old, c.now) {
		c.Journal.Note("%s", note)
	}
	return both, err
}
