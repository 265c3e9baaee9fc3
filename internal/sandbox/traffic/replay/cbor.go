package replay

import "github.com/tfbisect/tfbisect/internal/util/cbor"

// cborFields names the values of a document as appendJSON does.
func cborFields(body []byte) (fields []field) {
	cbor.Rewrite(body, func(v cbor.Value) string {
		if v.Kind != cbor.Key {
			name := ""
			for _, step := range v.Path {
				name = join(name, step)
			}
			fields = append(fields, field{name: name, value: v.Text})
		}
		return v.Text
	})
	return fields
}
