package shareable

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

// userMap matches the names of the maps whose keys are the user's, however ordinary.
var userMap = lazyregexp.New(`(?i)(tags|tags_all|labels|annotations|variables|app_?settings)$|` +
	`^(env|for_each|keepers|triggers)$`)

// A jsonRule claims the strings to which a kind of file gives a meaning. path holds the keys above one.
type jsonRule func(path []string, text string, at place) (edits []edit, claimed bool)

// json edits a valid document. rule may be nil.
func (r *rewriter) json(text string, at place, rule jsonRule) []edit {
	w := jsonWalk{rewriter: r, text: text, rule: rule, tokens: json.NewDecoder(strings.NewReader(text))}
	w.tokens.UseNumber()
	w.element(nil, at)
	return w.edits
}

type jsonWalk struct {
	*rewriter
	text   string
	rule   jsonRule
	tokens *json.Decoder
	edits  []edit
}

// next returns a token, its spelling, and where that begins.
func (w *jsonWalk) next() (token json.Token, raw string, start int) {
	before := w.tokens.InputOffset()
	token, _ = w.tokens.Token() // the document is valid
	end := int(w.tokens.InputOffset())
	raw = strings.TrimLeft(w.text[before:end], ",: \t\r\n")
	return token, raw, end - len(raw)
}

func (w *jsonWalk) element(path []string, at place) {
	token, raw, start := w.next()
	switch token := token.(type) {
	case json.Number:
		w.edits = appendAt(w.edits, start, w.number(raw, at))
	case string:
		w.addString(raw, start, func(text string) []edit {
			if w.rule != nil {
				if edits, claimed := w.rule(path, text, at); claimed {
					return edits
				}
			}
			return w.value(text, at)
		})
	case json.Delim:
		for w.tokens.More() {
			if token == '{' {
				w.member(path, at)
			} else {
				item := at
				item.inMap = false // a list of tags has fields such as Key and Value
				w.element(path, item)
			}
		}
		w.next()
	}
}

func (w *jsonWalk) member(path []string, at place) {
	token, raw, start := w.next()
	key, _ := token.(string)
	w.addString(raw, start, func(text string) []edit { return w.key(text, at) })
	inner := at.in(key)
	inner.inMap = at.inMap || userMap.MatchString(key)
	w.element(append(path, key), inner)
}

func (w *jsonWalk) addString(raw string, start int, inner func(string) []edit) {
	w.edits = appendAt(w.edits, start+1, inJSON.through(raw[1:len(raw)-1], inner))
}

// stateRule edits the addresses in a state as their configuration is edited.
func (r *rewriter) stateRule(path []string, text string, at place) ([]edit, bool) {
	switch strings.Join(path, ".") {
	case "terraform_version":
		return nil, true
	case "resources.module", "resources.mode", "resources.type", "resources.name", "resources.each",
		"resources.provider", "resources.instances.status", "resources.instances.dependencies",
		"resources.instances.sensitive_attributes.type", "resources.instances.sensitive_attributes.value":
		return r.reference(text, at), true
	}
	return nil, false
}

// configRule leaves the providers' sources and versions in a configuration that is written in JSON.
func configRule(path []string, _ string, _ place) ([]edit, bool) {
	return nil, len(path) > 1 && path[0] == "terraform" && slices.Contains(requirements, path[1])
}

var requirements = []string{"required_providers", "required_version"}
