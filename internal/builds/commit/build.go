package commit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/shellfile"
)

const (
	buildTimeout = time.Hour
	outputKept   = 500 // bytes from the end of a failed build's output
)

// A buildError says why a commit does not build. Other errors end the search.
type buildError struct{ reason string }

func (e *buildError) Error() string { return e.reason }

// try builds a commit and probes it. It returns no verdict for a commit that
// does not build, and r.broken then says why. Such failures are not cached, as
// the cause may be the network.
func (r *Repo) try(ctx context.Context, hash string, probe Probe) (bisect.Verdict, error) {
	if r.broken[hash] != nil {
		return "", nil
	}
	name := r.binaryName()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	origin := "git " + r.opts.BuildCommand + shellfile.Digest(r.opts.BuildCommand)
	key := cache.Key{Name: r.binaryName(), Version: hash, Origin: origin}
	entry, err := r.opts.Cache.Build(ctx, key, func(dir string) error {
		r.opts.Progress("Building commit " + short(hash))
		return r.build(ctx, hash, filepath.Join(dir, name))
	})
	if broken, ok := errors.AsType[*buildError](err); ok {
		r.broken[hash] = broken
		r.opts.Progress(fmt.Sprintf("Commit %s does not build: %s", short(hash), broken))
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer entry.Release()
	return probe(ctx, short(hash), filepath.Join(entry.Dir, name))
}

func (r *Repo) build(ctx context.Context, hash, target string) error {
	// Nothing from the last build may stay: it could pass for this one's result.
	if _, err := r.git(ctx, "checkout", "--quiet", "--force", "--detach", hash, "--"); err != nil {
		return err
	}
	if _, err := r.git(ctx, "clean", "-ffdxq"); err != nil {
		return err
	}
	bin := filepath.Join(r.dir, "bin")
	if err := errors.Join(robustio.RemoveAll(bin), os.Mkdir(bin, 0o700)); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	cmd, err := r.buildCommand(limited, filepath.Join(bin, filepath.Base(target)))
	if err != nil {
		return err
	}
	var output tail
	cmd.Stdout = &output
	cmd.Stderr = &output
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return &buildError{"it was still building after an hour"}
	case err != nil && trial.FetchFailed(string(output)):
		return fmt.Errorf("commit %s could not be built now, and that could change the answer: %s. "+
			"Try again with --resume", short(hash), git.Plain(string(output)))
	case err != nil:
		return &buildError{git.Plain(fmt.Sprintf("%s (%v)", output, err))}
	}
	built, err := r.findBuilt(ctx, bin)
	if err != nil {
		return err
	}
	return disk.CopyFile(built, target, 0o755)
}

func (r *Repo) buildCommand(ctx context.Context, output string) (*exec.Cmd, error) {
	// Many Makefiles run go install, which would replace the user's own build.
	env := map[string]string{"TFBISECT_OUTPUT": output, "GOBIN": filepath.Dir(output), "GOWORK": "off"}
	if _, err := os.Stat(filepath.Join(r.tree, "go.work")); err == nil {
		env["GOWORK"] = filepath.Join(r.tree, "go.work")
	}
	switch {
	case r.opts.BuildCommand == "":
		// Providers are released without cgo. Without -buildmode, a library at the
		// top of the repository would build into an archive.
		env["CGO_ENABLED"] = "0"
		env["GOOS"] = runtime.GOOS
		env["GOARCH"] = runtime.GOARCH
		return git.Command(ctx, r.tree, "go", env, "build", "-buildmode=exe", "-trimpath", "-buildvcs=false",
			"-ldflags=-s -w", "-o", output, ".")
	case runtime.GOOS == "windows":
		// Quotes do not survive as an argument to cmd.
		script := filepath.Join(r.dir, "build.cmd")
		if err := os.WriteFile(script, []byte("@echo off\r\n"+r.opts.BuildCommand+"\r\n"), 0o600); err != nil {
			return nil, err
		}
		return git.Command(ctx, r.tree, "cmd", env, "/d", "/c", script)
	}
	return git.Command(ctx, r.tree, "sh", env, "-c", "--", r.opts.BuildCommand)
}

// findBuilt looks for the binary in bin, then among the work tree's new files.
func (r *Repo) findBuilt(ctx context.Context, bin string) (string, error) {
	entries, err := os.ReadDir(bin)
	if err != nil {
		return "", err
	}
	var installed []string
	for _, e := range entries {
		installed = append(installed, e.Name())
	}
	found := r.providersAmong(bin, installed)
	if len(found) == 0 {
		untracked, err := r.git(ctx, "ls-files", "--others", "-z")
		if err != nil {
			return "", err
		}
		found = r.providersAmong(r.tree, splitNUL(untracked))
	}
	if len(found) != 1 {
		return "", &buildError{fmt.Sprintf(
			"the command left %d files named %s, not one; have it write the binary to $TFBISECT_OUTPUT",
			len(found), r.binaryName())}
	}
	return found[0], nil
}

func (r *Repo) providersAmong(dir string, files []string) (found []string) {
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".exe")
		if name != r.binaryName() && !strings.HasPrefix(name, r.binaryName()+"_v") {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, file)); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			found = append(found, filepath.Join(dir, file))
		}
	}
	return found
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-outputKept):]
	return len(p), nil
}
