package wording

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

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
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
	if len(comment) >= layout.MaxComment || !utf8.ValidString(comment) || strings.ContainsFunc(comment, inert.Active) {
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

func markdown(a report.Answer) string { return layout.Markdown(of(a).blocks()) }

// tainted returns a report with s in every field that holds text from outside.
func tainted(letters, s string) *report.Report {
	return history(letters, func(r *report.Report) {
		many := slices.Repeat([]string{s}, 30)
		r.Failure = &failure.Failure{Kind: failure.Crash, Message: s, Frames: many, RPC: s, Addresses: many, Trace: s}
		r.Failure.Locations = slices.Repeat([]failure.Location{{File: s, Line: 1, Code: s}}, 30)
		r.Subject, r.LocalName, r.Command, r.CLI, r.Platform, r.Tool, r.Invocation = s, s, s, s, s, s, s
		r.Expected, r.Notes, r.Next, r.Providers = r.Failure, many, many, map[string]string{s: s}
		r.IntroducedCommit = &report.Commit{Hash: s, Subject: s, URL: "https://x/) " + s, Branch: s, Candidates: []report.Commit{{Hash: s}}}
		r.Repository = "javascript:" + s
		r.Probes[0].Version, r.Releases[0] = s, s
		for i := range r.Probes {
			r.Probes[i].Reason = s
		}
		r.Changes = slices.Repeat([]report.Change{{Address: s, Action: s, Attributes: []report.Attribute{{Path: s, Before: s, After: s + "x", Forces: true}}}}, 30)
		r.LeftBehind, r.PinRelease, r.PinFiles = s, s, []report.PinFile{{File: s, Module: s, Constraint: s}, {File: s}}
		also := *r
		r.Also = slices.Repeat([]*report.Report{&also}, 5)
	})
}

func taintedCheck(cases int, s string) *report.Check {
	r := tainted("gSd", s)
	return &report.Check{Candidate: s, Shard: s, Cases: slices.Repeat([]report.Case{
		{Name: s, Status: report.Regressed, Reason: s, Subject: s, Baseline: s, Failure: r.Failure, Bisect: r},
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
		r.Outcome = rapid.SampledFrom([]report.Outcome{report.Found, report.OtherFailure}).Draw(t, "outcome")
		if kinds := checkMarkdown(t, markdown(r)); kinds[ast.KindHTMLBlock] != 2*strings.Count(markdown(r), "\n<details><summary>") || kinds[ast.KindHTMLBlock] < 4 && s != "" {
			t.Errorf("want the folded sections whole:\n%s", markdown(r))
		}
		checkMarkdown(t, markdown(taintedCheck(1, s)))
	})
}

func TestNothingActsOnATerminal(t *testing.T) {
	s := strings.Join(hazards, "")
	r, c := tainted("gSd", s), taintedCheck(1, s)
	for _, out := range []string{
		Headline(r), render(t, r, "text", layout.Style{Width: 80}), render(t, r, "json", layout.Style{}),
		render(t, c, "text", layout.Style{}), render(t, c, "json", layout.Style{}), render(t, c, "junit", layout.Style{}),
	} {
		if !utf8.ValidString(out) || strings.ContainsAny(out, "\x1b\x00\a\r\u009b\u202e") {
			t.Errorf("active characters in %.500q", out)
		}
	}
	if _, totals := junitResults(t, c); totals != [4]int{1, 1, 0, 0} {
		t.Errorf("JUnit totals: %v", totals)
	}
	var saved report.Report
	r.Failure.Message = "a\u202e\U000e0041\x7f<b>"
	if err := json.Unmarshal([]byte(render(t, r, "json", layout.Style{})), &saved); err != nil || saved.Failure.Message != r.Failure.Message {
		t.Errorf("JSON changed the message: %v", err)
	}
}

func TestCommentLimit(t *testing.T) {
	for _, unit := range []string{"é` | ", "`", "@a b "} {
		s := strings.Repeat(unit, 1<<17/len(unit)) // each field alone is too long for a comment
		comment := markdown(tainted(strings.Repeat("bu", 1250)+"Sg", s))
		checkMarkdown(t, comment)
		for _, section := range []string{"Releases tried", "Workaround", "Stack trace", "Repeat this run", "Caveats"} {
			if !strings.Contains(comment, section) {
				t.Errorf("%q: the limit cost the section %q", unit, section)
			}
		}
		checkMarkdown(t, markdown(taintedCheck(40, s)))
	}
	long := markdown(history(strings.Repeat("g", 1200) + "S" + strings.Repeat("b", 1299)))
	if rows := checkMarkdown(t, long)[east.KindTableRow]; rows != 2 || !strings.Contains(long, "1.1200.0 to 1.2499.0 (1300 tried)") {
		t.Errorf("want one row for each series, got %d:\n%s", rows, long)
	}
}

func TestUpgradeStaysTextAndFitsAComment(t *testing.T) {
	for s, dependencies := range map[string]int{strings.Join(hazards, ""): 2, strings.Repeat("`|long ", 3000): 40} {
		r := tainted("gSd", s)
		u := &report.Upgrade{Compared: s, Notes: r.Notes, Verified: true, Warnings: []*failure.Failure{r.Failure}}
		u.Upgrades = slices.Repeat([]report.Dependency{{
			Subject: s, From: s, To: s, Status: report.Regressed, Reason: s, With: []string{s}, Recommended: &s,
			Edits: r.PinFiles, Findings: []*report.Report{r}, Notes: []string{s},
		}}, dependencies)
		u.OwnFailure = r.Failure
		u.Migration = []report.Step{{Subject: s, MetAt: s, Unlocks: s, Failure: r.Failure}}
		comment := markdown(u)
		if kinds := checkMarkdown(t, comment); kinds[east.KindTable] != 1 || !strings.Contains(comment, "What to do") {
			t.Errorf("the table or the advice is missing from:\n%.2000s", comment)
		}
		if text := render(t, u, "text", layout.Style{}); strings.ContainsFunc(text, inert.Active) {
			t.Errorf("the text has control characters: %.2000q", text)
		}
	}
}
