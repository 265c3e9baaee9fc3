package replay

import "testing"

func TestAReadByPostGetsNoOthersReply(t *testing.T) {
	const read = "POST /v1/things:search "
	p := newPlayer(load(t, read+`{"things":["a"]} -> 200 a`))
	if found := p.match(shapeOf(parse(read + `{"things":["b"]}`))); found != none {
		t.Error("a read of b got the reply about a")
	}
	for range 2 {
		if found := p.match(shapeOf(parse(read + `{"things":["a"]}`))); found != 0 {
			t.Error("a read of a got no reply")
		}
	}
}
