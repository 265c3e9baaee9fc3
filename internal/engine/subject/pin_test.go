package subject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/workspace"
)

func parse(text string) *version.Version { return version.Must(version.NewVersion(text)) }

func requirements(constraints ...string) (all []workspace.Requirement) {
	for i, text := range constraints {
		c, _ := version.NewConstraint(text) // none if it is empty
		all = append(all, workspace.Requirement{Line: i, Constraints: c})
	}
	return all
}

// historyFrom reads releases written as VERSION:LETTER: the verdict's first letter, S for the
// start, a dot for one that has not run, or x for one that --versions leaves out.
func historyFrom(text string) (History, map[int]bisect.Verdict) {
	var listed []release.Release
	var start *version.Version
	bounds, letters := Bounds{Prerelease: true}, map[string]string{}
	for word := range strings.FieldsSeq(text) {
		name, letter, _ := strings.Cut(word, ":")
		v := parse(name)
		listed, letters[v.String()] = append(listed, release.Release{Version: v}), letter
		switch letter {
		case "S":
			start = v
		case "x":
			bounds.Versions = append(bounds.Versions, requirements("!= " + name)[0].Constraints...)
		}
	}
	h, known := Subject{}.historyOf(listed, start, bounds), map[int]bisect.Verdict{}
	verdicts := map[string]bisect.Verdict{"S": bisect.Bad, "b": bisect.Bad, "g": bisect.Good, "d": bisect.Different, "u": bisect.Untestable}
	for i := range h.Releases {
		if verdict := verdicts[letters[h.Name(i)]]; verdict != "" {
			known[i] = verdict
		}
	}
	return h, known
}

func TestPins(t *testing.T) {
	for name, c := range map[string]struct{ history, constraint, want string }{
		"fixed":               {"1.0:g 1.1:S 1.2:g 1.3:. 1.4:g", "", ">= 1.2.0 (1.4.0); 1.0.0 (1.0.0)"},
		"never fixed":         {"1.0:g 1.1:S 1.2:b", "", "1.0.0 (1.0.0)"},
		"nothing works":       {"1.0:u 1.1:S 1.2:d", "", ""},
		"back at once":        {"1.1:S 1.2:g 1.3:b", "", "1.2.0 (1.2.0)"},
		"back later":          {"1.1:S 1.2:g 1.3:. 1.4:g 1.5:. 1.6:b 1.7:g", "", ">= 1.2.0, <= 1.4.0 (1.4.0)"},
		"newest untestable":   {"1.1:S 1.2:g 1.3:g 1.4:u", "", ">= 1.2.0, <= 1.3.0 (1.3.0)"},
		"newest left out":     {"1.1:S 1.2:g 1.3:g 1.4:x", "", ">= 1.2.0, <= 1.3.0 (1.3.0)"},
		"one left out":        {"1.1:S 1.2:g 1.3:x 1.4:g", "", "1.2.0 (1.2.0)"},
		"prerelease fix":      {"1.1:S 2.0.0-beta1:g", "", "2.0.0-beta1 (2.0.0-beta1)"},
		"then a release":      {"1.1:S 1.3.0-rc1:g 1.3:g", "", ">= 1.3.0 (1.3.0)"},
		"an exact pin":        {"1.1:S 1.2:g 2.0:g", "1.1.0", ">= 1.2.0 (2.0.0)"},
		"a cap":               {"1.1:S 1.2:g 1.3:. 2.0:. 2.1:g", "~> 1.1", ">= 1.2.0, < 2.0.0 (1.3.0)"},
		"a cap, and no major": {"1.1:S 1.2:g", "~> 1.1.0", ">= 1.2.0, < 2.0.0 (1.2.0)"},
		"a wider cap":         {"1.1:S 1.2:g 2.0:. 3.0:g", ">= 1, < 3", ">= 1.2.0, < 3.0.0 (2.0.0)"},
		"fixed beyond it":     {"1.0:g 1.1:S 2.0:g 3.0:g", "~> 1.0", "1.0.0 (1.0.0); >= 2.0.0, < 3.0.0 (2.0.0)"},
		"none within it":      {"1.0:g 2.0:S 3.0:g", "~> 2.0", ">= 3.0.0, < 4.0.0 (3.0.0); 1.0.0 (1.0.0)"},
	} {
		h, known := historyFrom(c.history)
		var got []string
		for _, p := range h.Pins(known, MajorCap(requirements(c.constraint), h.Releases[h.Start].Version), nil) {
			got = append(got, fmt.Sprintf("%s (%s)", p.Constraint, h.Name(p.Selects)))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPinsSelectWhatDownloadedModulesAllow(t *testing.T) {
	for name, c := range map[string]struct{ history, module, want string }{
		"part of the fixes":     {"1.1:S 1.2:g 1.3:. 1.4:. 1.5:g", "< 1.4", ">= 1.2.0 (1.3.0)"},
		"no fix":                {"1.0:g 1.1:S 1.2:g", "< 1.2", "1.0.0 (1.0.0)"},
		"no older release":      {"1.0:g 1.1:S 1.2:b", ">= 1.1", ""},
		"one that has not run":  {"1.0:. 1.1:. 1.2:g 1.3:S", "!= 1.2.0", "1.1.0 (1.1.0)"},
		"which then fails":      {"1.0:. 1.1:b 1.2:g 1.3:S", "!= 1.2.0", "1.0.0 (1.0.0)"},
		"too many fail":         {"1.0:. 1.1:u 1.2:u 1.3:u 1.4:g 1.5:S", "!= 1.4.0", ""},
		"but one is known good": {"0.9:g 1.0:. 1.1:u 1.2:u 1.3:u 1.4:g 1.5:S", "!= 1.4.0", "0.9.0 (0.9.0)"},
		"a later fix, not run":  {"1.1:S 1.2:g 1.3:. 1.4:g", "!= 1.2.0", "1.3.0 (1.3.0)"},
		"a later fix":           {"1.1:S 1.2:g 1.3:g 1.4:g", "!= 1.2.0", ">= 1.3.0 (1.4.0)"},
	} {
		h, known := historyFrom(c.history)
		all := requirements("= 9.9.9", c.module)
		all[1].Module = "module.m"
		var got []string
		for _, p := range h.Pins(known, NoCap, ModuleLimits(all)) {
			got = append(got, fmt.Sprintf("%s (%s)", p.Constraint, h.Name(p.Selects)))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestToEdit(t *testing.T) {
	for v, want := range map[string]string{"1.6.5": "0", "1.9.0": "2", "2.0.0": "0 2"} {
		var lines []string
		for _, r := range ToEdit(requirements("~> 1.6", "", "~> 1.6.0"), parse(v)) {
			lines = append(lines, fmt.Sprint(r.Line))
		}
		if got := strings.Join(lines, " "); got != want {
			t.Errorf("for %s, edit %s, want %s", v, got, want)
		}
	}
}

func TestConsecutive(t *testing.T) {
	for next, want := range map[string]bool{
		"1.2.4": true, "1.3.0": true, "2.0.0": true, "2.0.0-rc1": true, "1.2.5": false, "1.3.1": false, "1.4.0": false, "3.0.0": false,
	} {
		if got := consecutive(parse("1.2.3"), parse(next)); got != want {
			t.Errorf("1.2.3 and %s: got %v", next, got)
		}
	}
}
