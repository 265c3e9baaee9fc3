package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfbisect/tfbisect/internal/builds/roots"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A baseFinder decides what the work tree is compared with.
type baseFinder struct {
	session.Session
	repo versions.Repository
	work side
	// changedOnly is set if it is a pass that nothing differs from the base.
	changedOnly bool
}

// chooseSides compares the work tree with its base, or if no dependency differs there, with the newest releases.
func chooseSides(ctx context.Context, s session.Session, configs *configs, o Options) (sides, error) {
	from := o.From
	repo, noRepo := versions.OpenRepository(ctx, homeOf(s.Lab))
	work, err := workTree(ctx, s, repo)
	if err != nil {
		return sides{}, err
	}
	f := baseFinder{Session: s, repo: repo, work: work, changedOnly: o.ChangedOnly}
	configs.work = work
	base := work
	why := "No upgrade is under way"
	switch info, _ := os.Stat(from); {
	case info != nil && !info.IsDir():
		base, err = f.ofLockFile(from)
		why = "No provider's version differs from " + from
	case from != "" && noRepo != nil:
		err = fmt.Errorf("--from %q is no file, and the configuration is %w: give an old lock file", from, noRepo)
	case from != "":
		base, err = f.ofRef(ctx, from, from)
		why = "No version differs from " + from
	case noRepo != nil && o.ChangedOnly:
		err = fmt.Errorf("nothing shows what has changed, as the configuration is %w: give --from LOCKFILE", noRepo)
	case noRepo != nil:
		why = "There is no git history to read old versions from (give --from LOCKFILE)"
	default:
		base, err = f.ofBranchOrHead(ctx)
	}
	if err != nil {
		return sides{}, err
	}
	if differ(base, work) {
		return sidesOf(ctx, s, configs, base, work)
	}
	if o.ChangedOnly {
		return sides{compared: why + "."}, nil
	}
	both, err := toNewest(ctx, s, configs, work)
	both.compared = why + ", so the present versions are compared with the newest releases."
	return both, err
}

// ofBranchOrHead returns the merge base if the branch's commits change a dependency, and else HEAD.
func (f baseFinder) ofBranchOrHead(ctx context.Context) (side, error) {
	mergeBase, branch, err := f.repo.MergeBase(ctx)
	if err != nil {
		return side{}, err
	}
	headCommit, err := f.repo.Commit(ctx, "HEAD")
	if err != nil {
		return side{}, err
	}
	head := f.work
	var headFault error // which a later edit may have corrected
	if !f.repo.IsClean(ctx) {
		head, headFault = f.ofRef(ctx, headCommit, "HEAD")
	}
	if mergeBase == "" && headFault == nil && !differ(head, f.work) {
		if f.changedOnly {
			return side{}, roots.ErrNoBranch
		}
		f.Journal.Note("No default branch was found. If this branch upgrades something, name its base with --from.")
	}
	if mergeBase == "" || mergeBase == headCommit {
		return head, headFault
	}
	base, err := f.ofRef(ctx, mergeBase, fmt.Sprintf("the merge base with %s (%.10s)", branch, mergeBase))
	if err != nil || headFault != nil || base.commit != "" && differ(base, head) {
		return base, err
	}
	return head, nil
}

// ofRef returns the work tree itself if the ref has no configuration.
func (f baseFinder) ofRef(ctx context.Context, ref, name string) (side, error) {
	commit, err := f.repo.Commit(ctx, ref)
	if err != nil {
		return side{}, err
	}
	base, err := atCommit(ctx, f.Session, f.repo, commit, f.work)
	if errors.Is(err, errNoConfiguration) {
		f.Journal.Note("This directory has no configuration at %s.", name)
		return f.work, nil
	}
	if err != nil {
		return base, fmt.Errorf("the configuration at %s cannot be read: %w\n"+
			"Name another commit, or a lock file, with --from", name, err)
	}
	base.name = name
	return base, nil
}

func (f baseFinder) ofLockFile(path string) (side, error) {
	locks, err := tflang.ReadLocks(path)
	if err == nil && len(locks) == 0 {
		err = errors.New("it locks no provider")
	}
	if err != nil {
		return side{}, fmt.Errorf("--from %s is not a lock file (%w): give a copy of %s, or a git ref",
			path, err, tflang.LockFileName)
	}
	base := f.work.withLocks(locks)
	base.name = path
	return base, nil
}
