package publish

import (
	"io/fs"

	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// largestExample, in bytes, is about half of a GitHub comment.
const largestExample = 32000

// Example returns the files of a reduced configuration: masked if mayPost lets them pass, and else only by name.
// A part of a configuration would mislead, so of one that is too long it names all.
func Example(j *journal.Journal, files fs.FS, mayPost func(name string) bool) (*report.Example, error) {
	var whole, named report.Example
	size := 0
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		named.OtherFiles = append(named.OtherFiles, j.Mask(name))
		if !mayPost(name) {
			whole.OtherFiles = append(whole.OtherFiles, j.Mask(name))
			return nil
		}
		text, err := fs.ReadFile(files, name)
		file := report.File{Name: j.Mask(name), Text: j.Mask(string(text))}
		whole.Files = append(whole.Files, file)
		size += len(file.Name) + len(file.Text)
		return err
	})
	if size > largestExample {
		return &named, err
	}
	return &whole, err
}
