// Package jsonstream reads a JSON document piece by piece, so that it is never in memory as a whole.
package jsonstream

import (
	"encoding/json"
	"fmt"
	"io"
)

// A Decoder is a json.Decoder that can step into objects and arrays. Numbers in values are json.Number.
type Decoder struct{ *json.Decoder }

// NewDecoder returns a decoder of r.
func NewDecoder(r io.Reader) Decoder {
	d := json.NewDecoder(r)
	d.UseNumber()
	return Decoder{d}
}

// Object calls field for each key of the object that starts here, and field must read the value. Null is empty.
func (d Decoder) Object(field func(key string) error) error {
	return d.each('{', func() error {
		token, err := d.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return field(key)
	})
}

// Array calls element until the array that starts here ends, and element must read one. Null is empty.
func (d Decoder) Array(element func() error) error { return d.each('[', element) }

// Member is Object for one key. It skips the others.
func (d Decoder) Member(key string, read func() error) error {
	return d.Object(func(found string) error {
		if found == key {
			return read()
		}
		return d.Skip()
	})
}

// Skip passes over a value. It holds one element of an array at a time, however deep in objects the array lies.
func (d Decoder) Skip() error {
	token, err := d.Token()
	switch token {
	case json.Delim('{'):
		return d.rest(func() error {
			if _, err := d.Token(); err != nil {
				return err
			}
			return d.Skip()
		})
	case json.Delim('['):
		return d.rest(func() error { return d.Decode(&discarded{}) })
	}
	return err
}

type discarded struct{}

func (*discarded) UnmarshalJSON([]byte) error { return nil }

func (d Decoder) each(open json.Delim, item func() error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return fmt.Errorf("expected %v", open)
	}
	return d.rest(item)
}

// rest reads to the end of the object or array that is open.
func (d Decoder) rest(item func() error) error {
	for d.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}
