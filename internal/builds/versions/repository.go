package versions

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A Repository is the git repository around a root module. It is only read.
type Repository struct {
	dir    string // the root module
	prefix string // its path in the repository
}

// OpenRepository finds the repository around a root module. It fails without git, a repository or a commit.
func OpenRepository(ctx context.Context, dir string) (Repository, error) {
	prefix, err := git.Run(ctx, dir, "rev-parse", "--show-prefix")
	if err == nil {
		_, err = git.Run(ctx, dir, "rev-parse", "--verify", "--quiet", "HEAD")
	}
	if err != nil {
		return Repository{dir: dir}, fmt.Errorf("not in a git repository with a commit (%w)", err)
	}
	return Repository{dir: dir, prefix: prefix}, nil
}

// Depth is how many directories above the root module belong to the repository.
func (r Repository) Depth() int { return strings.Count(r.prefix, "/") }

// Commit returns the commit that a ref names.
func (r Repository) Commit(ctx context.Context, ref string) (string, error) {
	commit, err := r.resolve(ctx, ref)
	if err == nil && commit == "" {
		err = fmt.Errorf("%q is neither a lock file nor a commit of this repository: check its spelling", ref)
		if lack, shallow := r.lacks(ctx); lack != "" {
			fetch := fetchCommand(strings.TrimPrefix(ref, "origin/"), shallow)
			err = fmt.Errorf("%w, or fetch it, as this checkout %s:\n  %s", err, lack, fetch)
		}
	}
	return commit, err
}

// IsClean reports whether the work tree is known to have HEAD's files, and no other configuration file.
func (r Repository) IsClean(ctx context.Context) bool {
	status, err := git.Run(ctx, r.dir, "--no-optional-locks", "status", "--porcelain", "-z")
	differs := func(entry string) bool {
		name, untracked := strings.CutPrefix(entry, "?? ")
		return entry != "" && (!untracked || isConfigFile(name) || path.Base(name) == tflang.LockFileName)
	}
	return err == nil && !slices.ContainsFunc(strings.Split(status, "\x00"), differs)
}

func (r Repository) resolve(ctx context.Context, ref string) (string, error) {
	return git.Query(ctx, r.dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
}

// lacks says in which way the checkout has only a part of its origin's history, or is "".
func (r Repository) lacks(ctx context.Context) (how string, shallow bool) {
	if answer, _ := git.Run(ctx, r.dir, "rev-parse", "--is-shallow-repository"); answer == "true" {
		return "is shallow", true
	}
	fetched, _ := git.Query(ctx, r.dir, "config", "--get-all", "remote.origin.fetch")
	if fetched != "" && !strings.Contains(fetched, "*") {
		return "has a single branch", false
	}
	return "", false
}

func fetchCommand(branch string, shallow bool) string {
	args := []string{"git", "fetch"}
	if shallow {
		args = append(args, "--unshallow")
	}
	return shellquote.Join(append(args, "origin", branch+":refs/remotes/origin/"+branch)...)
}

// MergeBase returns the commit at which HEAD left the branch that it is to be merged into: a pull
// request's base, else the default branch. Both are "" if there is no such branch.
func (r Repository) MergeBase(ctx context.Context) (commit, branch string, err error) {
	branches := []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"}
	wanted := "main"
	pullRequest := false
	for _, variable := range []string{"GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"} {
		if name := os.Getenv(variable); name != "" {
			branches = []string{"origin/" + name, name}
			wanted = name
			pullRequest = true
		}
	}
	for _, candidate := range branches {
		tip, err := r.resolve(ctx, candidate)
		if err != nil {
			return "", "", err
		}
		if tip != "" {
			commit, err = git.Query(ctx, r.dir, "merge-base", "HEAD", tip)
			if commit != "" || err != nil {
				return commit, candidate, err
			}
			if name := strings.TrimPrefix(candidate, "origin/"); name != "HEAD" {
				wanted = name
			}
			break
		}
	}
	lack, shallow := r.lacks(ctx)
	if lack == "" && pullRequest {
		lack = "is of a pull request"
	}
	if lack != "" {
		return "", "", fmt.Errorf("this checkout %s, and lacks the commit that it branched from. Fetch it:\n  %s\n"+
			"or give actions/checkout fetch-depth: 0, or name the old versions with --from",
			lack, fetchCommand(wanted, shallow))
	}
	return "", "", nil
}
