package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func TestOmission(t *testing.T) {
	const refused = "-"
	for _, c := range []struct {
		text        string
		line        int
		want, block string
	}{
		{"resource \"a\" \"b\" {|x = 1|y = 2|}", 2, "resource \"a\" \"b\" {||y = 2|}", ""},
		{"resource \"a\" \"b\" {|x {|z = 1|}|y = 2|}", 2, "resource \"a\" \"b\" {||||y = 2|}", ""},
		{"resource \"a\" \"b\" {|x {|z = 1|}|}", 3, "resource \"a\" \"b\" {|x {||}|}", ""},
		{"resource \"a\" \"b\" {|x = 1|}", 1, "||", "a.b"},
		{"data \"a\" \"b\" { x = 1 }", 1, "", "data.a.b"},
		{"locals {|x = a.b.gone|}", 2, "locals {|x = null|}", ""},
		{"output \"o\" {|value = [|a.b.gone,|]|}", 3, "output \"o\" {|value = null|||}", ""},
		{"provider \"a\" {|x = 1|}", 2, "provider \"a\" {||}", ""},
		{"provider \"a\" {|x = 1|}", 1, refused, ""},
		{"variable \"v\" {|default = 1|}", 2, refused, ""},
		{"terraform {|required_version = \"1\"|}", 2, refused, ""},
		{"# nothing", 1, refused, ""},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "main.tf")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(c.text, "|", "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := tflang.ReadModule(dir, tflang.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		got := refused
		edit, block, can := omission(m.Files[0], c.line)
		if can {
			got = strings.ReplaceAll(string(tflang.Apply([]tflang.Edit{edit})[path]), "\n", "|")
		}
		if got != c.want || block != c.block {
			t.Errorf("%s at line %d: got %q and %q", c.text, c.line, got, block)
		}
	}
}
