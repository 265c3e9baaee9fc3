package reduce

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// origin is what all candidates share. Its paths use slashes and are relative to Input.Root.
type origin struct {
	in   Input
	root string
	// fetched is the folder in which the example has the modules that init downloaded.
	fetched string
	lines   int
	// requirements holds the required_providers entries of each module.
	requirements map[string]map[string]requirement
	// values holds the root variables whose values cannot be written as defaults.
	values    map[string]value
	stateFile object
	// failing holds the ids of the failing resources, and failingPath those of the module calls above them too.
	failing, failingPath []string
}

var configName = regexp.MustCompile(`^(.*)\.(tf|tofu)(\.json)?$`)

type loader struct {
	*config
	// installed gives the folder of each module that init knows, by its dotted path of call names.
	installed map[string]string
	seen      map[string]bool
	serial    int
}

func load(in Input) (*config, error) {
	root, err := filepath.Rel(in.Root, in.Dir)
	if err != nil {
		return nil, err
	}
	o := &origin{in: in, root: filepath.ToSlash(root), requirements: map[string]map[string]requirement{}, values: map[string]value{}}
	l := &loader{config: &config{origin: o}, installed: map[string]string{}, seen: map[string]bool{}}
	if err := l.findFetched(); err != nil {
		return nil, err
	}
	if err := l.module(o.root, ""); err != nil {
		return nil, err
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

func readText(name string) ([]byte, error) {
	src, err := os.ReadFile(name)
	return bytes.TrimPrefix(src, []byte("\ufeff")), err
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
	src, err := readText(l.onDisk(path.Join(l.fetched, "modules.json")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var manifest struct{ Modules []struct{ Key, Dir string } }
	if err := cmp.Or(err, json.Unmarshal(src, &manifest)); err != nil {
		return fmt.Errorf("cannot read the list of fetched modules: %w; run terraform init again", err)
	}
	for _, m := range manifest.Modules {
		if _, rest, ok := strings.Cut(filepath.ToSlash(m.Dir), ".terraform/modules/"); ok {
			l.installed[m.Key] = path.Join(l.fetched, rest)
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
	l.requirements[dir] = map[string]requirement{}
	names, err := l.configFiles(dir)
	if err != nil {
		return err
	}
	first := len(l.blocks)
	for _, name := range names {
		if err := l.file(path.Join(dir, name)); err != nil {
			return fmt.Errorf("cannot reduce a configuration that does not parse: %w", err)
		}
	}
	for i, end := first, len(l.blocks); i < end; i++ {
		b := l.blocks[i]
		if b.kind != "module" {
			continue
		}
		childKey := strings.TrimPrefix(key+"."+b.name(), ".")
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
				return fmt.Errorf("module %q is outside the copied folders; move it beside the configuration", b.name())
			}
			if err := l.module(child, childKey); err != nil {
				return err
			}
		}
	}
	return nil
}

// configFiles lists the files that the CLI reads in a module, override files last.
func (l *loader) configFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(l.onDisk(dir))
	if err != nil {
		return nil, err
	}
	tofu := l.in.DefaultHost == "registry.opentofu.org"
	var plain, overrides []string
	for _, e := range entries {
		m := configName.FindStringSubmatch(e.Name())
		if m == nil || e.IsDir() || strings.HasPrefix(e.Name(), ".") || m[2] == "tofu" && !tofu {
			continue
		}
		if tofu && m[2] == "tf" && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == m[1]+".tofu"+m[3] }) {
			continue
		}
		if isOverride(e.Name()) {
			overrides = append(overrides, e.Name())
		} else {
			plain = append(plain, e.Name())
		}
	}
	return append(plain, overrides...), nil
}

func isOverride(file string) bool {
	return strings.HasSuffix("_"+configName.ReplaceAllString(path.Base(file), "$1"), "_override")
}

func (l *loader) file(name string) error {
	src, err := readText(l.onDisk(name))
	if err != nil {
		return err
	}
	l.lines += countLines(src)
	if path.Ext(name) == ".json" {
		return l.jsonFile(name, src)
	}
	f, diags := hclsyntax.ParseConfig(src, name, hcl.InitialPos)
	if diags.HasErrors() {
		return diags
	}
	for _, b := range f.Body.(*hclsyntax.Body).Blocks {
		if b.Type != "locals" {
			err = cmp.Or(err, l.add(parseBlock(name, b.Range().SliceBytes(src), l.serial)))
			continue
		}
		for _, a := range inOrder(b.Body.Attributes) {
			err = cmp.Or(err, l.add(parseBlock(name, fmt.Appendf(nil, "locals {\n%s\n}", a.SrcRange.SliceBytes(src)), l.serial)))
		}
	}
	return err
}

func (l *loader) jsonFile(name string, src []byte) (err error) {
	if _, diags := hcljson.Parse(src, name); diags.HasErrors() {
		return diags
	}
	for _, top := range members(src) {
		eachJSONBlock(top.key, nil, top.value, func(labels []string, body object) {
			bodies := []object{body}
			if top.key == "locals" {
				bodies = slices.Collect(slices.Chunk(body, 1))
			}
			for _, body := range bodies {
				err = cmp.Or(err, l.add(parseJSONBlock(name, top.key, labels, body.bytes(), l.serial)))
			}
		})
	}
	return err
}

func (l *loader) add(b *block, err error) error {
	if err != nil {
		return err
	}
	if want, ok := labelCount[b.kind]; ok && len(b.labels) != want {
		return fmt.Errorf("%s: a %s block takes %d labels", b.file, b.kind, want)
	}
	l.serial++
	switch b.kind {
	case "provider":
		b = b.unset("version")
	case "terraform":
		if b = l.takeSettings(b); len(b.refs) == 0 {
			return nil
		}
	}
	l.blocks = append(l.blocks, b)
	return nil
}
