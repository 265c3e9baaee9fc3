package versions

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Top is the top of the work tree.
func (r Repository) Top() string {
	top := r.dir
	for range r.Depth() {
		top = filepath.Dir(top)
	}
	return top
}

// Files returns the path of every file in the repository that git tracks or would add.
func (r Repository) Files(ctx context.Context) ([]string, error) {
	names, err := r.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	return r.pathsOf(names), err
}

func (r Repository) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := git.Run(ctx, r.Top(), args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// FilesAt returns the path that each file of a commit has in the work tree.
func (r Repository) FilesAt(ctx context.Context, commit string) ([]string, error) {
	names, err := r.list(ctx, "ls-tree", "-z", "-r", "--name-only", commit)
	return r.pathsOf(names), err
}

func (r Repository) pathsOf(names []string) (paths []string) {
	top := r.Top()
	for _, name := range names {
		paths = append(paths, filepath.Join(top, name))
	}
	return paths
}

// Changes returns the paths of the files that differ from a commit's. Each has the text that it had there,
// if its base name is wanted. A text is empty if there was no such file.
func (r Repository) Changes(ctx context.Context, commit string, wanted func(string) bool) (map[string][]byte, error) {
	added, err := r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	// Unlike diff, this never writes the index. It also lists the files that were only touched.
	names, err := r.list(ctx, "diff-index", "-z", "--name-only", "--no-renames", commit, "--")
	if err != nil {
		return nil, err
	}
	names = slices.Concat(names, added)
	texts, err := r.textsAt(ctx, commit, names, wanted)
	if err != nil {
		return nil, err
	}
	changes := map[string][]byte{}
	for i, file := range r.pathsOf(names) {
		if text, isRead := texts[names[i]]; !isRead || !holds(file, text) {
			changes[file] = asUTF8(text)
		}
	}
	return changes, nil
}

func holds(file string, text []byte) bool {
	now, err := os.ReadFile(file)
	return err == nil && bytes.Equal(now, text)
}

func asUTF8(text []byte) []byte {
	decoded, _ := io.ReadAll(tflang.Decode(bytes.NewReader(text))) // what is left of a faulty one differs too
	return decoded
}

// Bases returns a ref's commit, or if that is "", the merge base and HEAD.
// They are not complete if there is no default branch to have a merge base with.
func (r Repository) Bases(ctx context.Context, ref string) (commits []string, complete bool, err error) {
	if ref != "" {
		commit, err := r.Commit(ctx, ref)
		return []string{commit}, true, err
	}
	head, err := r.Commit(ctx, "HEAD")
	if err != nil {
		return nil, false, err
	}
	mergeBase, _, err := r.MergeBase(ctx)
	if mergeBase == "" || mergeBase == head {
		return []string{head}, mergeBase != "", err
	}
	return []string{mergeBase, head}, true, err
}

// textsAt reads those of a commit's files that are wanted.
func (r Repository) textsAt(
	ctx context.Context, commit string, names []string, wanted func(string) bool,
) (map[string][]byte, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !wanted(path.Base(name)) || strings.Contains(name, "\n")
	})
	var request strings.Builder
	for _, name := range names {
		request.WriteString(commit + ":" + name + "\n")
	}
	objects, err := git.WithInput(ctx, r.Top(), request.String(), "cat-file", "--batch")
	answers := bufio.NewReader(strings.NewReader(objects + "\n"))
	texts := map[string][]byte{}
	for _, name := range names {
		texts[name] = readObject(answers) // a new file has none
	}
	return texts, err
}
