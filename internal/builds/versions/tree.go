package versions

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A WorkTree is the user's files as they are.
type WorkTree struct {
	Root string // the root module
	// Above is how many directories above it may hold a version file.
	Above int
}

// Dir implements Tree.
func (t WorkTree) Dir(_ context.Context, relative string) (string, error) {
	return filepath.Join(t.Root, filepath.FromSlash(relative)), nil
}

// Depth implements Tree.
func (t WorkTree) Depth() int { return t.Above }

// A commitTree is the files of a commit. It copies those that matter into scratch, and never touches the work tree.
type commitTree struct {
	repo    Repository
	commit  string
	scratch string
}

func (t commitTree) Depth() int { return t.repo.WorkTree().Above }

func (t commitTree) Dir(ctx context.Context, relative string) (string, error) {
	inRepo := path.Join(t.repo.prefix, relative)
	if !filepath.IsLocal(inRepo) { // outside the repository, so it has no other version
		return t.repo.WorkTree().Dir(ctx, relative)
	}
	dir := filepath.Join(t.scratch, filepath.FromSlash(inRepo))
	listing, err := git.Run(ctx, t.repo.dir, "--literal-pathspecs",
		"ls-tree", "-z", "--full-tree", "--name-only", t.commit, inRepo+"/")
	if err != nil {
		return "", err
	}
	names := slices.DeleteFunc(strings.Split(listing, "\x00"), func(name string) bool { return !namesVersions(name) })
	var request strings.Builder
	for _, name := range names {
		request.WriteString(t.commit + ":" + name + "\n")
	}
	objects, err := git.WithInput(ctx, t.repo.dir, request.String(), "cat-file", "--batch", "--follow-symlinks")
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	answers := bufio.NewReader(strings.NewReader(objects + "\n"))
	for _, name := range names {
		content, isFile, err := readObject(answers)
		if err == nil && isFile {
			err = os.WriteFile(filepath.Join(dir, path.Base(name)), content, 0o600)
		}
		if err != nil {
			return "", fmt.Errorf("reading %s from git: %w", name, err)
		}
	}
	return dir, nil
}

func namesVersions(name string) bool {
	base := path.Base(name)
	return !strings.Contains(name, "\n") && (tflang.IsConfigFile(base) ||
		base == tflang.LockFileName || base == terraformVersionFile || base == toolVersionsFile)
}

// readObject reads one answer of `git cat-file --batch`: a line that ends in a size, and then that many bytes.
func readObject(answers *bufio.Reader) (content []byte, isFile bool, err error) {
	header, err := answers.ReadString('\n')
	fields := strings.Fields(header)
	if err != nil || len(fields) < 2 {
		return nil, false, io.ErrUnexpectedEOF
	}
	size, err := strconv.Atoi(fields[len(fields)-1])
	if err != nil {
		return nil, false, errors.New("it is " + fields[len(fields)-1])
	}
	content = make([]byte, size+1)
	_, err = io.ReadFull(answers, content)
	return content[:size], fields[1] == "blob", err
}
