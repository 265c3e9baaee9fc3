package check

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A testCase says where a case is, and how to read it if it is an example from a provider's documentation.
type testCase struct {
	name string
	dir  string // or a recording
	// isExample is set if it is from a provider's documentation, and so may be changed to make it run.
	isExample bool
	// only is the one configuration file that counts, where those of dir are alternatives.
	only string
	// undeclared holds the sources, by local name, of providers that the example needs declared.
	undeclared map[string]string
	// documented is the local name of the provider that the examples are about, if that shows.
	documented string
}

// providerExample is the directory of the example that shows how to declare and configure the provider.
const providerExample = "provider"

// findCases lists the cases below root. provider is the value of --provider.
func findCases(root, provider string) ([]testCase, error) {
	names, err := caseNames(root)
	if err != nil {
		return nil, err
	}
	hasExamples := slices.ContainsFunc(names, func(name string) bool { return inIndex(path.Dir(name)) })
	isExample := func(name string) bool { return hasExamples && (inIndex(name) || path.Base(name) == providerExample) }
	dirOf := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }

	outlines := map[string]tflang.Outline{}
	sources := map[string]string{}
	for _, name := range names {
		if !isExample(name) {
			continue
		}
		outlines[name], _ = tflang.ReadOutline(dirOf(name)) // running the case reports what is wrong
		if path.Base(name) == providerExample {
			maps.Copy(sources, outlines[name].Sources)
		}
	}
	if strings.Contains(provider, "/") {
		sources[path.Base(provider)] = provider
	}

	var cases []testCase
	documented := cmp.Or(mostUsed(namedAfter(outlines)), mostUsed(slices.Collect(maps.Values(outlines))))
	for _, name := range names {
		if c := (testCase{name: name, dir: dirOf(name)}); isExample(name) {
			c.isExample = true
			c.documented = documented
			cases = append(cases, c.examples(outlines[name], sources)...)
		} else {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

func inIndex(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), isIndex) }

// namedAfter keeps, of each example's providers, only the one whose type its directory is named after.
func namedAfter(outlines map[string]tflang.Outline) (narrowed []tflang.Outline) {
	for name, outline := range outlines {
		if provider := tflang.ImpliedProvider(path.Base(name)); slices.Contains(outline.Providers, provider) {
			narrowed = append(narrowed, tflang.Outline{Providers: []string{provider}})
		}
	}
	return narrowed
}

// mostUsed returns the provider that more examples use than any other, or "".
func mostUsed(outlines []tflang.Outline) (name string) {
	uses := map[string]int{}
	most := 0
	for _, outline := range outlines {
		for _, provider := range outline.Providers {
			uses[provider]++
			if uses[provider] > most {
				name = provider
				most = uses[provider]
			} else if uses[provider] == most {
				name = ""
			}
		}
	}
	return name
}

// examples returns a directory of examples as one case, or if its files cannot go together, as one for each file.
func (c testCase) examples(whole tflang.Outline, sources map[string]string) (cases []testCase) {
	if !whole.Clashes {
		c.undeclared = undeclared(whole, sources)
		return []testCase{c}
	}
	for _, file := range whole.Files {
		outline, _ := tflang.ReadOutline(c.dir, file) // it has just been read with the others
		part := c
		part.name = path.Join(c.name, file)
		part.only = file
		part.undeclared = undeclared(outline, sources)
		cases = append(cases, part)
	}
	return cases
}

// undeclared returns the sources of the providers that an example uses, and that Terraform would not find
// without required_providers: those outside hashicorp/, and those whose functions it calls.
func undeclared(example tflang.Outline, sources map[string]string) map[string]string {
	needed := map[string]string{}
	for _, name := range example.Providers {
		if _, declared := example.Sources[name]; declared {
			continue
		}
		implied, _ := tflang.ProviderSource(name, false)
		if source, err := tflang.ProviderSource(sources[name], false); err == nil && source != implied {
			needed[name] = sources[name]
		} else if slices.Contains(example.WithFunctions, name) && !implied.IsBuiltIn() {
			needed[name] = implied.ForDisplay()
		}
	}
	return needed
}

// files returns the configuration files that count, or nil if all do.
func (c testCase) files() []string {
	if c.only == "" {
		return nil
	}
	return []string{c.only}
}

// needsCopy reports whether Terraform would load the case only as a copy.
func (c testCase) needsCopy() bool { return c.only != "" || len(c.undeclared) > 0 }

// copyTo writes a copy into an empty directory. changed holds the texts of files that differ or are new, by name.
func (c testCase) copyTo(to string, changed map[string][]byte) error {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == ".terraform" || changed[name] != nil || c.only != "" && name != c.only && tflang.IsConfigFile(name) {
			continue
		}
		if err := copyEntry(filepath.Join(c.dir, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	for name, text := range changed {
		if err := os.WriteFile(filepath.Join(to, name), text, 0o600); err != nil {
			return err
		}
	}
	return c.declareProviders(to)
}

// declareProviders gives a copy the sources of those undeclared providers that it still uses.
func (c testCase) declareProviders(to string) error {
	outline, unreadable := tflang.ReadOutline(to)
	// A module may have only one required_providers, but an override file can add to it.
	file := hclwrite.NewFile()
	required := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body()
	for _, name := range slices.Sorted(maps.Keys(c.undeclared)) {
		if unreadable != nil || slices.Contains(outline.Providers, name) {
			required.SetAttributeValue(name,
				cty.ObjectVal(map[string]cty.Value{"source": cty.StringVal(c.undeclared[name])}))
		}
	}
	return os.WriteFile(filepath.Join(to, "tfbisect_override.tf"), file.Bytes(), 0o600)
}

// copyEntry copies a directory, a file or a link to a file, and leaves out anything else.
func copyEntry(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	if info, err := os.Stat(from); err == nil && info.Mode().IsRegular() {
		return disk.CopyFile(from, to, info.Mode().Perm())
	}
	return nil
}
