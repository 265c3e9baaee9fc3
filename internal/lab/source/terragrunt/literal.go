package terragrunt

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	// workingDirInput is an input of ours, by which Terragrunt says where it has put the files.
	workingDirInput = "tfbisect_working_dir"
	workingDirVar   = "TF_VAR_" + workingDirInput
	// settingsFile takes the backend block of a remote_state that generates none.
	settingsFile = "tfbisect-remote-state.txt"
)

// A literal is a unit's configuration as plain values, cut down to what fetches and generates.
type literal struct {
	// home is the directory whose files are laid over the source, if any.
	home        string
	source      string
	copying     copyRules
	inputs      map[string]json.RawMessage
	generate    map[string]generateBlock
	remoteState *remoteState
	role        role
	// outside lists the files that would have been generated among the user's own.
	outside []string
}

type copyRules struct {
	Source  string   `json:"source"`
	Include []string `json:"include_in_copy,omitempty"`
	Exclude []string `json:"exclude_from_copy,omitempty"`
}

func literalFor(e *evaluation) literal {
	l := literal{inputs: e.Inputs, generate: map[string]generateBlock{}, role: e.role}
	if !e.backendOnly {
		l.home = e.home()
		l.source = anchorSource(e.Terraform.Source, e.home())
		l.copying = copyRules{Include: e.Terraform.IncludeInCopy, Exclude: e.Terraform.ExcludeFromCopy}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Generate)) {
		block := e.Generate[name]
		if path, inside := pathInUnit(block.Path, e.home()); inside {
			block.Path = path
			l.generate[name] = block
		} else if !block.Disable {
			l.outside = append(l.outside, block.Path)
		}
	}
	if e.RemoteState != nil {
		l.remoteState = new(*e.RemoteState)
		l.remoteState.DisableInit = true // which keeps every version from creating a bucket
		l.remoteState.Generate = &backendFile{settingsFile, "overwrite"}
		if file := e.RemoteState.Generate; file != nil || e.backendOnly {
			l.remoteState.Generate = backendFileFor(file, e.home())
		}
	}
	return l
}

func backendFileFor(given *backendFile, home string) *backendFile {
	if given != nil {
		if path, inside := pathInUnit(given.Path, home); inside {
			return &backendFile{path, given.IfExists}
		}
	}
	return &backendFile{"backend.tf", "overwrite"}
}

// pathInUnit makes the path of a generated file relative to the working directory, into which the unit is copied.
func pathInUnit(path, home string) (rel string, inside bool) {
	if !filepath.IsAbs(path) {
		return filepath.Clean(path), filepath.IsLocal(path)
	}
	rel, err := filepath.Rel(home, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// anchorSource makes a source that is relative to the unit absolute. A unit without one is its own.
func anchorSource(source, home string) string {
	if source == "" {
		return home
	}
	prefix := ""
	if rest, forced := strings.CutPrefix(source, "git::"); forced {
		prefix = "git::"
		source = rest
	}
	end := len(source)
	for _, separator := range []string{"//", "?"} {
		if at := strings.Index(source, separator); at >= 0 {
			end = min(end, at)
		}
	}
	path := source[:end]
	if filepath.IsAbs(path) || !strings.HasPrefix(path, ".") && !disk.IsDir(filepath.Join(home, path)) {
		return prefix + source
	}
	return prefix + filepath.ToSlash(filepath.Join(home, path)) + source[end:]
}

// settings returns the inputs and the backend's settings as NAME=VALUE, to be looked through for secrets.
func (l literal) settings() (entries []string) {
	var backend map[string]json.RawMessage
	if l.remoteState != nil {
		_ = json.Unmarshal(l.remoteState.Config, &backend) // Terragrunt reports one that is no object
	}
	for _, values := range []map[string]json.RawMessage{l.inputs, backend} {
		for name, raw := range values {
			var text string
			if json.Unmarshal(raw, &text) == nil {
				entries = append(entries, name+"="+text)
			}
		}
	}
	return append(entries, "source="+l.source, "token="+l.role.Token)
}

// write makes the unit in a new directory.
func (l literal) write(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	var err error
	l.copying.Source = l.source
	if l.home == "" {
		l.copying.Source = "."
		err = os.Mkdir(dir, 0o700)
	} else {
		err = linkEntries(l.home, dir)
	}
	if err != nil {
		return err
	}
	text, err := l.text()
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(dir, unitFile+".json")),
		os.RemoveAll(filepath.Join(dir, "terragrunt.values.hcl")),
		os.RemoveAll(filepath.Join(dir, "terragrunt.autoinclude.hcl")),
		disk.WritePrivate(filepath.Join(dir, unitFile), text))
}

func (l literal) text() ([]byte, error) {
	file := hclwrite.NewEmptyFile()
	body := file.Body()
	errs := []error{setAttributes(body, l.role), setAttributes(body.AppendNewBlock("terraform", nil).Body(), l.copying)}
	for _, name := range slices.Sorted(maps.Keys(l.generate)) {
		errs = append(errs, setAttributes(body.AppendNewBlock("generate", []string{name}).Body(), l.generate[name]))
	}
	if l.remoteState != nil {
		errs = append(errs, setAttributes(body.AppendNewBlock("remote_state", nil).Body(), *l.remoteState))
	}
	inputs, err := json.Marshal(l.inputs)
	text := fmt.Appendf(file.Bytes(), "inputs = merge(jsondecode(%s), { %s = get_working_dir() })\n",
		quote(string(inputs)), workingDirInput)
	return text, errors.Join(append(errs, err)...)
}

// setAttributes writes each field of a block as an attribute with its JSON name.
func setAttributes[Block role | copyRules | generateBlock | remoteState](body *hclwrite.Body, block Block) error {
	text, err := json.Marshal(block)
	if err != nil {
		return err
	}
	var fields ctyjson.SimpleJSONValue
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	for it := fields.ElementIterator(); it.Next(); {
		key, value := it.Element()
		name, _ := tflang.AsString(key)
		body.SetAttributeValue(name, value)
	}
	return nil
}
