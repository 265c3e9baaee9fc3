package cli

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func execute(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	code = Execute(t.Context(), args, Streams{In: strings.NewReader(""), Out: &out, Err: &errOut}, "")
	return code, out.String(), errOut.String()
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryHelpIsGroupedAndFits(t *testing.T) {
	t.Setenv("TFBISECT_CACHE_DIR", strings.Repeat("/long", 30))
	commands := []*cobra.Command{rootCommand(&program{})}
	for i := 0; i < len(commands); i++ {
		cmd := commands[i]
		commands = append(commands, cmd.Commands()...)
		code, help, _ := execute(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if code != 0 || !strings.Contains(help, "Usage:\n  "+cmd.CommandPath()) {
			t.Errorf("%s: exit %d, with\n%s", cmd.CommandPath(), code, help)
		}
		for line := range strings.Lines(help) {
			if ansi.StringWidth(line) > helpWidth || strings.Contains(line, "\t") {
				t.Errorf("%s: too wide: %s", cmd.CommandPath(), line)
			}
		}
		for _, flag := range listedFlags(cmd) {
			if _, position := place(flag); position < 0 && flag.Name != "no-descriptions" {
				t.Errorf("%s: --%s is in no group", cmd.CommandPath(), flag.Name)
			}
		}
	}
}

func TestHelpShowsOnlyFlagsThatDoSomething(t *testing.T) {
	for command, c := range map[string]struct{ shown, leftOut string }{
		"run":     {"good allow-writes cache-limit", ""},
		"reduce":  {"out bad apply", "good versions prerelease allow-writes reset allow-replace"},
		"report":  {"format no-color cache-dir", "cache-limit"},
		"version": {"", "cache-dir cache-limit"},
	} {
		_, help, _ := execute(t, command, "--help")
		lists := func(name string) bool { return regexp.MustCompile(`(?m)^ +--` + name + ` `).MatchString(help) }
		for name := range strings.FieldsSeq(c.shown) {
			if !lists(name) {
				t.Errorf("%s does not list --%s", command, name)
			}
		}
		for name := range strings.FieldsSeq(c.leftOut) {
			if code, _, said := execute(t, command, "--"+name+"=1", "--help"); lists(name) || code != 0 {
				t.Errorf("%s must accept --%s and not list it: %s", command, name, said)
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	writeFiles(t, map[string]string{
		"main.tf": `resource "random_id" "a" {}` + "\n" + `resource "terraform_data" "a" {}` + "\n" +
			`resource "$(x)_y" "a" {}` + "\n" + `module "m" { source = "./m" }`,
		"m/main.tf":           "terraform {\n  required_providers {\n    tls = { version = \"4.0.0\" }\n  }\n}",
		".terraform.lock.hcl": `provider "registry.terraform.io/hashicorp/aws" { version = "5.0.0" }`,
		"issue.md":            "```hcl\nresource \"null_resource\" \"a\" {}\n```\n",
	})
	t.Setenv("TFBISECT_CACHE_DIR", t.TempDir())
	c, err := cache.Open(os.Getenv("TFBISECT_CACHE_DIR"), 0)
	if err != nil {
		t.Fatal(err)
	}
	run, err := c.NewRun()
	if err != nil {
		t.Fatal(err)
	}
	run.Close()
	for typed, want := range map[string]string{
		"run --provider ":          "aws random tls :4",
		"run --provider r":         "random :4",
		"reduce m --provider ":     "tls :4",
		"run issue.md --provider ": "null :4",
		"run nowhere --provider ":  ":4",
		"run ":                     "tfrec md markdown txt :8",
		"upgrade ":                 ":16",
		"report ":                  run.ID + " :32",
		"report ./":                ":32",
	} {
		_, got, _ := execute(t, append([]string{"__completeNoDesc"}, strings.Split(typed, " ")...)...)
		if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestPathSuggestsRun(t *testing.T) {
	writeFiles(t, map[string]string{"my issue.md": "", "version/main.tf": ""})
	for path, want := range map[string]string{".": "`tfbisect run .`", "my issue.md": "`tfbisect run 'my issue.md'`"} {
		if code, _, said := execute(t, path, "--apply"); code != exitFault || !strings.Contains(said, want) {
			t.Errorf("%s: exit %d, with %q", path, code, said)
		}
	}
	if code, _, said := execute(t, "version"); code != 0 {
		t.Errorf("a directory hid the command of its name: %s", said)
	}
}

func TestRecordDoesNotRunTerragrunt(t *testing.T) {
	writeFiles(t, map[string]string{"terragrunt": "#!/bin/sh\n: > ran\n"})
	code, _, said := execute(t, "record", "--out", "a.tfrec", "--", "./terragrunt", "apply")
	if code != exitFault || disk.Exists("ran") || !strings.Contains(said, "`terragrunt exec --in-download-dir -- ") {
		t.Errorf("exit %d, with %q", code, said)
	}
}

func TestErrorText(t *testing.T) {
	for _, c := range []struct {
		width      int
		text, want string
	}{
		{0, "one two three four five", "tfbisect: one two three four five\n"},
		{20, "one two three four five", "tfbisect: one two\nthree four five\n"},
		{20, "use `tfbisect run 'a  b' --all`, then\n    an indented line stays whole",
			"tfbisect: use\n`tfbisect run 'a  b' --all`,\nthen\n    an indented line stays whole\n"},
		{0, "get failed:\n\x1b[31m╷\x1b[0m\n│ Error: No module\n│ \n│   on a.tf\n│     ├────\n│     │ x is 1\n╵\n",
			"tfbisect: get failed:\nError: No module\n\n  on a.tf\n    x is 1\n"},
	} {
		if got := errorText(errors.New(c.text), layout.Style{Width: c.width}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
