package report

import (
	"encoding/json"
	"encoding/xml"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/runner/failure"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type answer interface {
	Write(w io.Writer, format string, style Style) error
}

func render(t *testing.T, a answer, format string, style Style) string {
	t.Helper()
	var out strings.Builder
	if err := a.Write(&out, format, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name string, a answer, formats ...string) {
	t.Helper()
	got := ""
	for _, format := range formats {
		got += "-- " + format + " --\n" + render(t, a, format, Style{Width: 80})
	}
	file := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s differs (-want +got); rewrite it with -update if that is meant:\n%s", file, diff)
	}
	checkMarkdown(t, render(t, a, "markdown", Style{}))
	if plain, coloured := render(t, a, "text", Style{Width: 80}), render(t, a, "text", Style{Color: true, Width: 80}); plain == coloured || ansi.Strip(coloured) != plain {
		t.Errorf("%s: colour must add escapes and nothing else:\n%s", name, coloured)
	}
}

func TestGolden(t *testing.T) {
	for name, r := range shapes() {
		golden(t, name, r, "text", "markdown", "json")
	}
	golden(t, "upgrade", upgrade(), "text", "markdown", "json")
	for name, c := range checks() {
		golden(t, name, c, "text", "markdown", "json", "junit")
	}
}

func TestSavedReportReadsTheSame(t *testing.T) {
	for name, r := range shapes() {
		var saved Report
		if err := json.Unmarshal([]byte(render(t, r, "json", Style{})), &saved); err != nil {
			t.Fatal(err)
		}
		for _, format := range []string{"text", "markdown", "json"} {
			if diff := cmp.Diff(render(t, r, format, Style{}), render(t, &saved, format, Style{})); diff != "" {
				t.Errorf("%s as %s:\n%s", name, format, diff)
			}
		}
	}
}

func TestNarrowWindow(t *testing.T) {
	for name, r := range shapes() {
		for line := range strings.Lines(render(t, r, "text", Style{Width: 40})) {
			if ansi.StringWidth(line) > 40 && len(strings.Fields(line)) > 1 {
				t.Errorf("%s: too wide: %s", name, line)
			}
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	for format, a := range map[string]answer{"junit": &Report{}, "yaml": &Check{}} {
		if err := a.Write(io.Discard, format, Style{}); err == nil || !strings.Contains(err.Error(), "markdown") {
			t.Errorf("%s: want an error that lists the formats, got %v", format, err)
		}
	}
}

// junitResults parses a check's JUnit, and returns the elements inside each test case.
func junitResults(t *testing.T, c *Check) (results []string, totals [4]int) {
	t.Helper()
	var doc struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
		Cases    []struct {
			Name     string                       `xml:"name,attr"`
			Children []struct{ XMLName xml.Name } `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(render(t, c, "junit", Style{})), &doc); err != nil {
		t.Fatal(err)
	}
	for _, k := range doc.Cases {
		for _, child := range k.Children {
			k.Name += " " + child.XMLName.Local
		}
		results = append(results, k.Name)
	}
	return results, [4]int{doc.Tests, doc.Failures, doc.Errors, doc.Skipped}
}

func TestJUnit(t *testing.T) {
	c := checks()["check"]
	c.Interrupted, c.Cases = true, append(c.Cases, Case{Name: "unjudged"})
	results, totals := junitResults(t, c)
	want := []string{"basic system-out", "broken error", "known skipped", "mended system-out", "rules failure", "unjudged error", "interrupted error"}
	if diff := cmp.Diff(want, results); diff != "" || totals != [4]int{7, 1, 3, 1} {
		t.Errorf("totals %v\n%s", totals, diff)
	}
}

func TestEveryJSONFieldIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/reports.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, typ := range []reflect.Type{
		reflect.TypeFor[Report](), reflect.TypeFor[Probe](), reflect.TypeFor[Intermittent](), reflect.TypeFor[Commit](),
		reflect.TypeFor[Check](), reflect.TypeFor[Case](), reflect.TypeFor[failure.Failure](),
		reflect.TypeFor[Change](), reflect.TypeFor[Attribute](), reflect.TypeFor[PinFile](),
		reflect.TypeFor[Upgrade](), reflect.TypeFor[Dependency](),
	} {
		for field := range typ.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !strings.Contains(string(doc), "`"+name+"`") {
				t.Errorf("docs/reports.md lacks %s's field %q", typ.Name(), name)
			}
		}
	}
}
