package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func (r *Report) markdown() string {
	var p page
	p.add("### " + prose(r.Finding(), maxSentence))
	if r.LeftBehind != "" {
		p.section("Left behind", codeBlock("text", r.LeftBehind, maxMessage))
	}
	p.add(statementBullets(r.ends()))
	p.add(r.environment())
	if r.Outcome == OtherFailure && r.Expected != nil && r.Failure != nil {
		p.section("Failure", comparison(r.Expected, r.Failure))
	} else {
		p.section("Failure", failureBlock(r.Failure))
	}
	p.section("Changes", changesBlock(r.Changes, maxTrace/2))
	p.section("Releases tried", r.probeTable())
	p.add(prose(r.coverage(), maxSentence))
	if advice, hcl := r.workaround(); hcl != "" {
		p.section("Workaround", advice+"\n\n"+codeBlock("hcl", hcl, maxMessage))
		p.add(statementBullets(r.pinSteps()))
	}
	p.section("Links", strings.Join(r.links(), "\n"))
	if r.Failure != nil && r.Failure.Trace != "" {
		p.add(folded("Stack trace", codeBlock("text", r.Failure.Trace, maxTrace)))
	}
	if r.ScriptOutput != "" {
		p.add(folded("Output of the script", codeBlock("text", r.ScriptOutput, 2*maxMessage)))
	}
	if r.Invocation != "" {
		p.add(folded("Repeat this run", codeBlock("sh", r.Invocation, 2*maxMessage)))
	}
	p.section("Recording", r.recordingBlock())
	p.section("Caveats", bullets(6000, r.caveats()))
	p.section("Next", bullets(3000, r.next()))
	for _, also := range r.Also {
		p.section("Also: "+prose(also.Finding(), maxSentence), also.briefMarkdown())
	}
	return p.comment()
}

// briefMarkdown is a finding that follows another, without what they share.
func (r *Report) briefMarkdown() string {
	var p page
	p.add(failureBlock(r.Failure))
	p.add(changesBlock(r.Changes, maxMessage))
	p.add(statementBullets(r.brief()))
	p.add(strings.Join(r.links(), "\n"))
	return strings.Join(p, "\n\n")
}

func statementBullets(all []statement) string {
	var lines []string
	for _, s := range all {
		parts := []string{"-", prose(s.text, maxSentence), code(s.quote, 2*maxReason)}
		if more := link(s.urlText, s.url); more != "" {
			parts = append(parts, "("+more+")")
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	return joinWithin(5000, lines)
}

func (r *Report) environment() string {
	var parts, others []string
	add := func(label, detail string) {
		detail = code(detail, maxReason)
		if detail != "" {
			parts = append(parts, label+" "+detail)
		}
	}
	if r.module() {
		add("module", r.Subject+" "+r.Start)
	} else if !r.core() {
		add("provider", r.Subject+" "+r.Start)
	}
	for _, address := range slices.Sorted(maps.Keys(r.Providers)) {
		others = append(others, code(subjectName(address)+" "+r.Providers[address], maxName))
	}
	if len(others) > 0 {
		parts = append(parts, "other providers "+list(others))
	}
	add("CLI", r.CLI)
	add("platform", r.Platform)
	add("tfbisect", r.Tool)
	if len(parts) == 0 {
		return ""
	}
	return "Run with " + strings.Join(parts, "; ") + "."
}

func failureBlock(f *failure.Failure) string {
	if f == nil {
		return ""
	}
	const topFrames = 5
	lines := []string{clip(f.Message, maxMessage)}
	for _, frame := range f.Frames[:min(len(f.Frames), topFrames)] {
		lines = append(lines, "  at "+oneLine(frame, maxReason))
	}
	p := page{codeBlock("text", strings.Join(lines, "\n"), 2*maxMessage)}
	var where []string
	if f.RPC != "" {
		where = append(where, "Call: "+code(f.RPC, maxName)+".")
	}
	if len(f.Addresses) > 0 {
		var addresses []string
		for _, address := range f.Addresses {
			addresses = append(addresses, code(address, maxReason))
		}
		label := "Resources: "
		if len(addresses) == 1 {
			label = "Resource: "
		} else if f.Kind == failure.Crash || f.Kind == failure.Timeout {
			label = "Resources in flight: "
		}
		where = append(where, label+list(addresses)+".")
	}
	p.add(strings.Join(where, " "))
	return strings.Join(p, "\n\n")
}

func comparison(expected, found *failure.Failure) string {
	top := func(f *failure.Failure) string {
		return code(strings.Join(f.Frames[:min(len(f.Frames), 1)], ""), maxReason)
	}
	return strings.Join([]string{
		header("", "Expected", "Found"),
		row("Message", code(expected.Message, maxMessage/2), code(found.Message, maxMessage/2)),
		row("Function", top(expected), top(found)),
		row("Call", code(expected.RPC, maxName), code(found.RPC, maxName)),
	}, "\n")
}

// probeTable has a row for each release, or in a long table for each series of
// releases with one verdict.
func (r *Report) probeTable() string {
	if len(r.Probes) == 0 {
		return ""
	}
	const long = 40
	rows := []string{header("Release", "Verdict", "Detail")}
	for rest := r.Probes; len(rest) > 0; {
		p := rest[0]
		n := 1
		for len(r.Probes) > long && n < len(rest) && rest[n].Verdict == p.Verdict {
			n++
		}
		release := prose(p.Version, maxName)
		verdict := prose(string(p.Verdict), maxName)
		detail := code(p.Reason, maxReason/2)
		if n > 1 {
			release += fmt.Sprintf(" to %s (%d tried)", prose(rest[n-1].Version, maxName), n)
			if slices.ContainsFunc(rest[:n], func(q Probe) bool { return q.Reason != p.Reason }) && detail != "" {
				detail += " and others"
			}
		} else if p.Runs > 1 {
			verdict += fmt.Sprintf(" (%d runs)", p.Runs)
		}
		if p.Fenced && !r.Replayed && p.Verdict == bisect.Good {
			verdict += ", fenced"
		}
		rows = append(rows, row(release, Mark(p.shown(), Style{})+" "+verdict, detail))
		rest = rest[n:]
	}
	return joinWithin(16000, rows)
}

// links assumes the tags that the registries demand: v and the version. Only
// GitHub's addresses for comparisons and releases are known.
func (r *Report) links() (lines []string) {
	repo := strings.TrimSuffix(strings.TrimSuffix(r.Repository, "/"), ".git")
	if link("", repo) == "" || !r.hasRange() {
		return nil
	}
	if !strings.HasPrefix(repo, "https://github.com/") {
		return []string{"- " + link("Repository", repo)}
	}
	add := func(label, from, to string) {
		if !isRelease(to) || len(from)+len(to) > maxName {
			return
		}
		line := link("release "+to, repo+"/releases/tag/v"+to)
		if isRelease(from) {
			line = link("changes from "+from+" to "+to, repo+"/compare/v"+from+"...v"+to) + ", " + line
		}
		lines = append(lines, "- "+label+": "+line)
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
	return lines
}
