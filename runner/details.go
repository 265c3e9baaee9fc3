package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
)

// A Detail is one value that a change alters.
type Detail struct {
	Path string // such as tags.team or rule[0].port
	// Before and After are written as in a plan, and are never cut short.
	// What the plan marks as sensitive on either side is hidden on both.
	Before, After string
	Forces        bool // the replacement
}

const (
	maxDetails    = 50
	sensitiveText = "(sensitive value)"
	unknownText   = "(known after apply)"
)

// details lists the values that differ between the two sides of a change. Paths begin with root.
func details(root string, c *tfjson.Change) []Detail {
	var forcing, others []Detail
	before := planValue{value: c.Before, sensitive: c.BeforeSensitive}
	after := planValue{value: c.After, sensitive: c.AfterSensitive, unknown: c.AfterUnknown}
	walkDifferences(nil, before, after, func(path []step, before, after planValue) {
		hide := before.sensitive == true || after.sensitive == true
		d := Detail{Path: pathText(root, path), Before: before.text(hide), After: after.text(hide)}
		if d.Path == "" && !hide && after.unknown != true {
			return // a resource's attribute is the same whether it is null or absent
		}
		d.Forces = forcesReplacement(path, c.ReplacePaths)
		if d.Forces {
			forcing = append(forcing, d)
		} else {
			others = append(others, d)
		}
	})
	all := append(forcing, others...)
	return all[:min(len(all), maxDetails)]
}

// A step is the key of an object or, if isIndex, a position in a list.
type step struct {
	key     string
	index   int
	isIndex bool
}

// A planValue is a value from a plan's JSON, with its marks. A mark is true, or has the value's shape.
type planValue struct{ value, sensitive, unknown any }

func (v planValue) child(s step) planValue {
	return planValue{element(v.value, s), element(v.sensitive, s), element(v.unknown, s)}
}

func element(collection any, s step) any {
	if list, ok := collection.([]any); ok && s.isIndex && s.index < len(list) {
		return list[s.index]
	}
	if object, ok := collection.(map[string]any); ok && !s.isIndex {
		return object[s.key]
	}
	return nil
}

func marksAnything(mark any) bool {
	switch mark := mark.(type) {
	case []any:
		return slices.ContainsFunc(mark, marksAnything)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(mark)), marksAnything)
	}
	return mark == true
}

// walkDifferences visits the smallest values that differ, and reports whether there are any.
func walkDifferences(path []step, before, after planValue, visit func(path []step, before, after planValue)) bool {
	if !marksAnything(after.unknown) && reflect.DeepEqual(before.value, after.value) {
		return false
	}
	collections := []any{before.value, after.value}
	if after.unknown != false {
		collections = append(collections, after.unknown) // it has the keys whose values are unknown
	}
	within := false
	// Even the keys of a sensitive value are secret.
	if before.sensitive != true && after.sensitive != true {
		for _, s := range stepsInto(collections) {
			within = walkDifferences(append(slices.Clip(path), s), before.child(s), after.child(s), visit) || within
		}
	}
	// Collections may differ only in elements that are null, as {a = null} does from null.
	if !within {
		visit(path, before, after)
	}
	return true
}

// stepsInto returns the keys or positions in the values, or none unless they are all objects or all lists.
func stepsInto(values []any) []step {
	keys := map[string]any{}
	length := 0
	for _, value := range values {
		switch value := value.(type) {
		case map[string]any:
			maps.Copy(keys, value)
		case []any:
			length = max(length, len(value))
		case nil:
		default:
			return nil
		}
	}
	if len(keys) > 0 && length > 0 {
		return nil
	}
	var steps []step
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		steps = append(steps, step{key: key})
	}
	for index := range length {
		steps = append(steps, step{index: index, isIndex: true})
	}
	return steps
}

func (v planValue) text(hide bool) string {
	switch {
	case v.value == nil && v.unknown != true:
		return "null"
	case hide:
		return sensitiveText
	case v.unknown == true:
		return unknownText
	}
	switch value := v.value.(type) {
	case string:
		return strconv.Quote(value)
	case []any:
		return "[" + ellipsis(len(value)) + "]"
	case map[string]any:
		return "{" + ellipsis(len(value)) + "}"
	}
	return fmt.Sprint(v.value)
}

func ellipsis(elements int) string {
	if elements == 0 {
		return ""
	}
	return "..."
}

func pathText(root string, path []step) string {
	text := root
	for _, s := range path {
		switch {
		case s.isIndex:
			text += "[" + strconv.Itoa(s.index) + "]"
		case hclsyntax.ValidIdentifier(s.key):
			text += "." + s.key
		default:
			text += "[" + strconv.Quote(s.key) + "]"
		}
	}
	return strings.TrimPrefix(text, ".")
}

// forcesReplacement reports whether path lies in, or holds, one of a plan's replace paths.
func forcesReplacement(path []step, replacePaths []any) bool {
	return slices.ContainsFunc(replacePaths, func(replacePath any) bool {
		steps, _ := replacePath.([]any)
		for i, s := range path[:min(len(path), len(steps))] {
			if s.isIndex && steps[i] != json.Number(strconv.Itoa(s.index)) || !s.isIndex && steps[i] != s.key {
				return false
			}
		}
		return len(steps) > 0
	})
}
