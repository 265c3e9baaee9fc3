// Package protodata reads the objects that Terraform and a provider hand each other.
// https://github.com/hashicorp/terraform/blob/v1.11.4/docs/plugin-protocol/object-wire-format.md
package protodata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A Mode is a kind of block.
type Mode string

// The modes are written as in a configuration.
const (
	Provider  Mode = "provider"
	Resource  Mode = "resource"
	Data      Mode = "data"
	Ephemeral Mode = "ephemeral"
)

// A Block is a type of block. Every provider's own has an empty Type.
type Block struct {
	Mode Mode
	Type string
}

// An Object is one block's value.
type Object struct {
	Block
	// Returned is set for what a provider answered, and not for the arguments that it was given.
	Returned bool
	Leaves   []Leaf
}

// A Leaf is a string that is not empty, or a whole number.
type Leaf struct {
	Path  []string // attribute names and map keys; no list positions
	Value string
}

// Record labels a value in MessagePack, for Parse in another process.
func Record(b Block, returned bool, value []byte) []byte {
	return append(fmt.Appendf(nil, "%t %s %s\n", returned, b.Mode, b.Type), value...)
}

// Parse reads a record. Of a faulty value it has the leaves before the fault.
func Parse(record []byte) Object {
	label, value, _ := bytes.Cut(record, []byte("\n"))
	returned, block, _ := strings.Cut(string(label), " ")
	mode, name, _ := strings.Cut(block, " ")
	o := Object{Block: Block{Mode(mode), name}, Returned: returned == "true"}
	_ = o.decode(msgpack.NewDecoder(bytes.NewReader(value)), nil, 0) // Terraform rejects it too
	return o
}

func (o *Object) decode(d *msgpack.Decoder, path []string, depth int) error {
	const deepest = 200
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return err
	case depth > deepest:
		return errors.New("it is nested too deeply")
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return o.decodeMap(d, path, depth)
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		length, err := d.DecodeArrayLen()
		for i := 0; i < length && err == nil; i++ {
			err = o.decode(d, path, depth+1)
		}
		return err
	case msgpcode.IsString(code):
		text, err := d.DecodeString()
		o.add(path, text)
		return err
	case msgpcode.IsFixedNum(code), msgpcode.Uint8 <= code && code <= msgpcode.Int64:
		number, err := d.DecodeInt64()
		o.add(path, strconv.FormatInt(number, 10))
		return err
	}
	return d.Skip() // such as an unknown value, or the type that comes with a dynamic one
}

func (o *Object) decodeMap(d *msgpack.Decoder, path []string, depth int) error {
	length, err := d.DecodeMapLen()
	if err != nil {
		return err
	}
	for range length {
		name, err := d.DecodeString()
		if err != nil {
			return err
		}
		if err := o.decode(d, append(path, name), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (o *Object) add(path []string, value string) {
	if value != "" && len(path) > 0 {
		o.Leaves = append(o.Leaves, Leaf{slices.Clone(path), value})
	}
}
