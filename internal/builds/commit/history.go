package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/git"
)

// A step is one commit on a line of history.
type step struct {
	hash string
	// merged lists the commit's parents other than the one that the line comes from.
	merged []string
	parent string
}

// resolve returns the commit that a full ref names, or "" if there is no such ref.
func (r *Repo) resolve(ctx context.Context, ref string) (string, error) {
	// rev-parse would read a name such as v1.0.0~1 as an expression.
	if name, err := r.query(ctx, "show-ref", "--", ref); name == "" {
		return "", err
	}
	return r.query(ctx, "rev-parse", "--quiet", "--verify", ref+"^{commit}")
}

// tag finds a release's tag, with or without the v.
func (r *Repo) tag(ctx context.Context, version string) (name, hash string, err error) {
	version = strings.TrimPrefix(version, "v")
	for _, name := range []string{"v" + version, version} {
		if hash, err := r.resolve(ctx, "refs/tags/"+name); hash != "" || err != nil {
			return name, hash, err
		}
	}
	return "", "", unanswered(fmt.Sprintf(
		"The repository has no tag v%s or %s; if it is a local clone, run git fetch --tags in it.", version, version))
}

// mergeBase returns "" for commits that share no history.
func (r *Repo) mergeBase(ctx context.Context, a, b string) (string, error) {
	return r.query(ctx, "merge-base", a, b)
}

// defaultBranch returns the branch that releases are made from, and its tip.
func (r *Repo) defaultBranch(ctx context.Context) (name, tip string, err error) {
	for _, name := range r.branchGuesses(ctx) {
		local, err := r.resolve(ctx, "refs/heads/"+name)
		if err != nil {
			return "", "", err
		}
		tracked, err := r.resolve(ctx, "refs/remotes/origin/"+name)
		if err != nil {
			return "", "", err
		}
		if local != "" && tracked != "" {
			// People fetch without pulling, so the local branch counts only if it is ahead.
			if base, err := r.mergeBase(ctx, local, tracked); base == tracked || err != nil {
				return name, local, err
			}
		}
		if tip := cmp.Or(tracked, local); tip != "" {
			return name, tip, nil
		}
	}
	return "", "", unanswered("The repository has no default branch to look for an unreleased fix on.")
}

// branchGuesses lists names for the default branch, likeliest first. A server's
// HEAD names it, but a local clone may have any branch checked out.
func (r *Repo) branchGuesses(ctx context.Context) []string {
	var names []string
	if r.checkout != "" {
		if ref, err := git.Run(ctx, r.checkout, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"); err == nil {
			names = append(names, strings.TrimPrefix(ref, "refs/remotes/origin/"))
		}
		names = append(names, "main", "master")
	}
	if r.head != "" {
		names = append(names, strings.TrimPrefix(r.head, "refs/heads/"))
	}
	return names
}

// line returns the commits from one commit to a descendant, oldest first, with
// both ends. It follows first parents, except where only another parent leads
// back to from.
func (r *Repo) line(ctx context.Context, from, to string) ([]step, error) {
	out, err := r.git(ctx, "rev-list", "--parents", "--ancestry-path", from+".."+to, "--")
	if err != nil {
		return nil, err
	}
	parents := map[string][]string{from: nil}
	for row := range strings.Lines(out) {
		hashes := strings.Fields(row)
		parents[hashes[0]] = hashes[1:]
	}
	var line []step
	for hash := to; hash != from; {
		all := parents[hash]
		i := slices.IndexFunc(all, func(p string) bool { _, ok := parents[p]; return ok })
		if i < 0 {
			return nil, fmt.Errorf("commit %s does not descend from %s", short(to), short(from))
		}
		line = append(line, step{hash: hash, parent: all[i], merged: slices.Concat(all[:i], all[i+1:])})
		hash = all[i]
	}
	line = append(line, step{hash: from})
	slices.Reverse(line)
	return line, nil
}
