package cli

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var repository = os.DirFS("../..")

// manual returns the text of the README, of CONTRIBUTING.md and of every file in docs, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(repository, name)
		pages[name] = string(data)
		return err
	}
	for _, root := range []string{"README.md", "CONTRIBUTING.md", "docs"} {
		if err := fs.WalkDir(repository, root, add); err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// outline returns a page's links, and the anchors that GitHub gives its headings.
func outline(page string) (links, anchors []string) {
	source := []byte(page)
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, is := node.(*ast.Link); is && entering {
			links = append(links, string(link.Destination))
		}
		if heading, is := node.(*ast.Heading); is && entering {
			title := strings.ToLower(string(heading.Lines().Value(source)))
			anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return links, anchors
}

func TestManualLinksResolve(t *testing.T) {
	pages := manual(t)
	for name, page := range pages {
		if path.Ext(name) != ".md" {
			continue
		}
		links, _ := outline(page)
		for _, link := range links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			} else if _, anchors := outline(pages[target]); anchor != "" && !slices.Contains(anchors, anchor) {
				t.Errorf("%s links to %s, but that page's anchors are %q", name, link, anchors)
			}
		}
	}
}

func TestManualPagesAreListedInTheReadme(t *testing.T) {
	pages := manual(t)
	listed, _ := outline(pages["README.md"])
	for name := range pages {
		if path.Ext(name) == ".md" && name != "README.md" && !slices.Contains(listed, name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// flagsOf returns the names of the flags that a command or any below it takes.
func flagsOf(cmd *cobra.Command) (names []string) {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, set := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		set.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	}
	for _, sub := range cmd.Commands() {
		names = append(names, flagsOf(sub)...)
	}
	return names
}

var (
	flagWord    = regexp.MustCompile(`\B--[a-z][a-z-]*`)
	linkAnchor  = regexp.MustCompile(`#[a-z-]+\)`)
	commandLine = regexp.MustCompile("tfbisect ([a-z]+) ([^`|#\n]*)")
)

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	root, reference := rootCommand(&program{version: "dev"}), manual(t)["docs/cli.md"]
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() && !strings.Contains(reference, "`"+cmd.CommandPath()) {
			t.Errorf("docs/cli.md lacks %s", cmd.CommandPath())
		}
	}
	documented := flagWord.FindAllString(reference, -1)
	for _, flag := range slices.Compact(slices.Sorted(slices.Values(flagsOf(root)))) {
		if !slices.Contains(documented, flag) {
			t.Errorf("docs/cli.md lacks %s", flag)
		}
	}
}

func TestManualNamesOnlyFlagsThatExist(t *testing.T) {
	// These are docker's, gh's, Terragrunt's and Atlantis's.
	foreign := []string{
		"--rm", "--user", "--security-opt", "--entrypoint", "--auto", "--squash", "--match-head-commit",
		"--body-file", "--in-download-dir", "--checkout-strategy",
	}
	root := rootCommand(&program{version: "dev"})
	known := slices.Concat(flagsOf(root), foreign)
	for name, page := range manual(t) {
		for _, flag := range flagWord.FindAllString(linkAnchor.ReplaceAllString(page, ""), -1) {
			if !slices.Contains(known, flag) {
				t.Errorf("%s names %s, which no command takes", name, flag)
			}
		}
		for _, line := range commandLine.FindAllStringSubmatch(page, -1) {
			cmd, _, err := root.Find(line[1:2])
			if err != nil {
				continue // a sentence about tfbisect
			}
			for _, flag := range flagWord.FindAllString(line[2], -1) {
				if !slices.Contains(flagsOf(cmd), flag) {
					t.Errorf("%s has `%s`, but %s does not take %s", name, line[0], cmd.Name(), flag)
				}
			}
		}
	}
}
