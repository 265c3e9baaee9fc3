package tfstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

// A Document is a whole state in memory, to be edited. What is not edited stays as it was written, numbers included.
type Document struct {
	Lineage string
	// Resources is nil if the state has no such list.
	Resources []Stored
	// Fields are all at the top level. Bytes puts Resources in place of theirs.
	Fields orderedjson.Object
}

// Stored is a resource together with its text.
type Stored struct {
	Resource
	Text json.RawMessage
}

// Open parses a state file. It returns nil if that does not exist or is empty.
func Open(path string) (*Document, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(tflang.Decode(f))
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	return Parse(text)
}

// Parse reads a state. Like those of a Reader, its errors follow "cannot use the state: ".
func Parse(text []byte) (*Document, error) {
	var top struct {
		Version   int
		Lineage   string
		Resources []Stored
		Encrypted json.RawMessage `json:"encrypted_data"`
	}
	if err := json.Unmarshal(text, &top); err != nil {
		return nil, fmt.Errorf("it is broken (%w); %s", err, restore)
	}
	if top.Encrypted != nil {
		return nil, errEncrypted
	}
	if err := checkFormat(top.Version); err != nil {
		return nil, err
	}
	return &Document{Lineage: top.Lineage, Resources: top.Resources, Fields: orderedjson.Members(text)}, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stored) UnmarshalJSON(text []byte) error {
	s.Text = bytes.Clone(text)
	return json.Unmarshal(text, &s.Resource)
}

// WithInstances returns the resource with each instance replaced by what edit makes of it.
func (s Stored) WithInstances(edit func(instance orderedjson.Object) orderedjson.Object) Stored {
	fields := orderedjson.Members(s.Text)
	var instances [][]byte
	for _, instance := range orderedjson.Objects(fields.Get("instances")) {
		instances = append(instances, edit(instance).Bytes())
	}
	s.Text = fields.With("instances", orderedjson.Array(instances)).Bytes()
	return s
}

// Bytes writes the state.
func (d *Document) Bytes() []byte {
	var resources [][]byte
	for _, r := range d.Resources {
		resources = append(resources, r.Text)
	}
	return d.Fields.With("resources", orderedjson.Array(resources)).Bytes()
}
