package issue

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A declaration is the least part of a configuration that has a name: a block, or an
// attribute of locals, required_providers or terraform.
type declaration struct {
	snippet
	// kind is the type of the block, or of the attribute's parent.
	kind string
	// name is what the rest of the module refers to it by, where it can.
	name string
	// module is the directory that it goes to.
	module string
}

// A config is the configuration that is made of a text's code.
type config struct {
	declarations []declaration
	// extra holds the files that are not made of declarations.
	extra map[string]string
	// broken describes the blocks that cannot be parsed, and brokenNames names them.
	broken, brokenNames []string
}

const rootModule = "."

// assemble chooses among the blocks.
func assemble(found *code, said *notes) *config {
	c := &config{extra: map[string]string{}}
	blocks := withoutAsides(found.blocks, said)
	called := calledDirs(blocks)
	var taken []int
	for _, s := range blocks {
		module := rootModule
		if called[s.dir()] {
			module = s.dir()
		}
		for _, d := range declarationsOf(s, said) {
			d.module = module
			c.declarations = append(c.declarations, d)
		}
	}
	c.dropTwins(said)
	for _, d := range c.declarations {
		if d.fault != "" {
			c.broken = append(c.broken, fmt.Sprintf("valid HCL for the block at line %d (%s)", d.at.number, d.fault))
			c.brokenNames = append(c.brokenNames, d.name)
		}
		taken = append(taken, d.at.number)
	}
	c.remove(func(d declaration) bool { return d.fault != "" })
	for i, test := range found.tests {
		c.extra[fmt.Sprintf("issue%d.tftest.hcl", i+1)] = test.content
		taken = append(taken, test.line)
	}
	*said = slices.Insert(*said, 0, "The configuration was taken from the blocks at "+lineList(taken)+".")
	if len(found.elided) > 0 {
		said.add("The dots at %s were dropped. What the reporter cut there may matter.", lineList(found.elided))
	}
	if len(found.fragments) > 0 {
		said.add("The code at %s was left out, as it is no top-level block.", lineList(found.fragments))
	}
	return c
}

func lineList(numbers []int) string {
	var list []string
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		list = append(list, fmt.Sprint(n))
	}
	if len(list) == 1 {
		return "line " + list[0]
	}
	return "lines " + words.List(list)
}

// withoutAsides leaves out workarounds, and the comments that follow the first post with something to run.
func withoutAsides(blocks []snippet, said *notes) (kept []snippet) {
	first := slices.IndexFunc(blocks, func(s snippet) bool {
		return s.role != workaround && (s.block == nil || runs(s.block.Type))
	})
	if first < 0 {
		first = slices.IndexFunc(blocks, func(s snippet) bool { return s.role != workaround })
	}
	if first < 0 {
		said.add("The text calls all of that code a workaround. Check that it is what fails.")
		return blocks
	}
	var workarounds, later []int
	for _, s := range blocks {
		switch {
		case s.role == workaround:
			workarounds = append(workarounds, s.at.number)
		case s.at.post > blocks[first].at.post:
			later = append(later, s.at.number)
		default:
			kept = append(kept, s)
		}
	}
	if blocks[first].at.post > 0 {
		said.add("That code is from a comment, as the issue itself has none. Check that it is what fails.")
	}
	if len(workarounds) > 0 {
		said.add("The code at %s was left out, as the text calls it a workaround.", lineList(workarounds))
	}
	if len(later) > 0 {
		said.add("The code at %s was left out, as it is in a later comment.", lineList(later))
	}
	return kept
}

// runs reports whether a block of this type can make a configuration by itself.
func runs(blockType string) bool {
	return slices.Contains([]string{"resource", "data", "ephemeral", "module", "output", "locals", "import"}, blockType)
}

func (c *config) isEmpty() bool {
	canFail := func(d declaration) bool { return runs(d.kind) || d.kind == "provider" }
	return !slices.ContainsFunc(c.declarations, canFail)
}

func declarationsOf(s snippet, said *notes) (all []declaration) {
	if s.block == nil {
		head, _, _ := strings.Cut(strings.ReplaceAll(s.at.text, `"`, " "), "{")
		fields := strings.Fields(head)
		return []declaration{{snippet: s, kind: fields[0], name: nameOf(fields[0], fields[1:])}}
	}
	kind := s.block.Type
	if kind != "terraform" && kind != "locals" && kind != "required_providers" {
		name := nameOf(kind, s.block.Labels)
		if alias := s.block.Body.Attributes["alias"]; kind == "provider" && alias != nil {
			name += "." + tflang.LiteralText(alias.Expr)
		} else if to := s.block.Body.Attributes["to"]; kind == "import" && to != nil {
			name = "the import of " + s.text(to.Expr.Range())
		}
		return []declaration{{snippet: s, kind: kind, name: name}}
	}
	for _, node := range inOrder(s.block.Body) {
		part := s
		switch node := node.(type) {
		case *hclsyntax.Attribute:
			part.block = nil
			part.attribute = node
			if kind != "terraform" || node.Name == "required_version" {
				all = append(all, declaration{snippet: part, kind: kind, name: nameOf(kind, []string{node.Name})})
			}
		case *hclsyntax.Block:
			part.block = node
			if node.Type == "required_providers" {
				all = append(all, declarationsOf(part, said)...)
			} else {
				said.add("The %s block under line %d was left out.", node.Type, s.at.number)
			}
		}
	}
	return all
}

// nameOf is empty for a block of which there may be many.
func nameOf(kind string, labels []string) string {
	prefix, renamed := map[string]string{"resource": "", "variable": "var.", "locals": "local."}[kind]
	if !renamed {
		prefix = kind + "."
	}
	if len(labels) == 0 {
		return ""
	}
	return prefix + strings.Join(labels, ".")
}

// dropTwins keeps one of the declarations that share a name: that which the text says fails, or else the last.
func (c *config) dropTwins(said *notes) {
	type key struct{ module, name, file string }
	index := map[key]int{}
	var kept []declaration
	for _, d := range c.declarations {
		k := key{d.module, d.name, d.fileName()}
		i, twice := index[k]
		if !twice || d.name == "" {
			index[k] = len(kept)
			kept = append(kept, d)
			continue
		}
		other := kept[i]
		if other.fault != "" || d.fault == "" && d.role >= other.role {
			kept[i] = d
		} else {
			other = d
		}
		if !slices.Equal(strings.Fields(kept[i].written()), strings.Fields(other.written())) {
			said.add("%s is given twice: that of line %d was taken, and that of line %d left out.",
				d.name, kept[i].at.number, other.at.number)
		}
	}
	c.declarations = kept
}

// fileName is one name for all of a module's files, as only overrides differ from the rest.
func (d declaration) fileName() string {
	if d.file != "" && tflang.IsOverride(d.file) {
		return "override.tf"
	}
	return "main.tf"
}

func (s snippet) written() string {
	switch {
	case s.attribute != nil:
		return s.text(s.attribute.Range())
	case s.block != nil:
		return s.text(s.block.Range())
	}
	return ""
}

// argument returns the literal value of one of the block's arguments, or "".
func (s snippet) argument(name string) string {
	if s.block == nil || s.block.Body.Attributes[name] == nil {
		return ""
	}
	return tflang.LiteralText(s.block.Body.Attributes[name].Expr)
}

// edited returns the block without the arguments and blocks of these names, and with more lines.
func (d declaration) edited(without []string, more ...string) declaration {
	lines := []string{d.text(hcl.RangeBetween(d.block.TypeRange, d.block.OpenBraceRange))}
	for _, node := range inOrder(d.block.Body) {
		if !slices.Contains(without, nodeName(node)) {
			lines = append(lines, d.text(node.Range()))
		}
	}
	source := []byte(strings.Join(slices.Concat(lines, more), "\n  ") + "\n}\n")
	if file, diags := hclsyntax.ParseConfig(source, "", hcl.InitialPos); !diags.HasErrors() {
		d.source = source
		d.block = file.Body.(*hclsyntax.Body).Blocks[0]
	}
	return d
}

func nodeName(node hclsyntax.Node) string {
	if block, isBlock := node.(*hclsyntax.Block); isBlock {
		return block.Type
	}
	return node.(*hclsyntax.Attribute).Name
}

// declare adds a block of tfbisect's own to a module.
func (c *config) declare(module, text string) {
	file, diags := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return // a name in it is no identifier, which Terraform will say
	}
	for _, d := range declarationsOf(snippet{source: []byte(text), block: file.Body.(*hclsyntax.Body).Blocks[0]}, nil) {
		d.module = module
		c.declarations = append(c.declarations, d)
	}
}

func (c *config) remove(unwanted func(declaration) bool) {
	c.declarations = slices.DeleteFunc(c.declarations, unwanted)
}

func (c *config) has(module, name string) bool {
	return slices.ContainsFunc(c.declarations, func(d declaration) bool { return d.module == module && d.name == name })
}

// files writes the configuration out. A module may have only one required_providers block.
func (c *config) files() map[string]string {
	files := maps.Clone(c.extra)
	required := map[string]string{}
	files["main.tf"] = ""
	for _, d := range c.declarations {
		switch name := path.Join(d.module, d.fileName()); {
		case d.kind == "required_providers":
			required[name] += "    " + d.written() + "\n"
		case d.attribute != nil:
			files[name] += d.kind + " {\n  " + d.written() + "\n}\n"
		default:
			files[name] += d.written() + "\n"
		}
	}
	for name, entries := range required {
		files[name] += "terraform {\n  required_providers {\n" + entries + "  }\n}\n"
	}
	return files
}
