package versions

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A Checkout is a copy of a commit. Beside its files are links to those of the user's that git does not track,
// and to whatever lies around the repository, so that the configuration finds there what it would at home.
type Checkout struct {
	// Dir is the root module. It is missing if the commit has none there.
	Dir string

	top, copied string
}

// Checkout writes a commit into scratch, an empty directory. It changes nothing in the repository.
func (r Repository) Checkout(ctx context.Context, commit, scratch string) (Checkout, error) {
	top := r.Top()
	scratch, err := filepath.EvalSymlinks(scratch)
	if err != nil {
		return Checkout{}, err
	}
	c := Checkout{top: top, copied: filepath.Join(scratch, "files", strings.TrimPrefix(top, filepath.VolumeName(top)))}
	c.Dir = c.Path(r.dir)
	if err := os.MkdirAll(c.copied, 0o700); err != nil {
		return c, err
	}
	linkSurroundings(top, c.copied)
	if err := writeCommit(ctx, top, commit, c.copied, scratch); err != nil {
		return c, fmt.Errorf("cannot copy commit %.10s: %w", commit, err)
	}
	return c, c.copyInstalledModules(r.dir)
}

// Path returns where a path of the user's is in the checkout. One outside the repository stays as it is.
func (c Checkout) Path(users string) string {
	relative, err := filepath.Rel(c.top, users)
	if err != nil || !filepath.IsLocal(relative) {
		return users
	}
	return filepath.Join(c.copied, relative)
}

// AtHome returns a text with the user's paths in place of the checkout's.
func (c Checkout) AtHome(text string) string {
	return strings.ReplaceAll(text, filepath.ToSlash(c.copied), filepath.ToSlash(c.top))
}

// linkSurroundings makes whatever lies beside a directory, and beside those above it, appear beside its copy.
func linkSurroundings(dir, copied string) {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		copied = filepath.Dir(copied)
		entries, _ := os.ReadDir(dir) // it need not be readable
		for _, entry := range entries {
			// This fails for the way to the copy. If it fails for what is needed, reading the configuration says so.
			_ = os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(copied, entry.Name()))
		}
	}
}

// writeCommit copies a commit of the repository at top into an empty directory, through an index of its own.
func writeCommit(ctx context.Context, top, commit, to, scratch string) error {
	indexDir, err := os.MkdirTemp(scratch, "index")
	if err != nil {
		return err
	}
	index := map[string]string{"GIT_INDEX_FILE": filepath.Join(indexDir, "index")}
	if _, err := git.WithEnv(ctx, top, index, "-c", "core.splitIndex=false", "read-tree", commit); err != nil {
		return err
	}
	prefix := "--prefix=" + filepath.ToSlash(to) + "/"
	if _, err := git.WithEnv(ctx, top, index, "checkout-index", "--all", prefix); err != nil {
		return err
	}
	entries, err := git.WithEnv(ctx, top, index, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		submodule := filepath.Join(top, name)
		if len(fields) < 2 || fields[0] != submoduleMode || !disk.Exists(filepath.Join(submodule, ".git")) {
			continue
		}
		if err := writeCommit(ctx, submodule, fields[1], filepath.Join(to, name), scratch); err != nil {
			return fmt.Errorf("in the submodule %s: %w", name, err)
		}
	}
	return linkUntracked(ctx, top, to)
}

const submoduleMode = "160000"

// linkUntracked adds the state, the variable files and whatever else git does not track.
func linkUntracked(ctx context.Context, top, to string) error {
	list := []string{"ls-files", "--others", "--directory", "--exclude-standard", "-z"}
	added, err := git.Run(ctx, top, list...)
	if err != nil {
		return err
	}
	ignored, err := git.Run(ctx, top, append(list, "--ignored")...)
	if err != nil {
		return err
	}
	// A configuration file that is not ignored is one that the work tree adds.
	names := slices.DeleteFunc(strings.Split(added, "\x00"), isConfigFile)
	names = slices.Concat(names, strings.Split(ignored, "\x00"), []string{".git"})
	root, err := os.OpenRoot(to) // no link of the commit's may lead a write back to the user's files
	if err != nil {
		return err
	}
	for _, name := range names {
		name = filepath.Clean(filepath.FromSlash(name))
		if name != "." && filepath.Base(name) != tflang.LockFileName { // which is the work tree's, ignored or not
			_ = root.Symlink(filepath.Join(top, name), name) // the commit may have the file, or lack its directory
		}
	}
	return root.Close()
}

// copyInstalledModules gives the checkout the user's downloaded modules as its own, at the same relative paths.
// Terraform then keeps those that the commit allows, as it would after `git checkout`.
func (c Checkout) copyInstalledModules(dir string) error {
	const dataDir = ".terraform"
	users := filepath.Join(dir, dataDir)
	link := filepath.Join(c.Dir, dataDir)
	resolved, _ := filepath.EvalSymlinks(c.Dir)
	if target, _ := os.Readlink(link); target != users || resolved != c.Dir {
		return nil
	}
	entries, _ := os.ReadDir(users) // without them, the modules are downloaded
	errs := []error{os.Remove(link), os.Mkdir(link, 0o700)}
	for _, entry := range entries {
		from := filepath.Join(users, entry.Name())
		if entry.Name() == "modules" {
			errs = append(errs, os.CopyFS(filepath.Join(link, entry.Name()), os.DirFS(from)))
		} else {
			errs = append(errs, os.Symlink(from, filepath.Join(link, entry.Name())))
		}
	}
	return errors.Join(errs...)
}

func isConfigFile(name string) bool { return tflang.IsConfigFile(path.Base(name)) }
