package minimize

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

func (l *loader) file(name string, f *hcl.File) (err error) {
	src := f.Bytes
	l.lines += countLines(src)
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
	for _, top := range orderedjson.Members(src) {
		eachJSONBlock(top.Key, nil, top.Value, func(labels []string, body orderedjson.Object) {
			bodies := []orderedjson.Object{body}
			if top.Key == "locals" {
				bodies = slices.Collect(slices.Chunk(body, 1))
			}
			for _, body := range bodies {
				err = cmp.Or(err, l.add(parseJSONBlock(name, top.Key, labels, body.Bytes(), l.serial)))
			}
		})
	}
	return err
}

func (l *loader) add(b *block, err error) error {
	if err != nil {
		return err
	}
	l.serial++
	switch b.kind {
	case "provider":
		b = b.unset("version")
	case "terraform":
		b = withoutSettings(b)
		if len(b.refs) == 0 {
			return nil
		}
	}
	l.blocks = append(l.blocks, b)
	return nil
}
