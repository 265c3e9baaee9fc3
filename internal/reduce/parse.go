package reduce

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

var configName = regexp.MustCompile(`^(.*)\.(tf|tofu)(\.json)?$`)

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
