package minimize

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// A secretFile is a file of the example that holds secrets.
type secretFile struct {
	name    string
	content []byte
	secrets []credential.Span // in order
}

func (f secretFile) text(span credential.Span) string { return string(f.content[span.Start:span.End]) }

// replaceSecrets puts a placeholder in the place of every secret in the example, and finds out which of the
// placeholders the failure survives. If ctx ends, those that were not tried count as ones that it does not.
func (s *search) replaceSecrets(ctx context.Context, e *Example) error {
	base := s.best
	t := base.render()
	files, err := base.findSecrets(t)
	if err != nil || len(files) == 0 {
		return err
	}
	placeholders := placeholdersFor(files)
	e.tree = t.replacing(files, placeholders)

	// An attempt has real credentials, so it gets no placeholder that could aim a provider or a program elsewhere.
	guarded := base.guardedText(files)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(placeholders)), func(secret string) bool {
		return bytes.Contains(guarded, []byte(secret))
	})
	replacedIn := map[*config]map[string]string{}
	err = s.shrink(ctx, pass{names, func(picked []int) *config {
		candidate := base.withBlocks(base.blocks)
		replacedIn[candidate] = map[string]string{}
		for _, secret := range pick(names, picked) {
			replacedIn[candidate][secret] = placeholders[secret]
		}
		candidate.rendered = t.replacing(files, replacedIn[candidate])
		return candidate
	}})
	if err != nil && ctx.Err() == nil {
		return err
	}
	e.PutBack = placesBesides(files, placeholders, replacedIn[s.best])
	if len(e.PutBack) == 0 {
		return nil
	}
	top, err := os.MkdirTemp(base.in.Scratch, "whole-")
	if err != nil {
		return err
	}
	e.Whole = filepath.Join(top, e.Root)
	return s.best.render().write(top)
}

// findSecrets searches the values in the tree's configuration and state, and the whole of its other files.
func (c *config) findSecrets(t *tree) ([]secretFile, error) {
	contents := maps.Clone(t.texts)
	for name, from := range t.copies {
		content, err := os.ReadFile(from)
		if err != nil {
			return nil, err
		}
		contents[name] = content
		c.in.Masker.Add(credential.Within(string(content))...)
	}
	var files []secretFile
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		f := secretFile{name: name, content: contents[name]}
		values := []credential.Span{{End: len(f.content)}}
		switch {
		case name == t.state:
			values = stateValues(f.content)
		case t.copies[name] != "":
		case path.Ext(name) == ".json":
			values = jsonValues(f.content)
		default:
			values = nativeValues(f.content)
		}
		f.secrets = secretsAmong(f.content, c.in.Masker.Find(string(f.content)), values)
		if len(f.secrets) > 0 {
			files = append(files, f)
		}
	}
	return files, nil
}

// placeholdersFor gives each secret its own, so that values that were equal stay equal, and the rest stay apart.
func placeholdersFor(files []secretFile) map[string]string {
	placeholders := map[string]string{}
	for _, f := range files {
		for _, span := range f.secrets {
			secret := f.text(span)
			number := len(placeholders) + 1
			switch {
			case placeholders[secret] != "":
			case strings.Trim(secret, "0123456789.") == "": // it may be written as a number
				placeholders[secret] = fmt.Sprintf("1%0*d", len(secret)-1, number)
			default:
				placeholders[secret] = fmt.Sprintf("tfbisect-placeholder-%d", number)
			}
		}
	}
	return placeholders
}

// replacing returns a copy of the tree with placeholders for the given secrets.
func (t *tree) replacing(files []secretFile, placeholders map[string]string) *tree {
	next := *t
	next.texts = maps.Clone(t.texts)
	next.edited = map[string][]byte{}
	for _, f := range files {
		var content []byte
		done := 0
		for _, span := range f.secrets {
			if placeholder, ok := placeholders[f.text(span)]; ok {
				content = append(append(content, f.content[done:span.Start]...), placeholder...)
				done = span.End
			}
		}
		content = append(content, f.content[done:]...)
		if t.copies[f.name] != "" {
			next.edited[f.name] = content
		} else {
			next.texts[f.name] = content
		}
	}
	next.sum = next.checksum()
	return &next
}

// guardedText is all that no attempt may change: the frozen blocks, their state and files, and the script's files.
func (c *config) guardedText(files []secretFile) []byte {
	var parts [][]byte
	for _, b := range c.blocks {
		if c.frozen()[b.id] {
			parts = append(parts, b.src)
			if v, ok := c.values[b.name()]; ok && b.kind == "variable" {
				parts = append(parts, valueTokens(v.Value).Bytes())
			}
		}
	}
	for _, e := range c.state {
		if c.frozen()[e.resource] {
			parts = append(parts, e.stored.Text, e.output.Value)
		}
	}
	spare := c.spareFiles()
	t := c.render()
	for _, f := range files {
		if t.copies[f.name] != "" && !slices.Contains(spare, fileTag+path.Join(t.top, f.name)) {
			parts = append(parts, f.content)
		}
	}
	return bytes.Join(parts, []byte("\n"))
}

// placesBesides names the placeholder and the file of each secret that is not among the replaced.
func placesBesides(files []secretFile, placeholders, replaced map[string]string) (places []string) {
	for _, f := range files {
		listed := map[string]bool{}
		for _, span := range f.secrets {
			if secret := f.text(span); replaced[secret] == "" && !listed[secret] {
				listed[secret] = true
				places = append(places, f.name+": "+placeholders[secret])
			}
		}
	}
	return places
}
