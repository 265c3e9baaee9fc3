package failure

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	spacing = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")
	// spelledColour is a colour code whose escape character was spelled out, replaced or lost.
	spelledColour = lazyregexp.New(`(?:\^\[|\\u001[bB]|\\x1[bB]|\\033|\\e|ESC|[\x{FFFD}␛←?])?` +
		`\[\d{1,2}(?:;\d{1,3})*m`)
	// lineLink is what a number becomes when a log is copied from a web page that links its lines.
	lineLink = lazyregexp.New(`\[(\d+)\]\(https?://[^\s)]+\)`)

	// escapedOutput tells that a log holds a program's whole output in one quoted string.
	escapedOutput = lazyregexp.New(`\\n(?:│|goroutine \d)|(?:"|\\n)\\nError: |Error: .*\\n\\n  (?:with|on) `)
	unescape      = strings.NewReplacer(`\\`, `\`, `\r`, "", `\n`, "\n", `\t`, "\t", `\"`, `"`, `"`, "\n```\n",
		`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

	// quotedRecord is a record of a structured log, with one line of output as its quoted message.
	quotedRecord = lazyregexp.New(`^(?:(?:[a-z]+=(?:"[^"]*"|\S+) +)+msg=|\{"log":)("(?:[^"\\]|\\.)*")`)

	joinedStack = lazyregexp.New(`(goroutine \d+ \[running\]:)\s*(\S)`)
	joinedFrame = lazyregexp.New(`\)\s+(\S+\.go:\d+(?: \+0x[[:xdigit:]]+)?)`)
	joinedBox   = lazyregexp.New(boxSide + ` +` + boxSide)
	splitBox    = strings.NewReplacer(boxSide, "\n"+boxSide, boxEnd, "\n"+boxEnd+"\n")
)

// plainLines splits text into the lines that were printed, without colour or indentation.
func plainLines(text string) []string {
	var lines []string
	for line := range strings.Lines(spacing.Replace(text)) {
		for part := range strings.SplitSeq(unfold(uncolour(strings.TrimSpace(line))), "\n") {
			part = strings.TrimSpace(part)
			if part != "" || len(lines) == 0 || lines[len(lines)-1] != "" {
				lines = append(lines, part)
			}
		}
	}
	return lines
}

func uncolour(line string) string {
	// The colour may be all that parts an error from the text before it.
	line = strings.Replace(line, "[31mError: ", "[31m Error: ", 1)
	if strings.Contains(line, "\x1b") {
		line = ansi.Strip(line)
	}
	// Whatever Terraform colours, it resets.
	if strings.Contains(line, "[0m") || strings.Contains(line, "[0;") || strings.Contains(line, "[31m") {
		line = spelledColour.ReplaceAllString(line, "")
	}
	if strings.Contains(line, "](http") {
		line = lineLink.ReplaceAllString(line, "$1")
	}
	return line
}

// unfold gives back the line breaks of output that was put on one line.
func unfold(line string) string {
	if text, ok := fromJSONLog(line); ok {
		return text
	}
	if m := quotedRecord.FindStringSubmatch(line); m != nil {
		if text, err := strconv.Unquote(m[1]); err == nil {
			return uncolour(strings.TrimSuffix(text, "\n"))
		}
	}
	if strings.Contains(line, `\n`) && escapedOutput.MatchString(line) {
		return unescape.Replace(line)
	}
	if strings.Contains(line, "[running]:") && joinedStack.MatchString(line) {
		line = joinedFrame.ReplaceAllString(joinedStack.ReplaceAllString(line, "\n\n$1\n$2"), ")\n$1\n")
	}
	if i := strings.Index(line, "Error: "); i >= 0 && joinedBox.MatchString(line[i:]) {
		line = line[:i] + splitBox.Replace(line[i:])
	}
	return line
}
