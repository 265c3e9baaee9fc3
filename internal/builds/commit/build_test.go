package commit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func goProgram(verdict string) map[string]string {
	return map[string]string{
		"go.mod":  "module example.com/terraform-provider-sample\n\ngo 1.22\n",
		"main.go": "package main\n\nfunc main() { print(" + verdict + ") }\n",
	}
}

func TestGoBuildSkipsDocumentation(t *testing.T) {
	f := newFixture(t)
	f.opts.BuildCommand = ""
	f.Commit("root", goProgram(`"good"`))
	f.play("tag v1.0.0, a")
	f.Commit("broken", goProgram("undefined"))
	f.play("b")
	f.Commit("culprit", goProgram(`"bad"`))
	f.play("c, d, tag v1.1.0")
	f.regression(func(ctx context.Context, label, executable string) (bisect.Verdict, error) {
		entries, err := os.ReadDir(filepath.Dir(executable))
		if err != nil || len(entries) != 1 || !strings.HasPrefix(entries[0].Name(), "terraform-provider-sample") {
			t.Errorf("the executable's directory holds %v (%v)", entries, err)
		}
		return runVerdict(ctx, label, executable)
	}).expect(t, "broken culprit", "")
	if len(f.builds) != 3 {
		t.Errorf("built %v, want the two tags and the broken commit", f.builds)
	}
}

func TestLibraryIsNotAProvider(t *testing.T) {
	f := newFixture(t)
	f.opts.BuildCommand = ""
	files := goProgram("")
	files["main.go"] = "package library\n"
	f.Commit("root", files)
	f.play("tag v1.0.0, a, tag v1.1.0")
	f.regression(runVerdict).expect(t, "", "Tag v1.0.0 does not build")
}

func TestSignificant(t *testing.T) {
	f := newFixture(t)
	f.opts.BuildCommand = ""
	const embeds = "package p\n\n//go:embed *\nvar files embed.FS\n"
	root := f.Commit("root", map[string]string{"early/p.go": embeds, "root_test.go": embeds})
	want := []string{root}
	for _, c := range []struct {
		file, text string
		matters    bool
	}{
		{"README.md", "", false},
		{"docs/ünï code.md", "", false},
		{"main_test.go", "", false},
		{".github/workflows/ci.yml", "", false},
		{"early/deep/schema.json", "", true},
		{"earlyish/notes.md", "", false},
		{"läte/p.go", embeds, true},
		{"läte/help.md", "", true},
		{"läte/p.go", "package p\n", true},
		{"docs/tool.go", "", true},
		{"go.sum", "", true},
		{"vendor/modules.txt", "", true},
		{"default.pgo", "", true},
	} {
		if hash := f.Commit(c.file, map[string]string{c.file: c.text}); c.matters {
			want = append(want, hash)
		}
	}
	f.play("mv docs/tool.go docs/tool.md")
	want = append(want, f.Commit("a source becomes a document", nil))
	tip := f.Commit("empty", nil)

	r := f.open()
	line, err := r.line(t.Context(), root, tip)
	must(t, err)
	kept, err := r.significant(t.Context(), line)
	must(t, err)
	if !slices.EqualFunc(kept, want, func(s step, hash string) bool { return s.hash == hash }) {
		t.Errorf("kept %v, want %v", kept, want)
	}
	if inert("README.md", []string{"main.go"}) {
		t.Error("a file that the top package may embed is taken for inert")
	}
}

func TestWhereABuildMayLeaveTheBinary(t *testing.T) {
	for _, tt := range []struct{ name, command, want, note string }{
		{"GOBIN", `cp verdict "$GOBIN/terraform-provider-sample"`, "b", ""},
		{"work tree", `mkdir dist && cp verdict dist/terraform-provider-sample_v0.0.1`, "b", ""},
		{"nowhere", `true`, "", "left 0 files"},
		{"only for the first commit", `grep bad verdict || cp verdict terraform-provider-sample`, "", "Tag v1.1.0 does not build"},
		{"two places", `cp verdict terraform-provider-sample; cp verdict terraform-provider-sample_v1`, "", "left 2 files"},
		{"with git's help", `git describe --tags && git show HEAD:verdict > "$TFBISECT_OUTPUT"`, "b", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			f.opts.BuildCommand = tt.command
			f.play("root=good, tag v1.0.0, a, b=bad, tag v1.1.0")
			f.regression(readVerdict).expect(t, tt.want, tt.note)
		})
	}
}

func TestInterruptedBuildIsNoVerdict(t *testing.T) {
	f := newFixture(t)
	f.play("root=good, tag v1.0.0, a=bad, tag v1.1.0")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := f.open()
	r.opts.Progress = func(string) { cancel() }
	older, newer := End{"1.0.0", bisect.Good}, End{"1.1.0", bisect.Bad}
	if _, note, err := r.Boundary(ctx, older, newer, readVerdict); !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v; want the cancellation", note, err)
	}
	answerOf(r.Boundary(t.Context(), older, newer, readVerdict)).expect(t, "a", "")
}

// The end-to-end tests compile this history; here its shape is enough.
func TestSampleHistory(t *testing.T) {
	testbed.NeedGit(t)
	f := newFixture(t)
	introduced, fixed, err := testbed.History(f.Dir)
	must(t, err)
	f.opts.BuildCommand = `! grep -q '= primary' subnet.go && { grep -q '1\.[37]' release.go && printf bad || printf good; } > "$TFBISECT_OUTPUT"`
	r := f.open()
	for want, ends := range map[string][2]End{
		introduced: {{"1.2.0", bisect.Good}, {"1.3.0", bisect.Bad}},
		fixed:      {{"1.7.0", bisect.Bad}, {"1.8.0", bisect.Good}},
	} {
		found, note, err := r.Boundary(t.Context(), ends[0], ends[1], readVerdict)
		if found == nil || found.Hash != want || found.Candidates != nil {
			t.Errorf("%v: got %+v, %q, %v; want %s", ends, found, note, err, want)
		}
	}
}
