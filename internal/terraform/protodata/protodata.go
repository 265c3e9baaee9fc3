// Package protodata reads the files in which a provider's SDK writes the objects that it gets and returns.
// https://github.com/hashicorp/terraform-plugin-go/blob/v0.31.0/internal/logging/protocol_data.go
package protodata

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// DirVar names the directory for the files. SDKs before 2022 ignore it. A file is named after its call and the
// millisecond, so of two such calls at once only one is left.
const DirVar = "TF_LOG_SDK_PROTO_DATA_DIR"

// A Mode is a kind of block.
type Mode string

// The modes are written as in a configuration.
const (
	Provider  Mode = "provider"
	Resource  Mode = "resource"
	Data      Mode = "data"
	Ephemeral Mode = "ephemeral"
)

// A Message says which block's object a file holds.
type Message struct {
	Mode Mode
	// Returned is set for what a provider answered, and not for the arguments that it was given.
	Returned bool
}

// messages are those that can bring a new value. The others repeat the state or one of these.
var messages = map[string]Message{
	"Configure_Request_Config":                       {Mode: Provider},
	"ConfigureProvider_Request_Config":               {Mode: Provider},
	"PrepareProviderConfig_Request_Config":           {Mode: Provider},
	"ValidateProviderConfig_Request_Config":          {Mode: Provider},
	"ValidateResourceTypeConfig_Request_Config":      {Mode: Resource},
	"ValidateResourceConfig_Request_Config":          {Mode: Resource},
	"PlanResourceChange_Request_Config":              {Mode: Resource},
	"ApplyResourceChange_Request_Config":             {Mode: Resource},
	"ValidateDataSourceConfig_Request_Config":        {Mode: Data},
	"ValidateDataResourceConfig_Request_Config":      {Mode: Data},
	"ReadDataSource_Request_Config":                  {Mode: Data},
	"ValidateEphemeralResourceConfig_Request_Config": {Mode: Ephemeral},
	"OpenEphemeralResource_Request_Config":           {Mode: Ephemeral},
	"ReadResource_Response_NewState":                 {Resource, true},
	"ApplyResourceChange_Response_NewState":          {Resource, true},
	"ReadDataSource_Response_State":                  {Data, true},
	"OpenEphemeralResource_Response_Result":          {Ephemeral, true},
}

// An Object is one block's value. The files do not name its type.
type Object struct {
	Message
	// Names are those of all its attributes and blocks, set or not.
	Names  []string
	Leaves []Leaf
}

// A Leaf is a string that is not empty, or a whole number.
type Leaf struct {
	Path  []string // attribute names and map keys; no list positions
	Value string
}

// Read returns the objects in a directory. It leaves out a file that is not whole.
func Read(dir string) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		entries, _ := os.ReadDir(dir) // with none, nothing is learnt
		for _, entry := range entries {
			_, name, _ := strings.Cut(entry.Name(), "_")
			message, wanted := messages[strings.TrimSuffix(name, ".msgpack")]
			if !wanted || !entry.Type().IsRegular() {
				continue
			}
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			o := Object{Message: message}
			if err == nil && o.decode(msgpack.NewDecoder(bytes.NewReader(data)), nil, 0) == nil && !yield(o) {
				return
			}
		}
	}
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
		if depth == 0 {
			o.Names = append(o.Names, name)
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
