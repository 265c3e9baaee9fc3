// Package orderedjson edits JSON objects, and leaves their order and all other values as they were written.
package orderedjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// An Object is a JSON object that keeps its order and its repeated keys, which both have meaning in a configuration.
type Object []Member

// A Member is a key and its value as it was written.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Objects reads a valid JSON object, or an array of them, less their comments.
func Objects(src []byte) (all []Object) {
	var list []json.RawMessage
	if json.Unmarshal(src, &list) == nil {
		for _, item := range list {
			all = append(all, Objects(item)...)
		}
		return all
	}
	dec := json.NewDecoder(bytes.NewReader(src))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	var o Object
	for dec.More() {
		key, _ := dec.Token()
		m := Member{Key: fmt.Sprint(key)}
		if dec.Decode(&m.Value) != nil {
			break
		}
		if m.Key != "//" {
			o = append(o, m)
		}
	}
	return []Object{o}
}

// Members joins the Objects in src into one.
func Members(src []byte) Object { return slices.Concat(Objects(src)...) }

// Get returns the first value of a key, or nil.
func (o Object) Get(key string) json.RawMessage {
	for _, m := range o {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// With replaces or adds a member. A nil value deletes it.
func (o Object) With(key string, value json.RawMessage) Object {
	has := func(m Member) bool { return m.Key == key }
	at := slices.IndexFunc(o, has)
	o = slices.DeleteFunc(slices.Clone(o), has)
	if value == nil {
		return o
	}
	if at < 0 {
		at = len(o)
	}
	return slices.Insert(o, at, Member{key, value})
}

// Bytes writes the object.
func (o Object) Bytes() []byte {
	parts := make([][]byte, len(o))
	for i, m := range o {
		key, _ := json.Marshal(m.Key) // a string cannot fail
		parts[i] = fmt.Appendf(nil, "%s:%s", key, m.Value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
}

// Array writes an array of values.
func Array(items [][]byte) []byte { return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))) }
