package tflang

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// An Edit puts other text in the place of a part of a file. The lines after it keep their numbers if it is no longer.
type Edit struct {
	File *File
	// Range carries the path by which the file was read.
	Range hcl.Range
	Text  string
}

// Apply returns the texts of the files that some edits are for, by path. An edit inside another is left out.
func Apply(edits []Edit) map[string][]byte {
	texts := map[string][]byte{}
	done := map[string]int{} // how much of each file has been copied or replaced
	files := map[string]*File{}
	for _, e := range slices.SortedStableFunc(slices.Values(edits), outermostFirst) {
		path := e.Range.Filename
		if e.Range.Start.Byte < done[path] {
			continue
		}
		old := e.File.Bytes[e.Range.Start.Byte:e.Range.End.Byte]
		lost := max(0, bytes.Count(old, []byte("\n"))-bytes.Count([]byte(e.Text), []byte("\n")))
		texts[path] = slices.Concat(texts[path], e.File.Bytes[done[path]:e.Range.Start.Byte],
			[]byte(e.Text), bytes.Repeat([]byte("\n"), lost))
		done[path] = e.Range.End.Byte
		files[path] = e.File
	}
	for path, file := range files {
		texts[path] = append(texts[path], file.Bytes[done[path]:]...)
	}
	return texts
}

func outermostFirst(a, b Edit) int {
	return cmp.Or(a.Range.Start.Byte-b.Range.Start.Byte, b.Range.End.Byte-a.Range.End.Byte)
}

// Quote writes a string as the file's syntax does.
func (f *File) Quote(text string) string {
	if IsJSON(f.Name) {
		quoted, _ := json.Marshal(text) // a string cannot fail
		return string(quoted)
	}
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}
