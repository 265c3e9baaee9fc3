package remotestate

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// nestedBlock names the one setting of a backend that is a block, not an argument.
var nestedBlock = map[string]string{"kubernetes": "exec", "oss": "assume_role", "cos": "assume_role"}

// writeModule writes a backend block, and the record that init would leave of it.
// Terraform goes ahead only if the two decode to the same value. single says
// whether the CLI takes the backend's nested block as one object or as a list.
func (s settings) writeModule(backendType, dir, dataDir string, single bool) error {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("backend", []string{backendType}).Body()
	arguments := maps.Clone(s)
	saved := maps.Clone(s)
	if name, ok := nestedBlock[backendType]; ok {
		var blocks []cty.Value
		for _, inner := range s.objects(name) {
			inner.writeArguments(body.AppendNewBlock(name, nil).Body())
			blocks = append(blocks, cty.ObjectVal(inner))
		}
		delete(arguments, name)
		delete(saved, name)
		if !single {
			saved[name] = cty.TupleVal(blocks)
		} else if len(blocks) > 0 {
			saved[name] = blocks[0]
		}
	}
	arguments.writeArguments(body)
	record, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(settings{
		"version": cty.NumberIntVal(3),
		"backend": cty.ObjectVal(settings{"type": cty.StringVal(backendType), "config": cty.ObjectVal(saved)}),
	})}.MarshalJSON()
	if err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir(dataDir, 0o700),
		os.WriteFile(filepath.Join(dataDir, "terraform.tfstate"), record, 0o600),
		os.WriteFile(filepath.Join(dir, "backend.tf"), file.Bytes(), 0o600),
	)
}

func (s settings) writeArguments(body *hclwrite.Body) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		body.SetAttributeValue(name, s[name])
	}
}
