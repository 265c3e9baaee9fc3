package report

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/runner/failure"
)

var (
	ownHTML = regexp.MustCompile(`^(<details><summary>[\w ]+</summary>|</details>)\n?$`)
	// What GitHub acts on in text that is not code.
	liveText = regexp.MustCompile("[@#<>`$|*~\\\\]|://|:\\w+:")
)

// checkMarkdown parses a comment, and fails on any markup that is not the report's own.
func checkMarkdown(t rapid.TB, comment string) (kinds map[ast.NodeKind]int) {
	t.Helper()
	if len(comment) >= maxComment || !utf8.ValidString(comment) || strings.ContainsFunc(comment, active) {
		t.Errorf("%d bytes: too long, or not clean text", len(comment))
	}
	source, kinds := []byte(comment), map[ast.NodeKind]int{}
	doc := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(doc, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		kinds[node.Kind()]++
		switch n := node.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if liveText.Match(n.Value(source)) {
				t.Errorf("live text %q in:\n%.3000s", n.Value(source), comment)
			}
		case *ast.HTMLBlock:
			if html := n.Lines().Value(source); !ownHTML.Match(html) {
				t.Errorf("foreign HTML %q", html)
			}
		case *ast.Link:
			if !regexp.MustCompile(`^https://github.com/(acme|hashicorp)/|^https://registry.terraform.io/providers/acme/`).Match(n.Destination) {
				t.Errorf("foreign link %s", n.Destination)
			}
		case *ast.Document, *ast.Heading, *ast.Paragraph, *ast.TextBlock, *ast.List, *ast.ListItem, *ast.FencedCodeBlock,
			*east.Table, *east.TableHeader, *east.TableRow, *east.TableCell:
		default:
			t.Errorf("foreign %s in:\n%.3000s", node.Kind(), comment)
		}
		return ast.WalkContinue, nil
	})
	return kinds
}

// tainted returns a report with s in every field that holds text from outside.
func tainted(letters, s string) *Report {
	return history(letters, func(r *Report) {
		many := slices.Repeat([]string{s}, 30)
		r.Failure = &failure.Failure{Kind: failure.Crash, Message: s, Frames: many, RPC: s, Addresses: many, Trace: s}
		r.Subject, r.LocalName, r.Command, r.CLI, r.Platform, r.Tool, r.Invocation = s, s, s, s, s, s, s
		r.Expected, r.Notes, r.Next, r.Providers = r.Failure, many, many, map[string]string{s: s}
		r.IntroducedCommit = &Commit{Hash: s, Subject: s, URL: "https://x/) " + s, Branch: s, Candidates: []Commit{{Hash: s}}}
		r.Repository = "javascript:" + s
		r.Probes[0].Version, r.Releases[0] = s, s
		for i := range r.Probes {
			r.Probes[i].Reason = s
		}
		r.Changes = slices.Repeat([]Change{{Address: s, Action: s, Attributes: []Attribute{{s, s, s + "x", true}}}}, 30)
		r.LeftBehind, r.PinRelease, r.PinFiles = s, s, []PinFile{{File: s, Module: s, Constraint: s}, {File: s}}
		also := *r
		r.Also = slices.Repeat([]*Report{&also}, 5)
	})
}

func taintedCheck(cases int, s string) *Check {
	r := tainted("gSd", s)
	return &Check{Candidate: s, Shard: s, Cases: slices.Repeat([]Case{
		{Name: s, Status: Regressed, Reason: s, Subject: s, Baseline: s, Failure: r.Failure, Bisect: r},
	}, cases)}
}

var hazards = []string{
	"`", "```", strings.Repeat("`", 300), "|", `\|`, `\`, "\n", "\r\n", "\r", " ", "x", "@octocat", "#1", "GH-1", "<img src=x>", "</details>", "<!--",
	"[a](https://example.com)", "www.example.com", "*a*", "_a_", "~~a~~", "$a$", ":smile:", "&amp;", "1.", "- ", "> ", "---", "]]>", "${a}", `"`,
	"\x1b[2J", "\x1b]0;title\a", "\x1b]8;;", "\u009b", "\u202e", "\x00", "\xff", "\uffff", "é",
}

func TestForeignTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := "x" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(hazards), 1, 8).Draw(t, "text"), "")
		s = s[rapid.IntRange(0, 1).Draw(t, "start"):]
		r := tainted("gSdu", s)
		r.Outcome = rapid.SampledFrom([]Outcome{Found, OtherFailure}).Draw(t, "outcome")
		if kinds := checkMarkdown(t, r.markdown()); kinds[ast.KindHTMLBlock] != 4 && s != "" {
			t.Errorf("want two folded sections:\n%s", r.markdown())
		}
		checkMarkdown(t, taintedCheck(1, s).markdown())
	})
}

func TestNothingActsOnATerminal(t *testing.T) {
	s := strings.Join(hazards, "")
	r, c := tainted("gSd", s), taintedCheck(1, s)
	for _, out := range []string{
		r.Finding(), render(t, r, "text", Style{Width: 80}), render(t, r, "json", Style{}),
		render(t, c, "text", Style{}), render(t, c, "json", Style{}), render(t, c, "junit", Style{}),
	} {
		if !utf8.ValidString(out) || strings.ContainsAny(out, "\x1b\x00\a\r\u009b\u202e") {
			t.Errorf("active characters in %.500q", out)
		}
	}
	if _, totals := junitResults(t, c); totals != [4]int{1, 1, 0, 0} {
		t.Errorf("JUnit totals: %v", totals)
	}
	var saved Report
	r.Failure.Message = "a\u202e\U000e0041\x7f<b>"
	if err := json.Unmarshal([]byte(render(t, r, "json", Style{})), &saved); err != nil || saved.Failure.Message != r.Failure.Message {
		t.Errorf("JSON changed the message: %v", err)
	}
}

func TestCommentLimit(t *testing.T) {
	for _, unit := range []string{"é` | ", "`", "@a b "} {
		s := strings.Repeat(unit, 1<<17/len(unit)) // each field alone is too long for a comment
		comment := tainted(strings.Repeat("bu", 1250)+"Sg", s).markdown()
		checkMarkdown(t, comment)
		for _, section := range []string{"Releases tried", "Workaround", "Stack trace", "Repeat this run", "Caveats"} {
			if !strings.Contains(comment, section) {
				t.Errorf("%q: the limit cost the section %q", unit, section)
			}
		}
		checkMarkdown(t, taintedCheck(40, s).markdown())
	}
	long := history(strings.Repeat("g", 1200) + "S" + strings.Repeat("b", 1299)).markdown()
	if rows := checkMarkdown(t, long)[east.KindTableRow]; rows != 2 || !strings.Contains(long, "1.1200.0 to 1.2499.0 (1300 tried)") {
		t.Errorf("want one row for each series, got %d:\n%s", rows, long)
	}
}

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[31mb\x1b[0m\r\n\tc":  "ab\n\tc",
		"a\x1b]0;never ends\nb":     "a\nb",
		"a\rb\bc\u009bd\u202ee\xff": "a�b�c�d�e�",
		"日本語 é 👩\u200d💻":            "日本語 é 👩\u200d💻",
	} {
		if got := Plain(in); got != want {
			t.Errorf("Plain(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestUpgradeStaysTextAndFitsAComment(t *testing.T) {
	for s, dependencies := range map[string]int{strings.Join(hazards, ""): 2, strings.Repeat("`|long ", 3000): 40} {
		r := tainted("gSd", s)
		u := &Upgrade{Compared: s, Notes: r.Notes, Verified: true, Warnings: []*failure.Failure{r.Failure}}
		u.Upgrades = slices.Repeat([]Dependency{{
			Subject: s, From: s, To: s, Status: Regressed, Reason: s, With: []string{s}, Recommended: &s,
			Edits: r.PinFiles, Findings: []*Report{r}, Notes: []string{s},
		}}, dependencies)
		comment := u.markdown()
		if kinds := checkMarkdown(t, comment); kinds[east.KindTable] != 1 || !strings.Contains(comment, "Versions to use") {
			t.Errorf("the table or the advice is missing from:\n%.2000s", comment)
		}
		if text := u.text(Style{}); strings.ContainsFunc(text, active) {
			t.Errorf("the text has control characters: %.2000q", text)
		}
	}
}
