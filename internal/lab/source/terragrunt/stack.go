package terragrunt

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// generatedMark is in every directory that `terragrunt stack generate` has made.
const generatedMark = ".terragrunt-stack-manifest"

// A survey is what lies under a directory, by paths relative to it. The templates that stacks copy are left out.
type survey struct {
	units []string
	// ungenerated are the stacks that have no units yet.
	ungenerated []string
}

// surveyOf looks through dir. It gives up on a tree as large as a home directory.
func surveyOf(dir string) (t survey) {
	const maxEntries = 100_000
	var stacks []string
	entries := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		entries++
		switch {
		case entries > maxEntries || entry == nil:
			return fs.SkipAll
		case !entry.IsDir():
			if entry.Name() == stackFile {
				stacks = append(stacks, path.Dir(name))
			}
		case name == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.Name() != stackDir, entry.Name() == "node_modules":
			return fs.SkipDir
		case configFile(filepath.Join(dir, name)) != "":
			t.units = append(t.units, name)
		}
		return nil
	})
	var sources []stackSource
	for _, stack := range stacks {
		sources = append(sources, sourcesOf(dir, stack)...)
	}
	generated := func(name string) bool {
		return slices.Contains(strings.Split(name, "/"), stackDir) ||
			disk.Exists(filepath.Join(dir, name, generatedMark))
	}
	template := func(name string) bool {
		return !generated(name) && slices.ContainsFunc(sources, func(s stackSource) bool { return s.names(name) })
	}
	t.units = slices.DeleteFunc(t.units, template)
	for _, stack := range slices.DeleteFunc(stacks, template) {
		own := func(unit string) bool { return generated(unit) && (stack == "." || strings.HasPrefix(unit, stack+"/")) }
		if !slices.ContainsFunc(t.units, own) {
			t.ungenerated = append(t.ungenerated, stack)
		}
	}
	return t
}

// A stackSource is where a stack copies a unit or another stack from.
type stackSource struct {
	path string
	// partial is set if only the end of the path is known, as in "${get_repo_root()}/units/app".
	partial bool
}

func (s stackSource) names(dir string) bool {
	return dir == s.path || s.partial && (strings.HasSuffix(dir, "/"+s.path) || strings.HasSuffix(s.path, "/"+dir))
}

// sourcesOf reads the sources of a stack under dir. It runs no function, and leaves errors to Terragrunt.
func sourcesOf(dir, stack string) (sources []stackSource) {
	text, _ := tflang.ReadText(filepath.Join(dir, stack, stackFile))
	file, _ := hclsyntax.ParseConfig(text, stackFile, hcl.InitialPos)
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		source := block.Body.Attributes["source"]
		if source == nil {
			continue
		}
		template, ok := source.Expr.(*hclsyntax.TemplateExpr)
		if !ok || len(template.Parts) == 0 {
			continue
		}
		end := tflang.LiteralText(template.Parts[len(template.Parts)-1])
		if len(template.Parts) == 1 && !path.IsAbs(end) {
			sources = append(sources, stackSource{path: path.Join(stack, end)})
		} else if tail := path.Clean("/" + end)[1:]; tail != "" {
			sources = append(sources, stackSource{path: tail, partial: true})
		}
	}
	return sources
}
