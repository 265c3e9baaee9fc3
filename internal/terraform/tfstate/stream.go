// Package tfstate is the one reader of state files. A [Reader] streams one, which costs little memory however large it
// is, and a [Document] holds one for editing.
package tfstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/jsonstream"
)

// A Resource is what a state says of a resource, apart from its instances.
type Resource struct{ Module, Mode, Type, Name, Provider string }

// Address is the whole address, without an instance key.
func (r Resource) Address() string {
	mode := r.Mode + "."
	if r.Mode == "managed" {
		mode = ""
	}
	return tflang.InModule(r.Module, mode+r.Type+"."+r.Name)
}

// An Instance is one object of a resource. Digests in saved runs are made of its JSON, so its fields cannot change.
type Instance struct {
	Key        json.RawMessage   `json:"index_key"`
	Deposed    string            `json:"deposed"`
	Schema     int               `json:"schema_version"`
	Status     string            `json:"status"`
	Private    string            `json:"private"`
	Attributes any               `json:"attributes"`
	Flat       map[string]string `json:"attributes_flat"`
	Sensitive  []json.RawMessage `json:"sensitive_attributes"`

	Dependencies []string `json:"dependencies,omitempty"`
}

// KeySuffix writes the instance key as Terraform's addresses do.
func (in *Instance) KeySuffix() string {
	key := in.Key
	var s string
	switch {
	case len(key) == 0 || string(key) == "null":
		return ""
	case json.Unmarshal(key, &s) == nil:
		key = hclwrite.TokensForValue(cty.StringVal(s)).Bytes()
	}
	return "[" + strings.TrimSpace(string(key)) + "]"
}

// An Output is one of the root module's.
type Output struct {
	Value     any             `json:"value"`
	Type      json.RawMessage `json:"type"`
	Sensitive bool            `json:"sensitive"`
}

// A Reader streams a state, holding one instance at a time. Numbers in values are json.Number. Any function may be nil.
// A resource's fields may follow its instances, so Resource is called after them.
type Reader struct {
	Instance func(*Instance)
	Resource func(Resource)
	Output   func(name string, o Output)

	dec jsonstream.Decoder
}

const restore = "restore it from a backup, or pass another with --state"

var errEncrypted = errors.New("it is encrypted, and tfbisect does not decrypt state; " +
	"run `tofu state pull > FILE` in the directory and pass that file with --state")

// ReadFile is Read for a file.
func (s Reader) ReadFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return s.Read(f)
}

// Read goes through a state. Its errors follow "cannot use the state: ".
func (s Reader) Read(state io.Reader) error {
	s.dec = jsonstream.NewDecoder(state)
	format := 0
	err := s.dec.Object(func(key string) error {
		switch key {
		case "encrypted_data":
			return errEncrypted
		case "version":
			return s.dec.Decode(&format)
		case "resources":
			return s.dec.Array(s.readResource)
		case "outputs":
			return s.dec.Object(func(name string) error {
				var o Output
				err := s.dec.Decode(&o)
				if s.Output != nil {
					s.Output(name, o)
				}
				return err
			})
		}
		return s.dec.Decode(new(json.RawMessage))
	})
	if err == nil {
		if _, more := s.dec.Token(); !errors.Is(more, io.EOF) {
			err = errors.New("more text follows its end")
		}
	}
	switch {
	case errors.Is(err, errEncrypted):
		return err
	case err != nil:
		return fmt.Errorf("it is broken near byte %d (%w); %s", s.dec.InputOffset(), err, restore)
	}
	return checkFormat(format)
}

func checkFormat(format int) error {
	switch {
	case format == 0:
		return errors.New("it is JSON, but not a state; " +
			"use what `terraform state pull` prints, not `terraform show -json`")
	case format != 4:
		return fmt.Errorf("it has format version %d, and only version 4 (Terraform 0.12 and later) can be read; "+
			"upgrade it with Terraform", format)
	}
	return nil
}

func (s Reader) readResource() error {
	var r Resource
	fields := map[string]*string{
		"module": &r.Module, "mode": &r.Mode, "type": &r.Type, "name": &r.Name, "provider": &r.Provider,
	}
	err := s.dec.Object(func(key string) error {
		if field := fields[key]; field != nil {
			return s.dec.Decode(field)
		}
		if key != "instances" {
			return s.dec.Decode(new(json.RawMessage))
		}
		return s.dec.Array(func() error {
			if s.Instance == nil {
				return s.dec.Decode(new(json.RawMessage))
			}
			var in Instance
			if err := s.dec.Decode(&in); err != nil {
				return err
			}
			if in.Attributes == nil { // written by Terraform 0.11 and not refreshed since
				flat := map[string]any{}
				for name, v := range in.Flat {
					flat[name] = v
				}
				in.Attributes = flat
			}
			s.Instance(&in)
			return nil
		})
	})
	if s.Resource != nil {
		s.Resource(r)
	}
	return err
}
