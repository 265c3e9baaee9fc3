package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestBoundary(t *testing.T) {
	const good, bad, different, untestable = bisect.Good, bisect.Bad, bisect.Different, bisect.Untestable
	const start, end = "root=good, tag v1.0.0, ", ", tag v1.1.0"
	const merge = "switch main, merge --no-ff -m merge side"
	for _, tt := range []struct {
		name, script string
		older, newer bisect.Verdict // by default good and bad
		want, note   string
	}{
		{name: "introduced", script: start + "a, b=bad, c, d" + end, want: "b"},
		{name: "neighbouring tags", script: start + "a=bad" + end, want: "a"},
		{name: "fixed", script: "root=bad, tag v1.0.0, a, b, c=good, d" + end, older: bad, newer: good, want: "c"},
		{name: "fixed by an error", script: "root=bad, tag v1.0.0, a=different, b" + end, older: bad, newer: different, want: "a"},
		{name: "works before the error", script: "root=bad, tag v1.0.0, a=good, b=different" + end, older: bad, newer: different, want: "a"},
		{name: "as old as its resource", script: "root=untestable, tag v1.0.0, a, b=bad, c" + end, older: untestable, newer: bad, want: "b"},
		{name: "annotated tags without v", script: "root=good, tag -a -m x 1.0.0, a=bad, b, tag -a -m y 1.1.0", want: "a"},
		{name: "broken far from the change", script: start + "a, b=broken, c, d=repaired, e=bad" + end, want: "e"},
		{name: "broken at the change", script: start + "a, b=broken, c=bad, d=repaired, e" + end, want: "b c d"},
		{name: "another failure may hide it", script: start + "a=different, b=bad" + end, want: "a b"},
		{name: "testable between broken commits", script: start + "a=broken, b, c, d=repaired, e=broken, f=bad, g=repaired" + end, want: "e f g"},
		{name: "long broken stretch", script: start + "a=broken, b, c, d, e, f, g, h, i=bad, j=repaired" + end, want: "a b c d e f g h i j", note: "only some were tried"},

		{name: "inside a merge", script: start + "switch -c side, a, b=bad, c, switch main, d, " + merge + ", e" + end, want: "b"},
		{name: "branch older than the tag", script: "root=good, switch -c side, a=bad, b, switch main, c, tag v1.0.0, " + merge + end, want: "a"},
		{name: "nested merges", script: start + "switch -c side, a, switch -c deep, b=bad, c, switch side, merge --no-ff -m inner deep, " + merge + end, want: "b"},
		{name: "branch that merged main", script: start + "switch -c side, a=bad, switch main, b, switch side, merge -m update main, c, " + merge + end, want: "a"},
		{name: "tag reached by a second parent", script: "root=good, switch -c side, a, tag v1.0.0, switch main, b=bad, c, " + merge + end, want: "b"},
		{name: "the merge itself", script: start + "switch -c side, a, switch main, merge --no-ff --no-commit side, merge=bad" + end, want: "merge"},
		{name: "broken branch tip", script: start + "switch -c side, a=bad, b=broken, switch main, merge --no-ff --no-commit side, merge=repaired" + end, want: "a"},
		{name: "broken merge", script: start + "switch -c side, a=bad, b, switch main, merge --no-ff --no-commit side, merge=broken, c=repaired" + end, want: "a"},
		{name: "fix on a branch older than the bug", script: "root=good, switch -c side, a, switch main, b=bad, tag v1.0.0, merge --no-commit side, merge=good" + end,
			older: bad, newer: good, want: "merge", note: "cannot be narrowed"},

		{name: "backport", script: "root=good, switch -c old, a, tag v1.0.0, switch main, b, c=bad, d" + end, want: "c"},
		{name: "backported fix", script: "root=bad, switch -c old, a=good, tag v1.0.0, switch main, b" + end, note: "does not descend from v1.0.0"},
		{name: "unrelated tags", script: start + "switch --orphan other, a=bad" + end, note: "share no history"},
		{name: "missing tag", script: start + "a=bad, branch v1.1.0", note: "no tag v1.1.0 or 1.1.0"},
		{name: "tag does not build", script: start + "a=bad, b=broken" + end, note: "cannot compile"},
		{name: "tag behaves otherwise", script: start + "a" + end, note: "tag v1.1.0 works, but the release shows the failure"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			f.play(tt.script)
			older, newer := End{"1.0.0", cmp.Or(tt.older, good)}, End{"1.1.0", cmp.Or(tt.newer, bad)}
			answerOf(f.open().Boundary(t.Context(), older, newer, readVerdict)).expect(t, tt.want, tt.note)
		})
	}
}

func TestUnreleased(t *testing.T) {
	const start = "root=bad, tag v1.0.0"
	for _, tt := range []struct{ name, script, want, branch, note string }{
		{"fixed", start + ", a, b=good, c", "b", "main", ""},
		{"another branch is checked out", start + ", a=good, switch -c mine, b=bad", "a", "main", ""},
		{"unusual name", start + ", branch -m trunk, a=good", "a", "trunk", ""},
		{"fetched but not pulled", start + ", switch -c tmp, a=good, update-ref refs/remotes/origin/dev HEAD, " +
			"symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/dev, switch -c dev main", "a", "dev", ""},
		{"in a prerelease", start + ", a=good, tag v1.1.0-rc1", "a", "main", "Tag v1.1.0-rc1 contains"},
		{"not fixed", start + ", a", "", "", "shows the failure"},
		{"fails otherwise", start + ", a=different", "", "", "fails in another way"},
		{"does not build", start + ", a=broken", "", "", "does not build"},
		{"nothing new", start, "", "", "no commits after v1.0.0"},
		{"tag does not fail", "root=good, tag v1.0.0, a", "", "", "tag v1.0.0 works"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			f.play(tt.script)
			got := answerOf(f.open().Unreleased(t.Context(), "1.0.0", readVerdict))
			got.expect(t, tt.want, tt.note)
			if got.found != nil && got.found.Branch != tt.branch {
				t.Errorf("branch = %q, want %q", got.found.Branch, tt.branch)
			}
		})
	}
}

func TestBuildsAreFewAndCached(t *testing.T) {
	f := newFixture(t)
	f.play("root=good, tag v1.0.0")
	for i := range 32 {
		if i == 20 {
			f.play("culprit=bad")
		}
		f.Run("commit", "--allow-empty", "-m", fmt.Sprint(i))
	}
	f.play("tag v1.1.0")
	f.regression(readVerdict).expect(t, "culprit", "")
	first := len(f.builds)
	if first > 2+6 {
		t.Errorf("%d builds for 33 commits", first)
	}
	f.regression(readVerdict).expect(t, "culprit", "")
	if len(f.builds) != first {
		t.Errorf("the second search built %v", f.builds[first:])
	}
	f.opts.BuildCommand = "true; " + copyBuild
	f.regression(readVerdict).expect(t, "culprit", "")
	if len(f.builds) != 2*first {
		t.Errorf("another command made %d builds, want %d", len(f.builds)-first, first)
	}
}

func TestProbeErrorEndsTheSearch(t *testing.T) {
	f := newFixture(t)
	f.play("root=good, tag v1.0.0, a, b=bad, tag v1.1.0")
	fault := errors.New("network fault")
	middle := f.Run("rev-parse", "HEAD~")
	got := f.regression(func(ctx context.Context, label, executable string) (bisect.Verdict, error) {
		if strings.HasPrefix(middle, label) {
			return "", fault
		}
		return readVerdict(ctx, label, executable)
	})
	if !errors.Is(got.err, fault) || got.found != nil {
		t.Errorf("got %+v, want the probe's error", got)
	}
}
