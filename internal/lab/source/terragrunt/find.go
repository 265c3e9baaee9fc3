package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

const (
	unitFile  = "terragrunt.hcl"
	stackFile = "terragrunt.stack.hcl"
	cacheDir  = ".terragrunt-cache"
	stackDir  = ".terragrunt-stack"
	// manifestFile is in every working directory that Terragrunt has made.
	manifestFile = ".terragrunt-module-manifest"
)

// Manages reports whether dir is a unit or a stack, and so a matter for Open. A working directory that Terragrunt
// has made is not, and neither is a root module that can be read as it is while Terragrunt is missing.
func Manages(dir string) bool {
	switch {
	case disk.Exists(filepath.Join(dir, manifestFile)):
		return false
	case hasTerraformFiles(dir):
		return configFile(dir) != "" && onPath("terragrunt")
	}
	return configFile(dir) != "" || disk.Exists(filepath.Join(dir, stackFile)) || holdsUnits(dir)
}

// configFile returns the path of the unit's configuration in dir, or "".
func configFile(dir string) string {
	for _, name := range []string{unitFile + ".json", unitFile} {
		if path := filepath.Join(dir, name); disk.Exists(path) {
			return path
		}
	}
	return ""
}

func hasTerraformFiles(dir string) bool {
	names, _ := tflang.ConfigFiles(dir, true) // what cannot be read has none
	return len(names) > 0
}

// holdsUnits reports whether there are units under dir, or stacks that will generate some.
func holdsUnits(dir string) bool {
	t := surveyOf(dir)
	return len(t.units)+len(t.ungenerated) > 0
}

// stackError tells the user to choose one of the units under dir.
func stackError(dir string) error {
	const maxListed = 30
	t := surveyOf(dir)
	units := t.units
	if len(units) == 0 {
		return fmt.Errorf("%s is a Terragrunt stack whose units have not been generated: %s", dir, t.generateAdvice())
	}
	// A path from the current directory has no home directory in it, which would be masked.
	from := dir
	if cwd, err := os.Getwd(); err == nil && filepath.IsAbs(dir) {
		if rel, err := filepath.Rel(cwd, dir); err == nil {
			from = rel
		}
	}
	var lines strings.Builder
	for _, unit := range units[:min(len(units), maxListed)] {
		lines.WriteString("\n  " + shellquote.Join("tfbisect", "run", filepath.Join(from, unit)))
	}
	if len(units) > maxListed {
		fmt.Fprintf(&lines, "\n  and %d more", len(units)-maxListed)
	}
	if len(t.ungenerated) > 0 {
		lines.WriteString("\nOther units have not been generated: " + t.generateAdvice())
	}
	return fmt.Errorf("%s is a Terragrunt stack of %s. Run the one that fails:%s",
		dir, words.Count(len(units), "unit"), lines.String())
}

func (t survey) generateAdvice() string {
	where := "there"
	if len(t.ungenerated) > 0 && !slices.Contains(t.ungenerated, ".") {
		where = "in " + words.List(t.ungenerated)
	}
	return "run `terragrunt stack generate` " + where + ", then give tfbisect the unit that fails, under " + stackDir
}

// listed joins names in order, each once.
func listed(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
