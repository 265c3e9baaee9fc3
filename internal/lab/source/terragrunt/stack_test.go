package terragrunt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTemplatesAreNoUnits(t *testing.T) {
	from := func(source string) string { return "unit \"a\" {\r\n  source = \"" + source + "\"\r\n}\r\n" }
	const template, made = "units/app/" + unitFile, stackDir + "/app/" + unitFile
	for name, c := range map[string]struct {
		files              map[string]string
		units, ungenerated string
	}{
		"not generated": {map[string]string{stackFile: from("./units/app"), template: ""}, "", "."},
		"generated":     {map[string]string{stackFile: from("./units/app"), template: "", made: ""}, stackDir + "/app", ""},
		"a catalog beside a plain unit": {map[string]string{
			"live/" + stackFile: from("${get_repo_root()}//units/app"), template: "", "old/" + unitFile: "",
		}, "old", "live"},
		"a template that is a stack": {map[string]string{
			stackFile: from("inner"), "inner/" + stackFile: from("../units/app"), template: "",
		}, "", "."},
		"generated beside the file": {map[string]string{
			stackFile: from("units/app"), template: "", "app/" + unitFile: "", "app/" + generatedMark: "",
		}, "app", ""},
		"a broken file": {map[string]string{stackFile: "unit { source = ", template: ""}, "units/app", "."},
	} {
		dir := t.TempDir()
		for name, text := range c.files {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := surveyOf(dir)
		if strings.Join(got.units, " ") != c.units || strings.Join(got.ungenerated, " ") != c.ungenerated {
			t.Errorf("%s: got %+v", name, got)
		}
		if advised := strings.Contains(stackError(dir).Error(), "stack generate"); advised != (c.ungenerated != "") {
			t.Errorf("%s: %v", name, stackError(dir))
		}
	}
}
