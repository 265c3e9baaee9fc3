package minimize

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

func (l *loader) file(name string) error {
	src, err := tflang.ReadText(l.onDisk(name))
	if err != nil {
		return err
	}
	l.lines += countLines(src)
	f, diags := tflang.Parse(src, name)
	if diags.HasErrors() {
		return diags
	}
	if tflang.IsJSON(name) {
		return l.jsonFile(name, src)
	}
	for _, b := range f.Body.(*hclsyntax.Body).Blocks {
		if b.Type != "locals" {
			err = cmp.Or(err, l.add(parseBlock(name, b.Range().SliceBytes(src), l.serial)))
			continue
		}
		for _, a := range inOrder(b.Body.Attributes) {
			err = cmp.Or(err, l.add(parseBlock(name, fmt.Appendf(nil, "locals {\n%s\n}",
				a.SrcRange.SliceBytes(src)), l.serial)))
		}
	}
	return err
}

func (l *loader) jsonFile(name string, src []byte) (err error) {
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
		return fmt.Errorf("%s: a %s block takes %s", b.file, b.kind, words.Count(want, "label"))
	}
	l.serial++
	switch b.kind {
	case "provider":
		b = b.unset("version")
	case "terraform":
		b = l.takeSettings(b)
		if len(b.refs) == 0 {
			return nil
		}
	}
	l.blocks = append(l.blocks, b)
	return nil
}
