package saved

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/util/shellfile"
)

func TestEditedFile(t *testing.T) {
	type files = []shellfile.File
	program := func(sum string) files { return files{{Path: "f", Sum: sum, Program: true}} }
	data := func(sum string) files { return files{{Path: "f", Sum: sum}} }
	for name, c := range map[string]struct {
		before, now  files
		writtenInRun bool
		want         string
	}{
		"the same program":                {program("a"), program("a"), false, ""},
		"an edited program":               {program("a"), program("b"), false, "f"},
		"a program edited during the run": {program("a"), program("b"), true, "f"},
		"a program that is gone":          {program("a"), nil, false, "f"},
		"a new program":                   {nil, program("a"), false, "f"},
		"edited data":                     {data("a"), data("b"), false, "f"},
		"the command's output":            {data("a"), data("b"), true, ""},
		"the command's first output":      {nil, data("a"), true, ""},
	} {
		if got := editedFile(c.before, c.now, func(string) bool { return c.writtenInRun }); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
