package runner

import "testing"

func TestExpands(t *testing.T) {
	for path, want := range map[string]bool{
		"/a/$b": true, "/a/${b}": true, "/a/$$": true, "/a/${": true, "/a/$1": true,
		"/a b/%c~": false, `C:\Users\service$\Temp`: false, "/a$": false,
	} {
		if got := expands(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
