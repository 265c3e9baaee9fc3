package commit

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/git"
)

const embedDirective = "go:embed"

// inertExtensions are kinds of file that go build reads only through go:embed.
var inertExtensions = []string{
	".md", ".markdown", ".mdx", ".rst", ".html", ".erb", ".tmpl", ".png", ".jpg", ".gif", ".svg",
	".yml", ".yaml", ".json", ".tf", ".tfvars", ".hcl", ".sh", ".txt",
}

// significant drops from a line the commits that build the same binary as the
// commit before them. It keeps the first.
func (r *Repo) significant(ctx context.Context, line []step) ([]step, error) {
	// Any file may matter to a command that we know nothing about.
	if r.opts.BuildCommand != "" {
		return line, nil
	}
	embedders, err := r.embedders(ctx, line)
	if err != nil {
		return nil, err
	}
	changes, err := r.changes(ctx, line)
	if err != nil {
		return nil, err
	}
	kept := []step{line[0]}
	for _, s := range line[1:] {
		if slices.ContainsFunc(changes[s.hash], func(file string) bool { return !inert(file, embedders) }) {
			kept = append(kept, s)
		}
	}
	return kept, nil
}

// inert reports whether go build is sure to ignore a file. A Go file can embed
// anything in or below its own directory, and nothing else.
func inert(file string, embedders []string) bool {
	for _, embedder := range embedders {
		if dir := path.Dir(embedder); dir == "." || strings.HasPrefix(file, dir+"/") {
			return false
		}
	}
	return path.Base(file) != "modules.txt" &&
		(strings.HasSuffix(file, "_test.go") || slices.Contains(inertExtensions, path.Ext(file)))
}

// embedders lists the Go files that mention go:embed anywhere on the line.
func (r *Repo) embedders(ctx context.Context, line []step) ([]string, error) {
	sources := []string{"--", "*.go", ":!*_test.go"}
	first := line[0].hash
	grep := []string{"grep", "--no-color", "--text", "-z", "-l", "-F", embedDirective, first}
	out, err := r.query(ctx, append(grep, sources...)...)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, found := range splitNUL(out) {
		files = append(files, strings.TrimPrefix(found, first+":"))
	}
	later, err := r.changes(ctx, line, append([]string{"--text", "-G" + embedDirective}, sources...)...)
	for _, changed := range later {
		files = append(files, changed...)
	}
	return files, err
}

// changes lists the files in which each commit differs from the one before it on
// the line, with one run of git.
func (r *Repo) changes(ctx context.Context, line []step, filter ...string) (map[string][]string, error) {
	var pairs strings.Builder
	for _, s := range line[1:] {
		fmt.Fprintln(&pairs, s.hash, s.parent)
	}
	args := []string{"diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"}
	out, err := git.WithInput(ctx, r.tree, pairs.String(), append(args, filter...)...)
	changes := map[string][]string{}
	// A commit's hash is followed by two fields for each file: ":modes hashes status" and the path.
	hash := ""
	for fields := splitNUL(out); len(fields) > 0; fields = fields[1:] {
		if strings.HasPrefix(fields[0], ":") && len(fields) > 1 {
			fields = fields[1:]
			changes[hash] = append(changes[hash], fields[0])
		} else {
			hash = fields[0]
		}
	}
	return changes, err
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 })
}
