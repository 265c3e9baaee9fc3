package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// A generator is a generate block, as the user wrote it.
type generator struct {
	name, file string
	line       int
	lines      []string
}

func newGenerator(text []byte, block *hclsyntax.Block) generator {
	at := block.Range()
	return generator{block.Labels[0], at.Filename, at.Start.Line, strings.Split(string(at.SliceBytes(text)), "\n")}
}

// lineOf returns the line of the user's file that a generated line came from, or else the block's first.
func (g generator) lineOf(generated string) int {
	return g.line + max(0, slices.IndexFunc(g.lines, func(line string) bool {
		return slices.Equal(strings.Fields(line), strings.Fields(generated))
	}))
}

// generatedFiles gives the block behind each generated file, by its path in the root module.
func generatedFiles(e *evaluation, plain literal) map[string]generator {
	files := map[string]generator{}
	for _, g := range slices.Backward(e.generators) { // the unit's own blocks win
		if block, ok := plain.generate[g.name]; ok && !block.Disable {
			files[block.Path] = g
		}
	}
	return files
}

// origins say where the files of the root module in dir came from.
type origins struct {
	dir, home, source string
	generated         map[string]generator
}

// Editable turns places in the laid-out module into places in the user's files, relative to the unit.
// Those that the user can edit come first.
func (u *Unit) Editable(places []workspace.Requirement) []workspace.Requirement {
	var own, downloaded []workspace.Requirement
	for _, place := range places {
		if place.Module == "" {
			place = u.origins.trace(place)
		}
		if place.Module == "" {
			own = append(own, place)
		} else {
			downloaded = append(downloaded, place)
		}
	}
	return append(own, downloaded...)
}

func (o origins) trace(place workspace.Requirement) workspace.Requirement {
	file := filepath.FromSlash(place.File)
	inUnit := filepath.Join(o.home, file)
	inSource := ""
	if filepath.IsAbs(o.source) {
		inSource = filepath.Join(o.source, file)
	}
	path := filepath.Join(o.dir, file)
	text, _ := tflang.ReadText(path) // without it, a generated line is put at its block
	g, generated := o.generated[file]
	switch {
	case generated && !sameText(inUnit, text) && !sameText(inSource, text):
		if lines := strings.Split(string(text), "\n"); place.Line <= len(lines) {
			path = g.file
			place.Line = g.lineOf(lines[place.Line-1])
		} else {
			path = g.file
			place.Line = g.line
		}
	case sameText(inUnit, text):
		path = inUnit
	case sameText(inSource, text):
		path = inSource
	case o.source != o.home:
		place.Module = module.UnitSource
		return place
	}
	if rel, err := filepath.Rel(o.home, path); err == nil {
		path = rel
	}
	place.File = filepath.ToSlash(path)
	return place
}

func sameText(path string, text []byte) bool {
	other, err := tflang.ReadText(path)
	return err == nil && string(other) == string(text)
}
