package failure

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
)

const (
	shelfDetail = "The depot said: Error: no room | in aisle 7 > 5, so go on with shelf.low, or see Warning: 2."
	shelfBody   = "Error: filling shelf\n\n  with depot_shelf.top,\n" +
		"  on main.tf line 3, in resource \"depot_shelf\" \"top\":\n   3: resource \"depot_shelf\" \"top\" {\n\n"
	shelfText = shelfBody + shelfDetail + "\n"
	shelfJSON = `{"severity":"error","summary":"filling shelf","detail":"` + shelfDetail +
		`","address":"depot_shelf.top","range":{"filename":"main.tf","start":{"line":3}},` +
		`"snippet":{"code":"resource \"depot_shelf\" \"top\" {","start_line":3}}`
	coreRule = "!!!!!!!! TERRAFORM CRASH !!!!!!!!\n\n"
)

var shelfError = Diagnostic{
	Summary: "filling shelf", Detail: shelfDetail, Address: "depot_shelf.top", File: "main.tf", FromProvider: true,
	Location: shelfLocation,
}

var shelfLocation = Location{File: "main.tf", Line: 3, Code: `resource "depot_shelf" "top" {`}

func read(text string) *Failure { return Parse(Clean(text)) }

func eachLine(text string, change func(line string) string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(change(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func prefixed(prefix, text string) string {
	return eachLine(text, func(line string) string { return prefix + line })
}

func inBox(text string) string {
	return "\x1b[31m╷\x1b[0m\n" + prefixed("\x1b[31m│\x1b[0m \x1b[0m", text) + "\x1b[31m╵\x1b[0m\n"
}

func asJSONString(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func asRecords(start, text string) string {
	return eachLine(text, func(line string) string { return start + asJSONString(line) })
}

func TestErrorIsReadFromEveryShape(t *testing.T) {
	box := ansi.Strip(inBox(shelfText))
	for name, text := range map[string]string{
		"fenced":           "It fails:\n```text\n" + shelfText + "```\nAny ideas?",
		"fence on line":    "It fails: ```" + strings.TrimSpace(shelfText) + "``` Any ideas?",
		"one code span":    "It fails: `" + strings.TrimSpace(shelfText) + "` and I am lost.",
		"box in a span":    "`" + strings.TrimPrefix(strings.TrimSpace(box), "╷\n") + "`\nAny ideas?",
		"quoted reply":     prefixed("> ", shelfText) + "\nSame here.",
		"selection":        strings.SplitN(prefixed("[10:00:01] ", box), "│ ", 2)[1],
		"glued":            "a line that was cut sh" + shelfText,
		"doubled lines":    strings.ReplaceAll(box, "\n", "\n\n"),
		"one line":         strings.ReplaceAll(box, "\n", " "),
		"broken line":      strings.Replace(box, "no room ", "no room\n", 1),
		"other code page":  strings.NewReplacer("│", "Γöé", "╷", "Γò╖", "╵", "Γò╡").Replace(box),
		"linked number":    strings.Replace(box, "aisle 7", "aisle [7](https://ci.example/run#step:1:8)", 1),
		"CI error after":   prefixed("10:00:01 ", shelfText+"##[error]Error: It failed with exit code 1\n"),
		"CI error before":  "Error: Terraform exited with code 1.\n" + shelfText,
		"CI error around":  "Error: " + strings.TrimPrefix(box, "╷\n") + "Error: Process completed with exit code 1.\n",
		"interleaved":      strings.Replace(prefixed("tf-1 | ", box), "tf-1 | │ The", "db-1 | ready\ntf-1 | │ The", 1),
		"progress in box":  strings.Replace(box, "│ The", "depot_bin.a: Still creating... [10s elapsed]\n│ The", 1),
		"terraform test":   "run \"a\"... fail\n\n" + shelfText + "a.tftest.hcl... fail\n\nFailure! 0 passed\n",
		"in a log's field": "level=error stderr=" + asJSONString(inBox(shelfText)) + " attempt=2",
		"unboxed field":    `{"msg":` + asJSONString("\n"+shelfText) + `,"attempt":2}`,
		"log records":      asRecords(`time="10:00" level=error msg=`, inBox(shelfText)),
		"short when empty": strings.ReplaceAll(prefixed("level=error msg=", shelfText), " msg=\n", "\n"),
		"marked summary":   prefixed("10:00:01 ", "##[error]"+shelfText),
		"-json":            `10:00 {"@level":"error","@message":"Error: filling shelf","diagnostic":` + shelfJSON + "}",
		"validate -json":   "{\n\"valid\": false,\n\"diagnostics\": [\n" + strings.ReplaceAll(shelfJSON, `,"`, ",\n\"") + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			got := read(text)
			if got == nil {
				t.Fatalf("nothing in\n%s", Clean(text))
			}
			if diff := cmp.Diff([]Diagnostic{shelfError}, got.Errors); diff != "" {
				t.Errorf("%s\n%s", diff, Clean(text))
			}
		})
	}
}

func TestErrorInProse(t *testing.T) {
	for text, want := range map[string]string{
		"I get `Error: no room left` when I run `terraform plan`.": "no room left",
		"I get `Error: the `size` is wrong` again.":                "the `size` is wrong",
		"10:00:01 deploy: Error: no room left":                     "no room left",
		`{"@level":"error","@message":"Error: no room le`:          "no room le",
		"Error: running helm: exit status 1":                       "running helm: exit status 1",
		"Error: exit status 1\n\n  with depot_shelf.top,":          "exit status 1",
		"Error: the job failed\n\n" + shelfText:                    shelfError.String(),
		"Error: Process completed with exit code 1.":               "",
		"cut\ufffd[31mError: \ufffd[0mno room left":                "no room left",
		"ValueError: no room left":                                 "",
		"Do not panic: all is well.":                               "",
	} {
		got := ""
		if f := read(text); f != nil {
			got = f.Message
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTraceIsReadFromEveryShape(t *testing.T) {
	const plugin = "terraform-provider-depot_v1.2.3"
	const notice = "\nError: The " + plugin + " plugin crashed!\n"
	const logged = "2020/02/17 16:23:50 [DEBUG] " + plugin + ": "
	whole := stack(sdk+"(*Set).add", own+"hash", own+"create")
	_, frames, _ := strings.Cut(whole, "\n")
	trace := nilMap + "\n\n" + whole
	for name, c := range map[string]struct{ text, message, plugin string }{
		"no panic line":   {whole, noMessage, ""},
		"closing banner":  {whole + notice, noMessage, plugin},
		"frames alone":    {prefixed("10:00:01 ", frames), noMessage, ""},
		"after an error":  {"Error: Plugin did not respond\n\nIt failed.\n\n" + whole, noMessage, ""},
		"glued":           {"a line that was cut sh" + trace, nilMap, ""},
		"in a span":       {"See `" + strings.TrimSpace(trace) + "`", nilMap, ""},
		"split by fence":  {nilMap + "\n```\n" + whole + "```", nilMap, ""},
		"one line":        {strings.Join(strings.Fields(trace), " "), nilMap, ""},
		"in a field":      {"msg=" + asJSONString(trace), nilMap, ""},
		"old log":         {prefixed(logged, trace), nilMap, plugin},
		"log records":     {asRecords(`{"log":`, trace), nilMap, ""},
		"old banner":      {coreRule + "Terraform crashed!\n\n" + coreRule + trace, nilMap, ""},
		"interleaved log": {strings.Replace(prefixed(logged, trace), "1c\n", "1c\n[INFO] a\n", 1), nilMap, plugin},
		"JSON log": {eachLine(trace, func(line string) string {
			return `{"@level":"debug","@message":` + asJSONString(line) + `,"@module":"provider.` + plugin + `"}`
		}), nilMap, plugin},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(c.text)
			if got == nil || got.Kind != Crash || got.Core || got.Message != c.message || got.Plugin != c.plugin ||
				!slices.Equal(got.Frames, []string{own + "hash", own + "create"}) {
				t.Fatalf("got %+v from\n%s", got, Clean(c.text))
			}
			if !Resembles(got, Parse(crashOutput(nilMap, own+"hash"))) {
				t.Error("it does not resemble its own crash")
			}
			if Resembles(got, Parse(crashOutput(nilMap, own+"other", own+"x"))) {
				t.Error("it resembles a crash in another function")
			}
			otherKind := Parse(crashOutput("panic: index out of range", own+"hash"))
			if want := c.message == noMessage; Resembles(got, otherKind) != want {
				t.Errorf("resembles another kind of panic: %v", !want)
			}
		})
	}
}

func TestCoreCrashFromItsClosingBanner(t *testing.T) {
	got := read(coreRule + "value is marked\n" + stack("github.com/hashicorp/terraform/internal/command.render"))
	if !got.Core || got.Message != "panic: value is marked" || got.LostTrace() {
		t.Errorf("got %+v", got)
	}
}

func TestStackThatAnErrorQuotesIsNoCrash(t *testing.T) {
	text := shelfBody + "It recovered here:\n" + stack(own+"hash")
	for _, got := range []*Failure{Parse(text), read(text), read(inBox(text))} {
		if got.Kind != Error || !Resembles(got, Parse(text)) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestCrashesUnderAnOldTerraformAreToldApart(t *testing.T) {
	const closing = "\nError: rpc error: code = Unavailable desc = transport is closing\n\n\n"
	lost := Parse(closing)
	if !lost.LostTrace() || lost.Signature() != "" || Compare(lost, lost) != Unlike || Resembles(lost, lost) {
		t.Errorf("%+v must be a lost plugin that matches nothing", lost)
	}
	if Parse("Error: reading: rpc error: code = Unavailable desc = transport is closing").LostTrace() {
		t.Error("a provider's error about its API is taken for a lost plugin")
	}
	const logged = "2020-03-01T10:00:00.123Z [DEBUG] plugin.terraform-provider-depot_v2.0.0: "
	got := Parse(closing + nilMap + "\n" + prefixed(logged, "\n"+stack(own+"hash")))
	if got.Plugin != "terraform-provider-depot_v2.0.0" || Compare(got, Parse(crashOutput(nilMap, own+"hash"))) != Same {
		t.Errorf("got %+v", got)
	}
}

func TestResemblingErrors(t *testing.T) {
	const at = "\n\n  with depot_shelf.top,\n\n"
	const create = "creating Shelf (logs): status 403, request id: abc, user bob may not write"
	const changed = "Provider produced inconsistent result\n\nWhen applying changes to "
	for _, c := range []struct {
		pasted, got string
		want        bool
	}{
		{"creating Shelf (prod): status 403, request id: xyz, user bob may not write", create, true},
		{"creating Shelf (logs): status 403, request id: ***, user *** may not write", create, true},
		{"creating Shelf (logs): status 403, request id: abc, user *** is unknown", create, false},
		{"creating Shelf (logs): ... may not write", create, true},
		{"creating Shelf (logs): status 403, requ", create, true},
		{"creating Shelf (logs): status 404", create, false},
		{"creating Bin (logs): status 403", create, false},
		{"creating", create, false},
		{"***", create, false},
		{create + " whenever I plan.\n\nAny ideas?", create, true},
		{"the shelf is full" + at, "the shelf is full of dust" + at, false},
		{"the shelf is full of dust" + at, "the shelf is full" + at, false},
		{"Invalid value", "Invalid value" + at + "It is too big.", true},
		{"Invalid value" + at + "It is too small.", "Invalid value" + at + "It is too big.", false},
		{"Invalid value\n\nError: Invalid value" + at + "Too small.", "Invalid value" + at + "Too big.", false},
		{`An argument named "zone" is not expected`, `An argument named "size" is not expected`, false},
		{`no shelf in group "prod" was found`, `no shelf in group "test" was found`, true},
		{"reading (AccessDenied) failed", "reading (NotFound) failed", false},
		{"no shelf-0a1 in /home/me/x", "no shelf-9f in /tmp/y", true},
		{changed + `module.m["a"].depot_shelf.x, .size`, changed + "depot_shelf.top[0], .size", true},
		{changed + "depot_bin.top, .size: was null", changed + "depot_shelf.top, .size: was null", false},
		{changed + "depot_shelf.top, .rank: was null", changed + "depot_shelf.top, .size: was null", false},
		{"no door" + at + "Error: no roof" + at, "no roof" + at, true},
		{"no door" + at + "Error: no roof" + at, "no floor" + at, false},
	} {
		if got := Resembles(read("Error: "+c.pasted), Parse("Error: "+c.got)); got != c.want {
			t.Errorf("%q and %q: got %v", c.pasted, c.got, got)
		}
	}
}

func TestErrorCutAfterAnyWordResemblesItself(t *testing.T) {
	for _, text := range []string{shelfText, ansi.Strip(inBox(shelfText))} {
		for end := strings.Index(text, "shelf\n") + len("shelf"); end < len(text); end++ {
			if (text[end] == ' ' || text[end] == '\n') && !Resembles(read(text[:end]), Parse(shelfText)) {
				t.Errorf("no resemblance in %q", text[:end])
			}
		}
	}
}

func TestCrashedPluginOutranksOtherReleases(t *testing.T) {
	text := "starting terraform-provider-depot_v1.0.0\n" + `{"@message":"Terraform 1.9.1","terraform":"1.9.1"}` + "\n"
	want := map[string]string{"depot": "1.2.3", "Terraform": "1.9.1"}
	if diff := cmp.Diff(want, Releases(Clean(text+crashOutput(nilMap, own+"hash")))); diff != "" {
		t.Error(diff)
	}
}

// randomPrefix makes up a log format. What it returns gives the prefix for another line at each call.
func randomPrefix(r *rand.Rand) func() string {
	fixed := func(text string) func() string { return func() string { return text } }
	parts := []func() string{
		func() string { return fmt.Sprintf("2026-03-01T10:%02d:00.%dZ", r.IntN(60), r.IntN(1e7)) },
		func() string { return fmt.Sprintf("[%d:%02d]", r.IntN(24), r.IntN(60)) },
		func() string { return fmt.Sprintf("%4d", r.IntN(2000)) },
		func() string { return []string{"STDOUT", "STDERR", "INFO "}[r.IntN(3)] },
		fixed("deploy-1  |"), fixed("[live/vpc]"), fixed("tofu:"), fixed(">"), fixed("Plan & apply\tRun"), fixed("#"),
		fixed("\x1b[36mjob\x1b[0m"), fixed("étape →"), fixed("(local-exec):"), fixed("│"), fixed("   "),
	}
	r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	parts = parts[:r.IntN(5)]
	return func() string {
		var prefix strings.Builder
		for _, part := range parts {
			prefix.WriteString(part() + " ")
		}
		return prefix.String()
	}
}

func TestAnyPrefixLineEndingColourAndWidthGiveTheSameFailure(t *testing.T) {
	crash := crashOutput(nilMap, sdk+"(*Set).add", own+"hash")
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 3))
		pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
		wrapped := shelfBody + ansi.Wordwrap(shelfDetail, 10+r.IntN(100), "") + "\n"
		original := pick(crash, shelfText)
		text := original
		if original == shelfText {
			text = pick("\n"+wrapped, inBox(wrapped))
		}
		prefix := randomPrefix(r)
		text = eachLine("depot_shelf.top: Creating...\n"+text, func(line string) string { return prefix() + line })
		text = strings.ReplaceAll(text, "\x1b", pick("\x1b", "^[", `\u001b`, "\ufffd", ""))
		text = strings.ReplaceAll(text, "\n", pick("\n", "\r\n", "\r", "  \n"))

		want, got := Parse(original), read(text)
		if got != nil {
			want.Trace, got.Trace = "", ""
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d: %s\n%s\n%s", seed, diff, text, Clean(text))
		}
		if cut := read(text[:r.IntN(len(text))]); cut != nil {
			Resembles(cut, want) // must not panic
		}
	}
}

func BenchmarkReadLog(b *testing.B) {
	const noise = "2026-03-01T10:00:00.123Z [DEBUG] provider.terraform-provider-depot_v2.0.0: GET /shelves: 200\n"
	log := strings.Repeat(noise, 64<<20/len(noise)) + inBox(shelfText)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		text := Clean(log)
		Parse(text)
		Releases(text)
	}
}
