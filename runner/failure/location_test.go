package failure

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocationIsTheLineThatTheErrorNames(t *testing.T) {
	const head = "Error: Invalid value\n\n"
	for name, c := range map[string]struct {
		text string
		want []Location
	}{
		"one line": {
			head + "  on ../my modules/a.tf line 7, in locals:\n   7:   size = 3\n\nNo.\n",
			[]Location{{"../my modules/a.tf", 7, "size = 3"}},
		},
		"below the expression's start": {
			head + "  on a.tf line 10:\n   9:   size = max(\n  10:     \"10: x\",\n  11:   )\n\nNo.\n",
			[]Location{{"a.tf", 10, `"10: x",`}},
		},
		"no source": {
			head + "  on a.tf line 2:\n  (source code not available)\n\n2: no code\n",
			[]Location{{"a.tf", 2, ""}},
		},
		"-json": {
			`{"@level":"error","@message":"Error: Invalid value","diagnostic":{"severity":"error","summary":"Invalid value",` +
				`"range":{"filename":"a.tf","start":{"line":5}},"snippet":{"code":"size = [\r\n  1,\r\n]","start_line":4}}}`,
			[]Location{{"a.tf", 5, "1,"}},
		},
		"no file":  {head + "  on <value for var.size> line 1:\n  (source code not available)\n\nNo.\n", nil},
		"no place": {head + "No.\n", nil},
		"errors that say the same": {
			head + "  on b.tf line 1:\n   1: b\n\nNo.\n\n" + head + "  on a.tf line 10:\n  10: c\n\nNo.\n\n" +
				head + "  on a.tf line 9:\n   9: a\n\nNo.\n\n" + head + "  on b.tf line 1:\n   1: b\n\nNo.\n\n" +
				"Error: Other\n\n  on c.tf line 1:\n   1: d\n\nNot that.\n",
			[]Location{{"a.tf", 9, "a"}, {"a.tf", 10, "c"}, {"b.tf", 1, "b"}},
		},
	} {
		if diff := cmp.Diff(c.want, read(c.text).Locations); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestCrashIsLocatedAtItsOwnResources(t *testing.T) {
	beside := func(summary, name string, line int, call string) Diagnostic {
		return Diagnostic{
			Summary: summary, Detail: fmt.Sprintf("The plugin.(*GRPCProvider).%s request failed.", call),
			Address: "depot_shelf." + name, Location: Location{File: "main.tf", Line: line},
		}
	}
	crash := Failure{Kind: Crash, RPC: "ReadResource"}
	crash.Blame([]Diagnostic{
		beside("Request cancelled", "bystander", 1, "PlanResourceChange"),
		beside("Plugin did not respond", "top", 5, "ReadResource"),
		beside("Invalid value", "top", 6, "ReadResource"),
	})
	if diff := cmp.Diff([]Location{{File: "main.tf", Line: 5}}, crash.Locations); diff != "" {
		t.Error(diff)
	}
}
