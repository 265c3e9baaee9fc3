package replay

import "testing"

func TestCBORIsComparedByItsFields(t *testing.T) {
	const name, other, limit = "\x65Names\x81\x61a", "\x65Names\x81\x61b", "\x63Max\x18\x64"
	exact := func(fields string) digest {
		return shapeOf(parse("POST /service/S/operation/DescribeAlarms \xa2" + fields)).exact
	}
	for what, test := range map[string]struct {
		a, b string
		same bool
	}{
		"another order":  {name + limit, limit + name, true},
		"another token":  {name + "\x6bClientToken\x61x", name + "\x6bClientToken\x61y", true},
		"another time":   {name + "\x63End\xc1\x01", name + "\x63End\xc1\x02", true},
		"another name":   {name + limit, other + limit, false},
		"another number": {name + limit, name + "\x63Max\x01", false},
	} {
		if same := exact(test.a) == exact(test.b); same != test.same {
			t.Errorf("with %s, the same: %t", what, same)
		}
	}
}
