package shareable

import "github.com/tfbisect/tfbisect/internal/util/cbor"

// cbor rewrites a document, or reports false if it is not one.
func (r *rewriter) cbor(data []byte, top place) ([]byte, bool) {
	return cbor.Rewrite(data, func(v cbor.Value) string {
		at := top
		for _, step := range v.Path {
			if step == cbor.InList {
				at.inMap = false
				continue
			}
			at.field = step
			at.inMap = at.inMap || userMap.MatchString(step)
		}
		switch v.Kind {
		case cbor.Key:
			return apply(v.Text, r.key(v.Text, at))
		case cbor.String:
			return r.rewrite(v.Text, at)
		case cbor.Integer:
			return apply(v.Text, r.number(v.Text, at))
		}
		return v.Text
	})
}
