package failure

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

const (
	boxSide = "│"
	// boxEnd closes the box around an error. Clean writes it wherever it knows that an error ends.
	boxEnd = "╵"
	// maxInterleaved is how many lines of other programs may interrupt an error or a stack.
	maxInterleaved = 5
)

var (
	pluginName = lazyregexp.New(`terraform-provider-[\w.-]*\w`)
	// exitReport is all that a CI system or a wrapper has to say of the program that it ran.
	exitReport = lazyregexp.New(`^Error: (?:[^:]|:\S)*\b(?i:exit(?:ed)?(?: with)?[ -]?(?:code|status))`)
	// progress is what Terraform prints around its errors. Without a box, nothing else shows where one ends.
	progress = lazyregexp.New(`^(?:` + strings.Join([]string{
		`(?:\S+\.(?:tf|tofu)test\.\w+|run ".*")\.\.\. `,
		`(?:Failure|Success)! \d+ passed`,
		`\S+\.\S+: (?:Still \w+|[A-Z]\w+ing(?: state)?)\.\.\.`,
		`\S+\.\S+: [A-Z]\w+ complete after `,
		`(?:Releasing|Acquiring) state lock\. `,
		`Planning failed\. `,
		`Plan: \d+ to `,
		`(?:Terraform|OpenTofu) (?:used the selected providers|planned the following)`,
		`Initializing [\w ]+\.\.\.$`,
		`\d{4}\S+(?: \S+)? \[(?:TRACE|DEBUG|INFO|WARN|ERROR)\] `,
	}, "|") + `)`)
)

// Clean turns a log, or text pasted from a terminal, an issue or a CI job, back
// into what the program printed.
func Clean(text string) string {
	lines := plainLines(text)
	c := cleaner{lines: lines}
	if cleaned := c.clean(); c.found {
		return cleaned
	}
	if inJSON := diagnosticsInJSON(text); len(inJSON) > 0 {
		lines = inJSON
	}
	c = cleaner{lines: lines, lenient: true}
	return c.clean()
}

// A cleaner takes the prefixes off lines, and marks where errors end.
//
// It knows no log format. Whatever stands before a landmark is a prefix, and the
// lines that follow lose theirs if it has the same shape.
type cleaner struct {
	lines []string
	// lenient accepts a landmark in the middle of a line that nothing around it confirms.
	lenient bool

	out    strings.Builder
	prefix prefix
	// found is set once there was an error or a stack.
	found   bool
	inError bool
	// backticks counts the code spans that are open, if the error began in one.
	backticks int
	// plugin is the provider that the prefix of the first trace names.
	plugin string
}

func (c *cleaner) clean() string {
	for i, line := range c.lines {
		text, carried := c.prefix.cut(line)
		inBox := c.inError && carried && c.prefix.boxed()
		switch {
		case line == "":
			c.write("")
		case !inBox && c.startAtLandmark(i, text, carried):
		case !c.inError:
			c.write(text)
		case carried:
			c.continueError(text)
		case !c.errorResumes(i):
			c.endError()
			c.write(text)
		case c.prefix.onlyBox() && !progress.MatchString(text):
			c.continueError(text) // the terminal broke a long line
		}
	}
	if c.plugin != "" {
		c.write("\nError: The " + c.plugin + " plugin crashed!")
	}
	return c.out.String()
}

// startAtLandmark writes line i from its landmark on, and learns the prefix from it.
// It reports false if text, the line without the present prefix, has none.
func (c *cleaner) startAtLandmark(i int, text string, carried bool) bool {
	following := c.following(i, 2)
	at, kind := findLandmark(text)
	if kind == noLandmark && c.lenient {
		at, kind = findFrame(text, following)
	}
	// An error that is glued to the end of a word is known by the lines after it.
	glued := strings.Index(text, "Error: ")
	located := glued >= 0 && !c.inError && startsWithLocation(c.prefix, following)
	if kind == noLandmark && located {
		at = glued
		kind = errorLandmark
	}
	if kind == noLandmark {
		return false
	}
	line := c.lines[i]
	before := strings.TrimSpace(line[:len(line)-len(text)+at])
	learnt, confirmed := learnPrefix(before, following)
	boxed := strings.HasSuffix(before, boxSide)
	quoted := strings.Contains(before, "`")
	unboxedError := kind == errorLandmark && !boxed && !strings.Contains(text[:at], " ")
	if unboxedError && onlyReportsExit(text[at:], learnt, following) {
		c.endError()
		return true
	}
	certain := at == 0 || confirmed || boxed || located || kind == stackLandmark
	if !certain && (kind != errorLandmark || !c.lenient && (c.inError || !quoted)) {
		return false
	}
	// Terraform's wrapping may bring a landmark inside a detail to the start of a line.
	if c.inError && carried && at == 0 && (kind == stackLandmark || !c.afterBlankLine()) {
		return false
	}

	c.endError()
	c.prefix = learnt
	c.found = c.found || kind != crashLandmark
	if kind != errorLandmark {
		if c.plugin == "" {
			c.plugin = pluginName.FindString(before)
		}
		c.write(text[at:])
		return true
	}
	c.inError = true
	c.backticks = 0
	if strings.HasSuffix(strings.TrimRight(before, boxSide+"╷ "), "`") {
		c.backticks = 1
	}
	c.write("")
	c.continueError(text[at:])
	return true
}

// onlyReportsExit reports whether an error is not Terraform's, but that of a program that ran it.
func onlyReportsExit(summary string, p prefix, following []string) bool {
	return strings.Contains(strings.ToLower(summary), "exit") && exitReport.MatchString(summary) &&
		!startsWithLocation(p, following)
}

// startsWithLocation reports whether the first of lines with any text says where an error is.
func startsWithLocation(p prefix, lines []string) bool {
	for _, line := range lines {
		if text, _ := p.cut(line); text != "" {
			return withLine.MatchString(text) || onLine.MatchString(text)
		}
	}
	return false
}

// following returns up to n of the lines after line i that are not empty.
func (c *cleaner) following(i, n int) []string {
	var lines []string
	for _, line := range c.lines[i+1:] {
		if line != "" {
			lines = append(lines, line)
		}
		if len(lines) == n {
			break
		}
	}
	return lines
}

// errorResumes reports whether the error goes on after line i, which lacks its prefix.
func (c *cleaner) errorResumes(i int) bool {
	for j, line := range c.lines[i:min(len(c.lines), i+1+maxInterleaved)] {
		if j > 0 && line == boxEnd {
			return true
		}
		if strings.HasSuffix(line, boxEnd) || strings.Contains(line, "```") {
			return false
		}
		if text, carried := c.prefix.cut(line); carried {
			return !endOfError.MatchString(text)
		}
	}
	return false
}

func (c *cleaner) continueError(text string) {
	if text == boxEnd || !c.prefix.boxed() && progress.MatchString(text) {
		c.endError()
		c.write(text)
		return
	}
	end := c.endOfQuotation(text)
	if end < 0 {
		c.write(text)
		return
	}
	c.write(text[:end])
	c.endError()
	c.write(strings.TrimLeft(text[end:], "`"))
}

// endOfQuotation finds a code fence, or the backtick that closes the span in which
// the error began. It returns -1 if text has neither.
func (c *cleaner) endOfQuotation(text string) int {
	for i := 0; i < len(text) && c.backticks > 0; i++ {
		switch {
		case text[i] != '`':
		case i+1 < len(text) && (i == 0 || text[i-1] == ' ') && text[i+1] != ' ':
			c.backticks++
		default:
			c.backticks--
			if c.backticks == 0 {
				return i
			}
		}
	}
	return strings.Index(text, "```")
}

func (c *cleaner) endError() {
	if c.inError {
		c.write(boxEnd)
	}
	c.inError = false
}

func (c *cleaner) afterBlankLine() bool { return strings.HasSuffix(c.out.String(), "\n\n") }

func (c *cleaner) write(text string) {
	if strings.Contains(text, ".go:") && fileLine.MatchString(text) && !c.inError {
		c.out.WriteByte('\t')
	}
	c.out.WriteString(text)
	c.out.WriteByte('\n')
}
