package roots

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

const (
	unitName  = "terragrunt.hcl"
	stackFile = "terragrunt.stack.hcl"
)

func unitFileIn(dir string) string {
	if name := filepath.Join(dir, unitName+".json"); disk.Exists(name) {
		return name
	}
	return filepath.Join(dir, unitName)
}

func isTerragrunt(dir string) bool {
	return disk.Exists(unitFileIn(dir)) || disk.Exists(filepath.Join(dir, stackFile))
}

// A unitFile is what one of Terragrunt's files may lead to. No function is run, so any string may be a path.
type unitFile struct {
	mentions  []mention
	hasSource bool
	// includes is set if it has an include block, and includesParent if that is of a terragrunt.hcl above it.
	includes, includesParent bool
	// opaque is set if it may read files that it does not name, and open if its source may be any local module.
	opaque, open bool
}

// A mention is a string that may be a path.
type mention struct {
	text string
	// ending is set if only the end of the string is known, and above if it is looked for in parent directories.
	ending, above bool
}

func (t *tree) unitFile(name string) *unitFile {
	if t.unitFiles[name] == nil {
		t.unitFiles[name] = readUnitFile(name)
	}
	return t.unitFiles[name]
}

// isParent reports whether a directory's Terragrunt file is only there to be included by the units below it.
// One that includes another cannot be, as Terragrunt allows only one level.
func isParent(dir string, own *unitFile) bool {
	switch {
	case own.includes:
		return false
	case !own.hasSource:
		return HasAnyBelow(dir)
	}
	return anyBelow(dir, func(name string) bool {
		return filepath.Base(name) == unitName && readUnitFile(name).includesParent
	})
}

var (
	remoteSource = lazyregexp.New(`://|git::|git@|[?&](ref|version)=`)
	parentFile   = lazyregexp.New(`find_in_parent_folders\(\s*(\)|"terragrunt\.hcl")|\.\./terragrunt\.hcl"`)
)

func readUnitFile(name string) *unitFile {
	text, err := tflang.ReadText(name)
	if err != nil {
		return &unitFile{}
	}
	file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	u := &unitFile{opaque: diags.HasErrors()}
	body := file.Body.(*hclsyntax.Body)
	for _, b := range body.Blocks {
		if b.Type == "include" {
			u.includes = true
			u.includesParent = u.includesParent || parentFile.MatchString(string(b.Range().SliceBytes(text)))
		}
		if source := b.Body.Attributes["source"]; source != nil && b.Type == "terraform" {
			u.hasSource = true
			u.open = mentionOf(source.Expr).text == "" && !remoteSource.MatchString(string(source.Range().SliceBytes(text)))
		}
	}
	// The units that one depends on give it values, and no versions.
	body.Blocks = slices.DeleteFunc(body.Blocks, func(b *hclsyntax.Block) bool {
		return b.Type == "dependency" || b.Type == "dependencies"
	})
	upward := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.TemplateExpr:
			if m := mentionOf(node); m.text != "" {
				m.above = upward[node]
				u.mentions = append(u.mentions, m)
			}
		case *hclsyntax.FunctionCallExpr:
			switch {
			case node.Name == "run_cmd", node.Name == "fileset":
				u.opaque = true
			case node.Name != "find_in_parent_folders":
			case len(node.Args) == 0:
				u.mentions = append(u.mentions, mention{text: unitName, above: true})
			default:
				upward[node.Args[0]] = true
			}
		}
		return nil
	})
	return u
}

func mentionOf(expr hcl.Expression) mention {
	template, isTemplate := expr.(*hclsyntax.TemplateExpr)
	if !isTemplate || len(template.Parts) == 0 {
		return mention{}
	}
	text := tflang.LiteralText(template.Parts[len(template.Parts)-1])
	if strings.Contains(text, "\n") {
		return mention{}
	}
	// What comes before the last verb of a format is not known either.
	ending := afterLast(text, "%s")
	return mention{text: ending, ending: len(template.Parts) > 1 || ending != text}
}

// afterLast returns what follows the last separator, or all of a text that has none.
func afterLast(text, separator string) string {
	parts := strings.Split(text, separator)
	return parts[len(parts)-1]
}

// addUnit adds whatever the Terragrunt files of a unit or a stack name, and what that names in turn.
func (t *tree) addUnit(r *reach, unit string) {
	for _, name := range []string{unitName, unitName + ".json", stackFile, "terragrunt.values.hcl"} {
		t.addNamed(r, unit, filepath.Join(unit, name))
	}
}

func (t *tree) addNamed(r *reach, unit, file string) {
	if r.named[file] {
		return
	}
	for _, name := range []string{file, realPath(file)} {
		r.named[name] = true
		r.files[name] = true
	}
	if !strings.HasSuffix(strings.TrimSuffix(file, ".json"), ".hcl") {
		return
	}
	u := t.unitFile(file)
	r.computed = r.computed || u.opaque
	r.open = r.open || u.opaque || u.open
	for _, m := range u.mentions {
		for _, found := range t.resolve(m, unit, filepath.Dir(file)) {
			if !disk.IsDir(found) {
				t.addNamed(r, unit, found)
				continue
			}
			t.addModule(r, found)
			if filepath.Base(file) == stackFile && found != filepath.Dir(file) && isTerragrunt(found) {
				t.templates[found] = true
				t.addUnit(r, found)
			}
		}
	}
}

// resolve returns the files and directories that a mention may mean, in a file that is read for a unit.
func (t *tree) resolve(m mention, unit, beside string) (found []string) {
	if m.ending {
		return t.endingIn(m.text)
	}
	for _, dir := range slices.Compact([]string{unit, beside}) {
		name := disk.Resolve(dir, m.text)
		for m.above && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
			name = filepath.Join(dir, m.text)
			if t.isThereOrWas(name) {
				break
			}
		}
		name = filepath.Clean(name)
		if len(name) > len(t.top) && t.isThereOrWas(name) {
			found = append(found, name)
		}
	}
	if len(found) == 0 && !m.above && strings.ContainsAny(m.text, "./") { // it may be joined to something else
		return t.endingIn("/" + m.text)
	}
	return found
}

func (t *tree) isThereOrWas(name string) bool {
	_, changed := t.textsOf(name)
	return changed || disk.Exists(name)
}

// endingIn returns the repository's files, and the directories of its modules, whose paths may end in a text.
func (t *tree) endingIn(text string) []string {
	if found, asked := t.endings[text]; asked {
		return found
	}
	ending := afterLast(text, "..")
	ending = strings.TrimSuffix(path.Clean(ending), "/")
	var found []string
	for _, file := range t.files {
		if ending == "" || ending == "." {
			break
		}
		if strings.HasSuffix(filepath.ToSlash(file), ending) {
			found = append(found, file)
		}
		if dir := filepath.Dir(file); strings.HasSuffix(filepath.ToSlash(dir), ending) {
			found = append(found, dir)
		}
	}
	slices.Sort(found)
	t.endings[text] = slices.Compact(found)
	return t.endings[text]
}

// differsBeyondInputs reports whether a unit's file differs from a base's in more than its inputs.
func (t *tree) differsBeyondInputs(name string) bool {
	rest := func(text []byte) []byte {
		file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
		if inputs := file.Body.(*hclsyntax.Body).Attributes["inputs"]; inputs != nil && !diags.HasErrors() {
			text = slices.Concat(text[:inputs.SrcRange.Start.Byte], text[inputs.SrcRange.End.Byte:])
		}
		return bytes.Join(bytes.Fields(text), []byte(" "))
	}
	now, _ := tflang.ReadText(name) // it may have been deleted
	old, _ := t.textsOf(name)
	return slices.ContainsFunc(old, func(text []byte) bool { return !bytes.Equal(rest(text), rest(now)) })
}
