package workspace

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// pathWord matches one word of a command line or of a list of paths.
var pathWord = lazyregexp.New("[^\\s\"'`=:;,|&<>()]+")

// addMentioned adds the files that a sketched string may name. moduleDir is
// empty for a fetched module, whose own package has been copied whole.
func (t *tree) addMentioned(s, rootDir, moduleDir string) error {
	s = strings.ReplaceAll(s, `\`, "/")
	words := pathWord.FindAllString(s, -1)
	for i, word := range append([]string{s}, words...) { // the whole may be one name with spaces
		if !mention.MayNameMore(word) || i > 0 && (word == s || mention.OnlyDots(word)) {
			continue
		}
		bases := []string{rootDir, moduleDir}
		sure := moduleDir != ""
		if at := strings.LastIndexAny(word, mention.MarkModule+mention.MarkRoot); at >= 0 {
			bases = []string{rootDir}
			if word[at:at+1] == mention.MarkModule {
				bases = []string{moduleDir}
			}
			word = "." + word[at+1:]
		} else if at := strings.Index(word, "/../"); at > 0 && strings.ContainsAny(word[:at], mention.MarkUnknown+"%$") {
			word = word[at+1:]
			sure = false // after a directory that only Terraform or a shell knows
		}
		partial := false
		if at := strings.IndexAny(word, mention.MarkUnknown+"*?[{%$"); at >= 0 && !disk.Exists(filepath.Join(rootDir, word)) {
			word = word[:at]
			partial = true
		}
		if !mention.MayNameMore(word) || strings.HasPrefix(word, "/") || mention.OnlyDots(word) && !sure {
			continue
		}
		for _, base := range bases {
			if base == "" {
				continue
			}
			err := t.addRelative(base, word, partial)
			if err == nil && !partial { // Terraform's own functions drop "link/.." without following it
				err = t.addRelative(base, path.Clean(word), false)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addRelative follows name from dir step by step, as the kernel does, so that the
// links and directories on the way exist in the copy too. If partial, the last step
// is only the start of a name.
func (t *tree) addRelative(dir, name string, partial bool) error {
	steps := strings.Split(name, "/")
	if partial {
		last := steps[len(steps)-1]
		steps = steps[:len(steps)-1]
		if last == ".." {
			return nil
		} else if last != "" {
			return t.addStartingWith(dir, strings.Join(steps, "/"), last)
		}
	}
	for _, step := range steps {
		next := filepath.Join(dir, step)
		target, err := realPath(next)
		if err != nil || t.excluded(target) {
			return nil // Terraform may be about to create it
		}
		t.addEmptyDir(target)
		if info, err := os.Lstat(next); err == nil && isLink(info.Mode()) && target != next {
			next = realName(next)
			t.links[next] = target
		}
		dir = target
	}
	t.whole = append(t.whole, dir)
	return t.add(dir)
}

func (t *tree) addStartingWith(dir, directory, prefix string) error {
	entries, _ := os.ReadDir(dir + "/" + directory)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) && !skipped(e.Name()) {
			if err := t.addRelative(dir, directory+"/"+e.Name(), false); err != nil {
				return err
			}
		}
	}
	return nil
}
