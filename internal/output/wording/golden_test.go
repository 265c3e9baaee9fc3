package wording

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

	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func render(t *testing.T, a report.Answer, format string, style layout.Style) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, a, format, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name string, a report.Answer, formats ...string) {
	t.Helper()
	got := ""
	for _, format := range formats {
		got += "-- " + format + " --\n" + render(t, a, format, layout.Style{Width: 80})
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
	checkMarkdown(t, render(t, a, "markdown", layout.Style{}))
	if plain, coloured := render(t, a, "text", layout.Style{Width: 80}), render(t, a, "text", layout.Style{Color: true, Width: 80}); plain == coloured || ansi.Strip(coloured) != plain {
		t.Errorf("%s: colour must add escapes and nothing else:\n%s", name, coloured)
	}
}

func TestGolden(t *testing.T) {
	for name, r := range shapes() {
		golden(t, name, r, "text", "markdown", "json")
	}
	golden(t, "upgrade", anUpgrade(), "text", "markdown", "json")
	golden(t, "upgrade-stopped", aStoppedUpgrade(), "markdown")
	root := report.Root{Directory: "prod", Status: report.Untestable, Upgrade: *aStoppedUpgrade()}
	golden(t, "roots-stopped", &report.Roots{Roots: []report.Root{root}}, "text")
	for name, c := range checks() {
		golden(t, name, c, "text", "markdown", "json", "junit")
	}
}

func TestSavedReportReadsTheSame(t *testing.T) {
	for name, r := range shapes() {
		var saved report.Report
		if err := json.Unmarshal([]byte(render(t, r, "json", layout.Style{})), &saved); err != nil {
			t.Fatal(err)
		}
		for _, format := range []string{"text", "markdown", "json"} {
			if diff := cmp.Diff(render(t, r, format, layout.Style{}), render(t, &saved, format, layout.Style{})); diff != "" {
				t.Errorf("%s as %s:\n%s", name, format, diff)
			}
		}
	}
}

func TestNarrowWindow(t *testing.T) {
	for name, r := range shapes() {
		for line := range strings.Lines(render(t, r, "text", layout.Style{Width: 40})) {
			if ansi.StringWidth(line) > 40 && len(strings.Fields(line)) > 1 {
				t.Errorf("%s: too wide: %s", name, line)
			}
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	for format, a := range map[string]report.Answer{"junit": &report.Report{}, "yaml": &report.Check{}} {
		if err := Write(io.Discard, a, format, layout.Style{}); err == nil || !strings.Contains(err.Error(), "markdown") {
			t.Errorf("%s: want an error that lists the formats, got %v", format, err)
		}
	}
}

// junitResults parses a check's JUnit, and returns the elements inside each test case.
func junitResults(t *testing.T, c *report.Check) (results []string, totals [4]int) {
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
	if err := xml.Unmarshal([]byte(render(t, c, "junit", layout.Style{})), &doc); err != nil {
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
	c.Interrupted, c.Cases = true, append(c.Cases, report.Case{Name: "unjudged"})
	results, totals := junitResults(t, c)
	want := []string{"basic system-out", "broken error", "known skipped", "repaired system-out", "rules failure", "unjudged error", "interrupted error"}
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
		reflect.TypeFor[report.Report](), reflect.TypeFor[report.Probe](), reflect.TypeFor[report.Intermittent](), reflect.TypeFor[report.Commit](),
		reflect.TypeFor[report.Check](), reflect.TypeFor[report.Case](), reflect.TypeFor[failure.Failure](),
		reflect.TypeFor[report.Change](), reflect.TypeFor[report.Attribute](), reflect.TypeFor[report.PinFile](),
		reflect.TypeFor[report.Upgrade](), reflect.TypeFor[report.Dependency](), reflect.TypeFor[report.Write](),
	} {
		for field := range typ.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !strings.Contains(string(doc), "`"+name+"`") {
				t.Errorf("docs/reports.md lacks %s's field %q", typ.Name(), name)
			}
		}
	}
}
