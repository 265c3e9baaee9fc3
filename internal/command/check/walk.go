package check

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// caseNames lists the cases below root in name order, each by its relative path with slashes.
func caseNames(root string) ([]string, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, fmt.Errorf("%w: give a directory with one subdirectory for each case", err)
	}
	var names []string
	for _, entry := range slices.DeleteFunc(entries, isLeftOut) {
		found := casesAt(root, entry.Name(), entry)
		// Directly in root, a directory is meant as a case. If it holds none, running it says what is wrong.
		if info, err := os.Stat(filepath.Join(root, entry.Name())); len(found) == 0 && (err != nil || info.IsDir()) {
			found = []string{entry.Name()}
		}
		names = append(names, found...)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no subdirectories or recordings: "+
			"put each configuration in a subdirectory of its own", root)
	}
	return names, nil
}

func isLeftOut(entry fs.DirEntry) bool { return strings.ContainsAny(entry.Name()[:1], "._") }

// casesAt lists the cases at and below one entry. A link may be a case, but nothing is looked for behind one.
func casesAt(root, name string, entry fs.DirEntry) (names []string) {
	if strings.HasSuffix(strings.TrimSuffix(name, ".zip"), recording.Extension) {
		return []string{name}
	}
	dir := filepath.Join(root, filepath.FromSlash(name))
	if !disk.IsDir(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []string{name} // running it reports the error
	}
	if slices.ContainsFunc(entries, marksCase) {
		names = []string{name}
		if !isIndex(entry.Name()) || !callsNoModule(dir) {
			return names
		}
	}
	if !entry.IsDir() {
		return names
	}
	for _, below := range slices.DeleteFunc(entries, isLeftOut) {
		names = append(names, casesAt(root, path.Join(name, below.Name()), below)...)
	}
	return names
}

func marksCase(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && (tflang.IsConfigFile(name) || name == casefile.Name || name == "terragrunt.hcl")
}

// isIndex reports whether providers' documentation uses a directory of this name for one sub-directory of examples
// for each type. A stray file in there must not hide them all.
func isIndex(directory string) bool {
	return slices.Contains([]string{
		"resources", "data-sources", "ephemeral-resources", "list-resources", "functions", "actions",
	}, directory)
}

// callsNoModule reports whether it is certain that a configuration's sub-directories are not its modules.
func callsNoModule(dir string) bool {
	outline, err := tflang.ReadOutline(dir)
	return err == nil && len(outline.Calls) == 0
}

// named keeps the cases that --case names, by their own names or by a directory above them.
func named(cases []testCase, wanted []string) ([]testCase, error) {
	if len(wanted) == 0 {
		return cases, nil
	}
	chosen := map[string]bool{}
	for _, want := range wanted {
		prefix := path.Clean(filepath.ToSlash(want)) + "/"
		found := false
		for _, c := range cases {
			if strings.HasPrefix(c.name+"/", prefix) {
				chosen[c.name] = true
				found = true
			}
		}
		if !found {
			return nil, fmt.Errorf("--case %q names no case: give its path within the directory, such as %s",
				want, cases[0].name)
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c testCase) bool { return !chosen[c.name] }), nil
}

// A Shard is one of several jobs, to which cases are dealt out in turn. Index begins at 1. The zero value has them all.
type Shard struct{ Index, Count int }

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s Shard) of(cases []testCase) (own []testCase) {
	for i, c := range cases {
		if s.Count == 0 || i%s.Count == s.Index-1 {
			own = append(own, c)
		}
	}
	return own
}
