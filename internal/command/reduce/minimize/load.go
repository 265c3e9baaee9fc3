package minimize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

// origin is what all candidates share. Its paths use slashes and are relative to Input.Root.
type origin struct {
	in   Input
	root string
	// fetched is the directory in which the example has the modules that init downloaded.
	fetched string
	lines   int
	// requirements holds the required_providers entries of each module.
	requirements map[string]map[string]requirement
	// values holds the root variables whose values cannot be written as defaults.
	values    map[string]value
	stateFile orderedjson.Object
	// failing holds the ids of the failing resources, and failingPath those of the module calls above them too.
	failing, failingPath []string
	// kept holds the files that never go, and placeholders the kept ones whose content the example writes itself.
	kept         map[string]bool
	placeholders []string
	// namedVarFiles are the variable files that count only when a command names them.
	namedVarFiles []string
}

type loader struct {
	*config
	// installed gives the directory of each module that init knows, by its dotted path of call names.
	installed map[string]string
	seen      map[string]bool
	serial    int
	variables tflang.Variables // of the root module
}

func load(in Input) (*config, error) {
	root, err := filepath.Rel(in.Root, in.Dir)
	if err != nil {
		return nil, err
	}
	o := &origin{in: in, root: filepath.ToSlash(root), requirements: map[string]map[string]requirement{},
		values: map[string]value{}}
	l := &loader{config: &config{origin: o}, installed: map[string]string{}, seen: map[string]bool{}}
	if err := l.findFetched(); err != nil {
		return nil, err
	}
	if err := l.module(o.root, ""); err != nil {
		return nil, err
	}
	if unread := l.index().callers[""]; len(unread) > 0 {
		// Which providers it uses is unknown, so none could safely be dropped.
		return nil, fmt.Errorf("%s: module %q has not been fetched; run terraform init", unread[0].file,
			unread[0].name())
	}
	l.withholdChildDefaults()
	if err := l.readValues(); err != nil {
		return nil, err
	}
	c := &config{origin: o, blocks: l.blocks}
	if c.files, err = o.otherFiles(); err != nil {
		return nil, err
	}
	if c.state, err = c.readState(); err != nil {
		return nil, err
	}
	c.providers = c.mentionedProviders()
	c.findFailing()
	c.findKept()
	return c, nil
}

// onDisk finds a path of the example in the user's copy.
func (o *origin) onDisk(name string) string {
	if rest, ok := under(o.fetched, name); ok {
		name = path.Join(o.root, ".terraform/modules", rest)
	}
	return filepath.Join(o.in.Root, filepath.FromSlash(name))
}

func under(dir, name string) (string, bool) {
	if dir == "." {
		return name, true
	}
	rest, ok := strings.CutPrefix(name+"/", dir+"/")
	return path.Clean(rest), ok
}

func relative(dir, name string) string {
	rel, _ := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(name))
	return filepath.ToSlash(rel)
}

func (l *loader) findFetched() error {
	name := "fetched"
	for {
		if _, err := os.Lstat(filepath.Join(l.in.Dir, name)); err != nil {
			break
		}
		name += "_"
	}
	l.fetched = path.Join(l.root, name)
	records, err := tflang.ReadManifest(l.onDisk(l.fetched))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the list of fetched modules: %w; run terraform init again", err)
	}
	for _, m := range records {
		if _, rest, ok := strings.Cut(filepath.ToSlash(m.Dir), ".terraform/modules/"); ok {
			l.installed[m.Key] = path.Join(l.fetched, rest)
		} else if !filepath.IsAbs(m.Dir) {
			l.installed[m.Key] = path.Join(l.root, filepath.ToSlash(m.Dir))
		}
	}
	return nil
}

// module reads the module in dir and those it calls. A call to a fetched module becomes a call to
// its copy, so that attempts download nothing and the module can shrink like any other.
func (l *loader) module(dir, key string) error {
	if l.seen[dir] {
		return nil
	}
	l.seen[dir] = true
	m, err := tflang.ReadModule(l.onDisk(dir), tflang.ReadOptions{Dialect: tflang.DialectOf(l.in.Tofu)})
	first := len(l.blocks)
	for _, file := range m.Files {
		if err == nil {
			err = l.file(path.Join(dir, file.Name), file.File)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reduce a configuration that does not parse: %w", err)
	}
	l.requirements[dir] = requirementsOf(m)
	if dir == l.root {
		l.variables = m.Variables()
	}
	for i, end := first, len(l.blocks); i < end; i++ {
		b := l.blocks[i]
		if b.kind != "module" {
			continue
		}
		childKey := tflang.CallKey(key, b.name())
		if copied := l.installed[childKey]; copied != "" && b.child() == "" {
			source := relative(dir, copied)
			if !strings.HasPrefix(source, "../") {
				source = "./" + source
			}
			b = b.set("source", cty.StringVal(source)).unset("version")
			l.blocks[i] = b
		}
		if child := b.child(); child != "" {
			if !filepath.IsLocal(child) {
				return fmt.Errorf("module %q is outside the copied directories; move it beside the configuration",
					b.name())
			}
			if err := l.module(child, childKey); err != nil {
				return err
			}
		}
	}
	return nil
}
