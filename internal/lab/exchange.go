package lab

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

// An exchange is what has passed between Terraform and the providers in one run. It has the values that no input
// holds: those of data sources, of ephemeral resources, and of resources that were made or have changed.
type exchange struct {
	// values are in the order in which they first passed, and each is there once.
	values []passedValue
	known  map[passedValue]bool
	// checked counts the values that have been held against the schemas.
	checked int
	// fields are those of the JSON documents among the marked values.
	fields []string
}

type passedValue struct {
	block    protodata.Block
	returned bool
	path     string // the names, each ended by pathEnd
	value    string
}

const pathEnd = "\x00"

// isID reports whether a value is a block's id, which any plan prints.
func (v passedValue) isID() bool { return v.returned && v.path == "id"+pathEnd }

// add returns those of an object's new values that are secret by their name or shape.
func (e *exchange) add(o protodata.Object) (credentials []string) {
	if e.known == nil {
		e.known = map[passedValue]bool{}
	}
	for _, leaf := range o.Leaves {
		v := passedValue{o.Block, o.Returned, strings.Join(leaf.Path, pathEnd) + pathEnd, leaf.Value}
		if !e.known[v] {
			e.known[v] = true
			e.values = append(e.values, v)
			credentials = append(credentials, credentialsIn(leaf.Path[len(leaf.Path)-1], leaf.Value)...)
		}
	}
	return credentials
}

func credentialsIn(name, value string) []string {
	if mention.IsProse(name) {
		return nil
	}
	found := credential.Within(value)
	if credential.HintOf(name).Fits(value) && longEnough(value) {
		found = append(found, value)
	}
	return found
}

// newlyMarked returns the values that the schemas mark, and the fields of those that are in a later
// argument, as jsondecode puts them there. It returns each in one call only.
func (e *exchange) newlyMarked(types markedTypes) (secrets []string) {
	for _, v := range e.values[e.checked:] {
		for _, field := range e.fields {
			if !v.returned && (v.value == field || longEnough(field) && strings.Contains(v.value, field)) {
				secrets = append(secrets, field)
			}
		}
		if types.marks(v.block, strings.Split(strings.TrimSuffix(v.path, pathEnd), pathEnd)) {
			secrets = append(secrets, v.value)
			e.addFields(v.value)
		}
	}
	e.checked = len(e.values)
	return secrets
}

func (e *exchange) addFields(secret string) {
	for _, field := range fieldsOf(secret) {
		if !slices.Contains(e.fields, field) {
			e.fields = append(e.fields, field)
		}
	}
}

// fieldsQuotedIn returns the fields of secret documents that a provider has taken out by itself, and put into words.
func (e *exchange) fieldsQuotedIn(words string) []string {
	return slices.DeleteFunc(slices.Clone(e.fields), func(field string) bool { return !quotes(words, field) })
}

// mayBeSecret returns the values but for the ids.
func (e *exchange) mayBeSecret() (values []string) {
	for _, v := range e.values {
		if !v.isID() {
			values = append(values, v.value)
		}
	}
	return values
}

// isFromAProvider reports whether a text first passed in an answer. One in an argument may be made from a secret.
func (e *exchange) isFromAProvider(text string) bool {
	first := slices.IndexFunc(e.values, func(v passedValue) bool { return strings.Contains(v.value, text) })
	return first >= 0 && e.values[first].returned
}

// fieldsOf returns the values in a JSON object or list, at any depth, and none for another text.
func fieldsOf(document string) (fields []string) {
	var items []json.RawMessage
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(document), &members) == nil {
		items = slices.Collect(maps.Values(members))
	} else if json.Unmarshal([]byte(document), &items) != nil {
		return nil
	}
	for _, item := range items {
		field := string(item)
		if field == "null" {
			continue
		}
		_ = json.Unmarshal(item, &field) // what is no string stays as it is written
		fields = append(append(fields, field), fieldsOf(field)...)
	}
	return fields
}
