package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/testbed/golden"
)

// badCommandLines are refused before any program is started. A first word with = in it sets a variable.
const badCommandLines = `
ok
run ok -auto-approve
run ok --format yaml
run ok --mirror a -mirror=b
run ok --bad ../x
run ok --match '('
run ok --match a --fail-on change
run ok --match a --match a --fail-on change
run ok --like -
run ok --like empty/a.txt
run ok --like no-such-file

run ok --apply -- plan
run ok --state a -- plan -state=b
run ok --script a --fail-on change
run ok --destroy --fail-on change
run ok --fail-on replace -- validate
run ok --fail-on timeout --jobs 2
run ok --target a.b -- import a.b c
run ok --state a -- test
run ok --core --provider a
run ok --module a --core
run ok --script a --apply
run ok --allow-writes
run ok --allow-reads a
run ok --apply --reset a
run ok --apply --allow-writes --allow-replace
run ok --build a
run ok --core --repo a
run ok --repeat -1

run ok -- state rm a.b
run ok -- -chdir=elsewhere plan
run ok -- plan -out=saved
run ok -- apply saved
run ok -- apply -state-out=a
run ok -- apply -backup=a
run ok -- apply -out=a
TF_CLI_ARGS_plan=-exclude=a.b run ok

run no-such-directory
run empty
run broken
run old-mac
run unit
run stack

run plan.tfrec --script a
run plan.tfrec --apply
run plan.tfrec --destroy
run plan.tfrec --apply --allow-writes
run plan.tfrec --state a
run plan.tfrec --module a
run issue.md --script a
run issue.md --module a

reduce ok --out small --apply --allow-writes
reduce ok --out empty
check . --candidate 1.0.0 --jobs -1
check empty --candidate 1.0.0
upgrade unit
report
`

func TestRefusals(t *testing.T) {
	writeFiles(t, map[string]string{
		"ok/main.tf":                 `resource "terraform_data" "a" {}`,
		"empty/a.txt":                "",
		"broken/main.tf":             "resource {",
		"old-mac/main.tf":            "# comment\rlocals {\r  a = 1\r}\r",
		"unit/terragrunt.hcl":        "",
		"stack/terragrunt.stack.hcl": "",
		"issue.md":                   "```\nresource \"a_b\" \"c\" {}\n```\n```\nError: no\n```\n",
	})
	err := recording.Write("plan.tfrec", recording.Contents{
		Manifest: recording.Manifest{Format: recording.Format, Command: "plan", CLI: recording.CLI{Version: "1.11.4"}, Dir: "ok"},
		Tree:     recording.Tree{Top: "."},
		Calls:    func(*har.Writer) error { return nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	t.Setenv("TFBISECT_CACHE_DIR", t.TempDir())

	var transcript strings.Builder
	for line := range strings.Lines(badCommandLines) {
		args, err := shellquote.Split(line)
		if err != nil {
			t.Fatal(err)
		}
		if len(args) == 0 {
			continue
		}
		name, value, sets := strings.Cut(args[0], "=")
		if sets {
			t.Setenv(name, value)
			args = args[1:]
		}
		code, stdout, stderr := execute(t, args...)
		if sets {
			t.Setenv(name, "")
		}
		if code != exitFault || stdout != "" {
			t.Errorf("%s: exit %d, with the answer %q", line, code, stdout)
		}
		fmt.Fprintf(&transcript, "$ %s%sexit %d\n\n", line, portable(stderr), code)
	}
	golden.Check(t, "refusals", transcript.String())
}

func TestHelpTexts(t *testing.T) {
	var transcript strings.Builder
	for _, command := range []string{"", "run", "upgrade", "check", "record", "reduce", "report", "cache"} {
		args := strings.Fields(command + " --help")
		_, help, _ := execute(t, args...)
		fmt.Fprintf(&transcript, "$ %s\n%s\n", strings.Join(args, " "), help)
	}
	golden.Check(t, "help", transcript.String())
}

// portable takes out of a message what differs between machines.
func portable(text string) string {
	dir, _ := os.Getwd()
	resolved, _ := filepath.EvalSymlinks(dir)
	pairs := []string{resolved, "$PWD", dir, "$PWD", os.Getenv("TFBISECT_CACHE_DIR"), "$CACHE"}
	_, err := os.Open("no-such-file")
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		pairs = append(pairs, missing.Err.Error(), "no such file or directory")
	}
	return filepath.ToSlash(strings.NewReplacer(pairs...).Replace(text))
}
