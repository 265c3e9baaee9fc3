package publish

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestExample(t *testing.T) {
	const secret = "correct-horse-battery"
	j := journal.New(nil, "")
	j.Add(secret)
	code := "resource \"a_b\" \"c\" {\n  password = var.password\n  note     = %s\n}\n"
	with := func(value string) string { return strings.Replace(code, "%s", `"`+value+`"`, 1) }
	files := fstest.MapFS{"main.tf": {Data: []byte(with(secret))}, "terraform.tfstate": {Data: []byte("private")}}
	check := func(want report.Example) {
		t.Helper()
		got, err := Example(j, files, func(name string) bool { return strings.HasSuffix(name, ".tf") })
		if diff := cmp.Diff(&want, got); err != nil || diff != "" {
			t.Errorf("%v: %s", err, diff)
		}
	}
	check(report.Example{
		Files: []report.File{{Name: "main.tf", Text: with(j.Mask(secret))}}, OtherFiles: []string{"terraform.tfstate"},
	})
	files["m/long.tf"] = &fstest.MapFile{Data: []byte(strings.Repeat("# x\n", largestExample/4))}
	check(report.Example{OtherFiles: []string{"m/long.tf", "main.tf", "terraform.tfstate"}})
}
