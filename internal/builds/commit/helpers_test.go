package commit

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestMain(m *testing.M) {
	launch.Main()
	os.Exit(m.Run())
}

// copyBuild makes a "binary" that holds its own verdict, unless the commit is broken.
const copyBuild = `if grep -q yes broken; then echo cannot compile; exit 2; fi; cp verdict "$TFBISECT_OUTPUT"`

// A fixture is a repository whose commits say what they do, and a cache.
type fixture struct {
	*testbed.Git
	t      *testing.T
	opts   Options
	builds []string // short hashes
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return newSerialFixture(t)
}

func newSerialFixture(t *testing.T) *fixture {
	testbed.NeedGit(t)
	c, err := cache.Open(t.TempDir(), 0)
	must(t, err)
	f := &fixture{Git: testbed.NewGit(filepath.Join(t.TempDir(), "my prövider")), t: t}
	f.opts = Options{Source: f.Dir, Scratch: t.TempDir(), Cache: c, ProviderType: "sample", BuildCommand: copyBuild, Progress: func(line string) {
		if hash, ok := strings.CutPrefix(line, "Building commit "); ok {
			f.builds = append(f.builds, hash)
		}
	}}
	return f
}

// play runs a script with commas between its steps. "NAME" commits a change that
// does not matter, "NAME=VERDICT" one that does, and "NAME=broken" and
// "NAME=repaired" break and fix the build. Steps with a space are git commands.
func (f *fixture) play(script string) {
	for step := range strings.SplitSeq(script, ", ") {
		name, verdict, _ := strings.Cut(step, "=")
		switch {
		case strings.Contains(step, " "):
			f.Run(strings.Fields(step)...)
		case verdict == "":
			f.Commit(name, map[string]string{name + ".md": name})
		case verdict == "broken":
			f.Commit(name, map[string]string{"broken": "yes"})
		case verdict == "repaired":
			f.Commit(name, map[string]string{"broken": "no"})
		default:
			f.Commit(name, map[string]string{"verdict": verdict})
		}
	}
}

func (f *fixture) open() *Repo {
	f.t.Helper()
	must(f.t, f.Err)
	r, err := Open(f.t.Context(), f.opts)
	must(f.t, err)
	return r
}

// regression looks for the commit between a good 1.0.0 and a bad 1.1.0.
func (f *fixture) regression(probe Probe) answer {
	f.t.Helper()
	return answerOf(f.open().Boundary(f.t.Context(), End{"1.0.0", bisect.Good}, End{"1.1.0", bisect.Bad}, probe))
}

func readVerdict(_ context.Context, _, executable string) (bisect.Verdict, error) {
	text, err := os.ReadFile(executable)
	return bisect.Verdict(text), err
}

func runVerdict(ctx context.Context, _, executable string) (bisect.Verdict, error) {
	text, err := exec.CommandContext(ctx, executable).CombinedOutput()
	return bisect.Verdict(text), err
}

type answer struct {
	found *Commit
	note  string
	err   error
}

func answerOf(found *Commit, note string, err error) answer { return answer{found, note, err} }

// expect checks the subjects of the candidates and the commit, and part of the note.
func (a answer) expect(t *testing.T, subjects, note string) {
	t.Helper()
	must(t, a.err)
	var got []string
	if a.found != nil {
		for _, c := range a.found.Candidates {
			got = append(got, c.Subject)
		}
		got = append(got, a.found.Subject)
	}
	if diff := cmp.Diff(subjects, strings.Join(got, " ")); diff != "" {
		t.Errorf("commits (-want +got):\n%s", diff)
	}
	if !strings.Contains(a.note, note) || (note == "") != (a.note == "") || note != "" && !strings.HasSuffix(a.note, ".") {
		t.Errorf("note = %q, want a sentence with %q", a.note, note)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
