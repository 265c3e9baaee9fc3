package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

type stateResource struct{ Module, Mode, Type, Name, Provider string }

func (r stateResource) address() string {
	mode := r.Mode + "."
	if r.Mode == "managed" {
		mode = ""
	}
	return strings.TrimPrefix(r.Module+"."+mode+r.Type+"."+r.Name, ".")
}

type stateInstance struct {
	Key        json.RawMessage   `json:"index_key"`
	Deposed    string            `json:"deposed"`
	Schema     int               `json:"schema_version"`
	Status     string            `json:"status"`
	Private    string            `json:"private"`
	Attributes any               `json:"attributes"`
	Flat       map[string]string `json:"attributes_flat"`
	Sensitive  []json.RawMessage `json:"sensitive_attributes"`
}

type stateOutput struct {
	Value     any
	Sensitive bool
}

// stateReader streams a state, holding one instance at a time. A resource's
// fields may follow its instances, so resource is called after them.
type stateReader struct {
	instance func(*stateInstance)
	resource func(stateResource)
	output   func(name string, o stateOutput)
	dec      *json.Decoder
}

var errEncrypted = errors.New("it is encrypted, and tfbisect does not decrypt state; " +
	"run `tofu state pull > FILE` in the directory and pass that file with --state")

func (s *stateReader) read(path string) error {
	return withFile(path, s.decode)
}

func (s *stateReader) decode(state io.Reader) error {
	s.dec = json.NewDecoder(state)
	s.dec.UseNumber()
	format := 0
	err := s.object(func(key string) error {
		switch key {
		case "encrypted_data":
			return errEncrypted
		case "version":
			return s.dec.Decode(&format)
		case "resources":
			return s.each('[', s.readResource)
		case "outputs":
			return s.object(func(name string) error {
				var o stateOutput
				err := s.dec.Decode(&o)
				s.output(name, o)
				return err
			})
		}
		return s.dec.Decode(new(json.RawMessage))
	})
	if err == nil {
		if _, more := s.dec.Token(); more != io.EOF {
			err = errors.New("more text follows its end")
		}
	}
	switch {
	case errors.Is(err, errEncrypted):
		return err
	case err != nil:
		return fmt.Errorf("it is broken near byte %d (%w); "+
			"restore it from a backup, or pass another with --state", s.dec.InputOffset(), err)
	case format == 0:
		return errors.New("it is JSON, but not a state; " +
			"use what `terraform state pull` prints, not `terraform show -json`")
	case format != 4:
		return fmt.Errorf("it has format version %d, and only version 4 (Terraform 0.12 and later) can be read; "+
			"upgrade it with Terraform", format)
	}
	return nil
}

func (s *stateReader) readResource() error {
	var r stateResource
	fields := map[string]*string{
		"module": &r.Module, "mode": &r.Mode, "type": &r.Type, "name": &r.Name, "provider": &r.Provider,
	}
	err := s.object(func(key string) error {
		if field := fields[key]; field != nil {
			return s.dec.Decode(field)
		}
		if key != "instances" {
			return s.dec.Decode(new(json.RawMessage))
		}
		return s.each('[', func() error {
			var in stateInstance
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
			s.instance(&in)
			return nil
		})
	})
	s.resource(r)
	return err
}

func (s *stateReader) object(field func(key string) error) error {
	return s.each('{', func() error {
		token, err := s.dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return field(key)
	})
}

// each calls item until the array or object that starts here ends. Null is empty.
func (s *stateReader) each(open json.Delim, item func() error) error {
	token, err := s.dec.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return fmt.Errorf("expected %v", open)
	}
	for s.dec.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = s.dec.Token()
	return err
}
