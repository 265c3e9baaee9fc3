package upgrade

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// omission returns the edit that leaves out the argument or block at a line. If that is a whole resource, data
// source or module call, block is its address within its module. file is nil if it is not one of the user's own.
func omission(file *tflang.File, line int) (_ tflang.Edit, block string, can bool) {
	if file == nil || tflang.IsJSON(file.Name) { // in JSON, nothing tells an argument from a block or a label
		return tflang.Edit{}, "", false
	}
	elements := file.ElementsAt(line)
	if len(elements) == 0 {
		return tflang.Edit{}, "", false
	}
	top := elements[0]
	inner := elements[len(elements)-1]
	// An error about a whole block is placed at its first line, which a short block shares with an argument.
	if top.Range.Start.Line == line {
		inner = top
	}
	edit := tflang.Edit{File: file, Range: inner.Range}
	switch {
	case top.Name == "terraform" || top.Name == "variable":
		return edit, "", false
	case !inner.IsBlock && (top.Name == "locals" || top.Name == "output"):
		edit.Text = inner.Name + " = null" // others may refer to it
	case inner.Range != top.Range:
	case top.Name == "provider" || top.Name == "locals":
		return edit, "", false
	case top.Name == "resource":
		block = strings.Join(top.Labels, ".")
	default:
		block = strings.Join(append([]string{top.Name}, top.Labels...), ".")
	}
	return edit, block, true
}
