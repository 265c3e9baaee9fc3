// Package commit narrows a boundary between two releases of a provider to one
// commit, by building the provider from a private clone of its repository.
package commit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/git"
)

// Options says which repository to search and how to build it.
type Options struct {
	Source       string // a path or a URL
	Scratch      string // gets the clone; the caller removes it
	Cache        *cache.Cache
	ProviderType string
	BuildCommand string // a shell command; empty means go build
	Progress     func(string)
}

// A Repo is a private clone. It has one work tree, so it serves one search at a time.
type Repo struct {
	opts     Options
	dir      string // holds the work tree and the files of the current build
	tree     string
	checkout string // the user's repository, if it is a local one
	head     string // the ref that the source's HEAD names, if any
	web      string
	broken   map[string]*buildError
}

// A Probe runs the configuration against an executable that is alone in its
// directory. The label is a short commit hash.
type Probe func(ctx context.Context, label, executable string) (bisect.Verdict, error)

// An End is a release on one side of a boundary, and what it did.
type End struct {
	Version string
	Verdict bisect.Verdict
}

// Open clones the repository. It only reads the source.
func Open(ctx context.Context, opts Options) (*Repo, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("--repo needs git on PATH; install it and run again")
	}
	if _, err := exec.LookPath("go"); err != nil && opts.BuildCommand == "" {
		return nil, errors.New("--repo needs Go on PATH to build the provider; " +
			"install it, or give a command with --build")
	}
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	r := &Repo{opts: opts, broken: map[string]*buildError{}}
	source := opts.Source
	if _, err := os.Stat(source); err == nil {
		if source, err = filepath.Abs(source); err != nil {
			return nil, err
		}
		r.checkout = source
	} else if parseRemote(source) == nil {
		return nil, fmt.Errorf("--repo %q is neither a directory nor a URL; give the provider's git repository",
			withoutCredentials(source, source))
	}
	scratch, err := filepath.Abs(opts.Scratch)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp(scratch, "repo"); err != nil {
		return nil, err
	}
	// Makefiles often name the binary after the directory.
	r.tree = filepath.Join(r.dir, r.binaryName())
	opts.Progress("Cloning " + git.Plain(withoutCredentials(source, source)))
	if err := r.clone(ctx, source); err != nil {
		_ = robustio.RemoveAll(r.dir)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, errors.New(withoutCredentials(fmt.Sprintf(
			"cannot clone %s: %v; "+
				"check that git can clone it without asking for a password, "+
				"or give --repo the top directory of a local clone",
			source, err), source))
	}
	if r.checkout != "" {
		// A repository without an origin has no web address.
		source, _ = git.Run(ctx, r.checkout, "config", "--local", "--get", "remote.origin.url")
	}
	r.web = webURL(source)
	return r, ctx.Err()
}

func (r *Repo) clone(ctx context.Context, source string) error {
	// A local clone keeps most branches as remote-tracking ones, which only a
	// mirror copies. From a server, a mirror would fetch every pull request.
	kind := "--bare"
	if r.checkout != "" {
		kind = "--mirror"
	}
	// Hard links would let a build that writes into .git damage the user's objects.
	_, err := git.Run(ctx, r.dir, "clone", "--quiet", kind, "--no-hardlinks", "--template=", "--", source,
		filepath.Join(r.tree, ".git"))
	if err != nil {
		return err
	}
	if _, err := r.git(ctx, "config", "--local", "core.bare", "false"); err != nil {
		return err
	}
	if r.head, err = r.query(ctx, "symbolic-ref", "--quiet", "HEAD"); err != nil {
		return err
	}
	// Build commands get no remote to push to or to read credentials from.
	_, err = r.git(ctx, "config", "--local", "--remove-section", "remote.origin")
	return err
}

// WebURL returns the repository's address for a browser, without credentials,
// or "" if it is not known.
func (r *Repo) WebURL() string { return r.web }

func (r *Repo) describe(ctx context.Context, hash string) (Commit, error) {
	out, err := r.git(ctx, "rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%s", hash, "--")
	_, subject, _ := strings.Cut(out, "\n")
	return Commit{Hash: hash, Subject: subject, URL: commitURL(r.web, hash)}, err
}

func (r *Repo) binaryName() string { return "terraform-provider-" + r.opts.ProviderType }

func short(hash string) string { return hash[:12] }

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return git.Run(ctx, r.tree, args...)
}

func (r *Repo) query(ctx context.Context, args ...string) (string, error) {
	return git.Query(ctx, r.tree, args...)
}
