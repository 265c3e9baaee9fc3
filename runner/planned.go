package runner

import (
	"encoding/json"
	"reflect"

	tfjson "github.com/hashicorp/terraform-json"
)

// plannedValues returns, as JSON, each known attribute that a change sets: for an update, those that it changes.
func plannedValues(c *tfjson.Change) map[string]string {
	before, _ := c.Before.(map[string]any)
	after, _ := c.After.(map[string]any)
	values := map[string]string{}
	for name, value := range after {
		if !c.Actions.Update() || !reflect.DeepEqual(before[name], value) {
			values[name] = plannedText(value)
		}
	}
	return values
}

func plannedText(value any) string {
	text, _ := json.Marshal(withoutUnset(value)) // it has come from JSON
	return string(text)
}

// withoutUnset leaves out the fields that are empty, as another release may add such a field to a block.
// It returns nil for a value that is empty itself, as releases also differ on whether that is null.
func withoutUnset(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, field := range value {
			field = withoutUnset(field)
			if field != nil && field != false && field != json.Number("0") {
				kept[name] = field
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, element := range value {
			kept = append(kept, withoutUnset(element))
		}
		if kept == nil {
			return nil
		}
		return kept
	case string:
		if value == "" {
			return nil
		}
	}
	return value
}
