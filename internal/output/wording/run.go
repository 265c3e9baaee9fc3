package wording

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func (r result) blocks() []layout.Block {
	all := []layout.Block{layout.Title{Line: line(r.headline())}}
	if r.LeftBehind != "" {
		all = append(all, section("Left behind", layout.Code{Text: r.LeftBehind, Limit: maxTrace / 2}))
	}
	all = append(all, r.failure()...)
	all = append(all,
		part("Releases tried", r.releases()),
		bullets(r.ends()),
		part("Changelog", r.changelog(10)...),
		part("Workaround", r.pin()...),
		edits(r.Write),
		layout.CommentOnly{part("Links", bullets(r.links())), part("Recording", r.recording()...)},
		layout.Optional{r.example()},
		part("Caveats", notes("Note", r.caveats())),
		part("Next", notes("Next", r.next())),
		layout.CommentOnly{
			r.environment(),
			inFull(r.Failure, maxTrace),
			folded("Output of the script", layout.Code{Text: r.ScriptOutput, Limit: 2 * maxMessage}),
			folded("Repeat this run", layout.Code{Language: "sh", Text: r.Invocation, Limit: 2 * maxMessage}),
		},
	)
	var others layout.Optional
	for _, also := range r.Also {
		f := result{also}
		others = append(others, f.brief("Also: ", f.pinBriefly(), f.pinSteps(), lines(f.caveatsWith())), f.example())
	}
	return append(all, others, layout.Footnote(line(r.coverage())))
}

// brief is a finding that is one of several, with more lines after its ends.
func (r result) brief(label string, more ...[]layout.Line) layout.Section {
	return layout.Section{Label: label, Heading: line(r.headline()), Body: []layout.Block{
		symptom(r.Failure, r.Changes),
		bullets(r.ends(), slices.Concat(more...)),
		layout.Whole(r.changelog(3)),
		layout.CommentOnly{bullets(r.links()), inFull(r.Failure, maxMessage)},
	}}
}

// failure shows what the start release did, and the end of a script's output unless the failure was read from it.
func (r result) failure() []layout.Block {
	found := symptom(r.Failure, r.Changes)
	all := []layout.Block{found}
	if r.Outcome == report.OtherFailure && r.Expected != nil {
		expected := symptom(r.Expected, nil)
		expected.Caption = line("Expected:")
		found.Caption = line("Found:")
		all = []layout.Block{expected, found}
	}
	if r.Failure != nil && r.Failure.Kind != failure.Script {
		return all
	}
	const shown = 12
	printed := strings.Split(r.ScriptOutput, "\n")
	var end []string
	for _, text := range printed[max(0, len(printed)-shown):] {
		end = append(end, inert.Line(text, maxReason))
	}
	return append(all,
		layout.Code{Caption: line("The script printed:"), Text: strings.Join(end, "\n"), Limit: 2 * maxMessage})
}

func (r result) pin() []layout.Block {
	advice, hcl := r.workaround()
	if hcl == "" {
		return nil
	}
	if r.Write != nil && r.Write.Written {
		steps := r.pinSteps()
		return []layout.Block{bullets(steps[len(steps)-1:])} // what it selects
	}
	return []layout.Block{
		layout.Code{Caption: line(advice), Language: "hcl", Text: hcl, Limit: maxMessage},
		bullets(r.pinSteps()),
	}
}

func (r result) environment() layout.Paragraph {
	var all layout.Line
	add := func(label, detail string) {
		if detail != "" {
			all = append(all, layout.Words(label), layout.Quote(inert.Line(detail, maxReason)).Then(";"))
		}
	}
	if r.is(report.Module) {
		add("module", r.Subject+" "+r.Start)
	} else if r.is(report.Provider) {
		add("provider", r.Subject+" "+r.Start)
	}
	var others []string
	for _, address := range slices.Sorted(maps.Keys(r.Providers)) {
		others = append(others, subjectName(address)+" "+r.Providers[address])
	}
	add("other providers", list(others))
	add("CLI", r.CLI)
	add("platform", r.Platform)
	add("tfbisect", r.Tool)
	if len(all) == 0 {
		return nil
	}
	all[len(all)-1] = all[len(all)-1].Then(".")
	return layout.Paragraph(append(line("Run with"), all...))
}

// links assumes the tags that the registries demand: v and the version. Only
// GitHub's addresses for comparisons and releases are known.
func (r result) links() (all []layout.Line) {
	repo := strings.TrimSuffix(strings.TrimSuffix(r.Repository, "/"), ".git")
	if !layout.CanLink(repo) || !r.HasRange() {
		return nil
	}
	if !strings.HasPrefix(repo, "https://github.com/") {
		return []layout.Line{{layout.Link("Repository", repo)}}
	}
	add := func(label, from, to string) {
		if !isRelease(to) || len(from)+len(to) > maxName {
			return
		}
		item := line(label + ":")
		if isRelease(from) {
			changes := layout.Link("changes from "+from+" to "+to, repo+"/compare/v"+from+"...v"+to)
			item = append(item, changes.Then(","))
		}
		all = append(all, append(item, layout.Link("release "+to, repo+"/releases/tag/v"+to)))
	}
	if r.LastGood != nil {
		add("Where it begins", *r.LastGood, *r.Introduced)
	} else {
		add("Oldest release seen with it", "", *r.Introduced)
	}
	end := value(r.Fixed)
	if newer := r.newerThan(*r.LastBad); value(r.After) == string(bisect.Different) && len(newer) > 0 {
		end = newer[0].Version
	}
	add("Where it ends", *r.LastBad, end)
	return all
}
