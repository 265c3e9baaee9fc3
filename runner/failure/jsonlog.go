package failure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A jsonDiagnostic is an error or a warning in the output of -json.
type jsonDiagnostic struct {
	Severity, Summary, Detail, Address string

	Range *struct {
		Filename string
		Start    struct{ Line int }
	}
	Snippet struct {
		Context, Code string
		StartLine     int `json:"start_line"`
	}
}

// boxed writes the diagnostic as Terraform does without -json. It returns "" for a warning.
func (d jsonDiagnostic) boxed() string {
	if d.Severity != "error" {
		return ""
	}
	text := "Error: " + d.Summary + "\n\n"
	if d.Address != "" {
		text += "with " + d.Address + ",\n"
	}
	if d.Range != nil {
		text += fmt.Sprintf("on %s line %d", d.Range.Filename, d.Range.Start.Line)
		if d.Snippet.Context != "" {
			text += ", in " + d.Snippet.Context
		}
		text += ":\n"
		number := cmp.Or(d.Snippet.StartLine, d.Range.Start.Line)
		for line := range strings.Lines(d.Snippet.Code) {
			text += fmt.Sprintf("%4d: %s\n", number, strings.TrimRight(line, "\r\n"))
			number++
		}
	}
	return boxSide + " " + strings.ReplaceAll(text+"\n"+d.Detail, "\n", "\n"+boxSide+" ") + "\n" + boxEnd
}

var jsonMessage = lazyregexp.New(`"@message": ?("(?:[^"\\]|\\.)*)`)

// fromJSONLog returns what a line of -json output, or of a log under TF_LOG=json, says.
func fromJSONLog(line string) (string, bool) {
	start := strings.Index(line, `{"@`)
	if start < 0 || !strings.Contains(line, `"@message"`) {
		return "", false
	}
	var entry struct {
		Message    string `json:"@message"`
		Module     string `json:"@module"`
		Terraform  string
		Diagnostic *jsonDiagnostic
	}
	if err := json.NewDecoder(strings.NewReader(line[start:])).Decode(&entry); err != nil {
		// The message comes first, so a line that was cut may still have it.
		m := jsonMessage.FindStringSubmatch(line)
		if m == nil || json.Unmarshal([]byte(m[1]+`"`), &entry.Message) != nil {
			return "", false
		}
		return entry.Message + "\n" + boxEnd, true
	}
	switch {
	case entry.Diagnostic != nil:
		return entry.Diagnostic.boxed(), true
	case entry.Terraform != "":
		return "Terraform v" + entry.Terraform, true
	case pluginName.MatchString(entry.Module):
		return entry.Module + ": " + entry.Message, true
	}
	return entry.Message, true
}

// diagnosticsInJSON returns the lines of the errors in a JSON document, as `validate -json` prints one.
func diagnosticsInJSON(text string) []string {
	var lines []string
	for {
		key := strings.Index(text, `"severity"`)
		if key < 0 {
			return lines
		}
		text = text[max(0, strings.LastIndex(text[:key], "{")):]
		decoder := json.NewDecoder(strings.NewReader(text))
		var d jsonDiagnostic
		if decoder.Decode(&d) != nil {
			return lines
		}
		if d.Summary != "" {
			lines = append(lines, plainLines(d.boxed())...)
		}
		text = text[decoder.InputOffset():]
	}
}
