// Package example rewrites an example from a provider's documentation so that it runs on its own:
// without the blocks of other providers, and with stand-ins for what it then lacks. It writes nothing.
package example

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Options say which example to rewrite, and for which provider.
type Options struct {
	Dir string
	// Only, unless it is empty, holds the configuration files that count.
	Only []string
	// Provider is the local name or the type of the one under test. Schema, if it is known, gives stand-ins their types.
	Provider string
	Schema   *tfjson.ProviderSchema
	// Given reports whether the user has a value for a variable.
	Given func(variable string) bool
}

// A Copy is how an example is changed.
type Copy struct {
	// Files are the texts of those that are changed or added, by base name.
	Files map[string][]byte
	// LeftOut names the other providers' blocks, and StandIns the references and files that have made-up values.
	LeftOut, StandIns []string
	// Incomplete is set if the example cannot run as it is, even where its other providers can.
	Incomplete bool
	// Blocks are the addresses of the provider's own, and CallsFunction is set if one of its functions is called.
	Blocks        []string
	CallsFunction bool

	// places are the arguments that take a stand-in, and texts the strings that were made up.
	places []hcl.Range
	texts  []string
}

// Changed reports whether the copy differs from the example.
func (c Copy) Changed() bool { return len(c.Files) > 0 }

// TakesStandIn reports whether a line of a file is part of an argument that takes a stand-in.
func (c Copy) TakesStandIn(file string, line int) bool {
	return slices.ContainsFunc(c.places, func(r hcl.Range) bool {
		return filepath.Base(r.Filename) == file && r.Start.Line <= line && line <= r.End.Line
	})
}

// QuotesStandIn reports whether a message holds a string that was made up.
func (c Copy) QuotesStandIn(message string) bool {
	return slices.ContainsFunc(c.texts, func(text string) bool { return strings.Contains(message, text) })
}

// A rewrite is a Copy under way.
type rewrite struct {
	Options
	Copy
	module    *tflang.Module
	variables tflang.Variables
	// declared says, of each name that the example declares, whether the copy does.
	declared map[string]bool
	edits    []tflang.Edit
	// added holds the text of variable blocks, by file and then by name.
	added map[string]map[string]string
}

// The files that declare variables, and that give declared ones a default.
const (
	variablesFile = "tfbisect_variables.tf"
	defaultsFile  = "tfbisect_variables_override.tf"
)

// Rewrite returns the copy of an example. Files in JSON syntax stay as they are.
func Rewrite(o Options) (Copy, error) {
	module, err := tflang.ReadModule(o.Dir, tflang.ReadOptions{Dialect: tflang.Either, Only: o.Only})
	if err != nil {
		return Copy{}, err
	}
	r := rewrite{
		Options: o, Copy: Copy{Files: map[string][]byte{}}, module: module, variables: module.Variables(),
		declared: map[string]bool{}, added: map[string]map[string]string{variablesFile: {}, defaultsFile: {}},
	}
	r.leaveOutOthers()
	r.giveDefaults()
	for _, file := range module.Files {
		for _, block := range nativeBlocks(file) {
			r.complete(file, block)
		}
	}
	for name, text := range tflang.Apply(r.edits) {
		r.Files[filepath.Base(name)] = text
	}
	for file, blocks := range r.added {
		for _, name := range slices.Sorted(maps.Keys(blocks)) {
			r.Files[file] = fmt.Appendf(r.Files[file], "variable %q { %s }\n", name, blocks[name])
		}
	}
	r.LeftOut = slices.Compact(slices.Sorted(slices.Values(r.LeftOut)))
	r.StandIns = slices.Compact(slices.Sorted(slices.Values(r.StandIns)))
	return r.Copy, nil
}

func nativeBlocks(file *tflang.File) hclsyntax.Blocks {
	if body, isNative := file.Body.(*hclsyntax.Body); isNative {
		return body.Blocks
	}
	return nil
}

func (r *rewrite) replace(file *tflang.File, at hcl.Range, text string) {
	r.edits = append(r.edits, tflang.Edit{File: file, Range: at, Text: text})
}

// isOwn reports whether a local name is that of the provider under test.
func (r *rewrite) isOwn(name string) bool {
	source := tflang.LiteralText(r.module.RequiredProviders()[name].Source)
	return name == r.Provider || path.Base(source) == r.Provider
}

// isOther reports whether it is that of another plugin. Terraform's built-in provider is none.
func (r *rewrite) isOther(name string) bool {
	return name != "" && name != "terraform" && !r.isOwn(name)
}

// providerOf returns the local name of the provider that a block configures, or whose object it is about, or "".
func providerOf(block *hclsyntax.Block) string {
	if named := block.Body.Attributes["provider"]; named != nil && block.Type != "locals" {
		if references := named.Expr.Variables(); len(references) > 0 {
			return references[0].RootName()
		}
	}
	if about := cmp.Or(block.Body.Attributes["to"], block.Body.Attributes["from"]); about != nil && isRefactoring(block) {
		if references := about.Expr.Variables(); len(references) > 0 && references[0].RootName() != "module" {
			return tflang.ImpliedProvider(references[0].RootName())
		}
	}
	switch {
	case len(block.Labels) == 2:
		return tflang.ImpliedProvider(block.Labels[0])
	case len(block.Labels) == 1 && block.Type == "provider":
		return block.Labels[0]
	}
	return ""
}

func isRefactoring(block *hclsyntax.Block) bool {
	return block.Type == "import" || block.Type == "moved" || block.Type == "removed"
}

// nameOf returns the name by which a block is referred to.
func nameOf(blockType string, labels []string) string {
	switch blockType {
	case "resource":
		return strings.Join(labels, ".")
	case "variable":
		blockType = "var"
	}
	return strings.Join(slices.Concat([]string{blockType}, labels), ".")
}

// dataOf lists the data sources that a check block has of its own.
func dataOf(block *hclsyntax.Block) hclsyntax.Blocks {
	isOther := func(inner *hclsyntax.Block) bool { return block.Type != "check" || inner.Type != "data" }
	return slices.DeleteFunc(slices.Clone(block.Body.Blocks), isOther)
}

// belongsToOthers reports whether a top-level block needs another provider.
func (r *rewrite) belongsToOthers(block *hclsyntax.Block) bool {
	return r.isOther(providerOf(block)) || slices.ContainsFunc(dataOf(block), r.belongsToOthers)
}

// leaveOutOthers removes the other providers' blocks and requirements, and notes what is declared.
func (r *rewrite) leaveOutOthers() {
	for _, block := range r.module.Blocks() {
		r.declared[nameOf(block.Type, block.Labels)] = true
	}
	for name := range r.module.Locals() {
		r.declared["local."+name] = true
	}
	for _, file := range r.module.Files {
		for _, block := range nativeBlocks(file) {
			name := nameOf(block.Type, block.Labels)
			for _, data := range dataOf(block) {
				r.declared[nameOf(data.Type, data.Labels)] = true
			}
			switch {
			case r.belongsToOthers(block):
				r.replace(file, block.Range(), "")
				r.declared[name] = false
				r.LeftOut = append(r.LeftOut, name)
			case len(block.Labels) == 2 && block.Type != "action" && r.isOwn(providerOf(block)) && !file.Override:
				r.Blocks = append(r.Blocks, name)
			}
		}
	}
	for _, block := range r.module.Settings("required_providers") {
		for name, entry := range block.Attributes() {
			if r.isOther(name) && !tflang.IsJSON(block.File.Name) {
				r.replace(block.File, entry.Range, "")
				r.LeftOut = append(r.LeftOut, "provider."+name)
			}
		}
	}
}

// giveDefaults makes up a value for each declared variable that has none.
func (r *rewrite) giveDefaults() {
	for name, variable := range r.variables {
		if r.isUnset("var." + name) {
			r.Incomplete = true
			r.added[defaultsFile][name] = "default = " + r.makeUp(variable.Type, name)
		}
	}
}

// isUnset reports whether a name is that of a declared variable with no value.
func (r *rewrite) isUnset(name string) bool {
	name, isVariable := strings.CutPrefix(name, "var.")
	variable := r.variables[name]
	return isVariable && variable != nil && !variable.HasDefault && !r.Given(name)
}

// complete gives the arguments of a block what they lack. Of one that is left out, it only notes whether they do.
func (r *rewrite) complete(file *tflang.File, block *hclsyntax.Block) {
	if block.Type == "terraform" || block.Type == "variable" {
		return
	}
	for _, argument := range tflang.ArgumentsIn(block) {
		for _, reference := range argument.References() {
			_, isDeclared := r.declared[reference.Name]
			r.Incomplete = r.Incomplete || !isDeclared
		}
		lacking := slices.DeleteFunc(argument.FilesRead("."), r.hasFile)
		r.Incomplete = r.Incomplete || len(lacking) > 0
		switch {
		case r.belongsToOthers(block):
		case argument.Name == "depends_on" || argument.Name == "replace_triggered_by":
			r.dropDependencies(file, argument)
		default:
			r.replaceReferences(file, argument)
			r.replaceFunctions(file, argument)
			r.replaceFiles(file, argument, lacking)
		}
	}
}

func (r *rewrite) hasFile(read tflang.FileRead) bool {
	name := filepath.FromSlash(read.Path)
	if below, inHome := strings.CutPrefix(read.Path, "~/"); inHome {
		home, _ := os.UserHomeDir() // without one, Terraform does not find the file either
		name = filepath.Join(home, below)
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.Dir, name)
	}
	return disk.Exists(name)
}
