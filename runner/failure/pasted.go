package failure

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const timestamp = `\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?|\[?\d\d:\d\d:\d\d(?:\.\d+)?\]?`

var (
	// linePrefix is what CI systems, logs, quoting and Terraform's boxes put before a line.
	linePrefix = regexp.MustCompile(`^(?:\s*(?:` + timestamp + `|\d\d[OE]\+?\s|[│╷╵|>]|` +
		`\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]|##\[error\]|STD(?:OUT|ERR)|(?:terraform|tofu):|(?:plugin|provider)\.terraform-provider-[^\s:]+(?::|$)))*`)
	// The log of a GitHub job has the names of the job and step before the time.
	jobPrefix    = regexp.MustCompile(`^[^\t]*\t[^\t]*\t\x{FEFF}?(` + timestamp + `)`)
	loggedPlugin = regexp.MustCompile(`(?:plugin|provider)\.(terraform-provider-\S+): (?:panic|fatal error): `)
	pluginFile   = regexp.MustCompile(`terraform-provider-([a-z0-9-]+)_v(\d+\.\d+\.\d+(?:-[\w.-]+?)?)(?:_x\d+)?(?:\.exe)?(?:[^\w.-]|$)`)
	providerLine = regexp.MustCompile(`(?:provider[. ](?:\S+/)?|Install(?:ed|ing) \S+/|previously-installed \S+/)([a-z0-9-]+) v(\d+\.\d+\.\d+(?:-[\w.]*\w)?)`)
	coreLine     = regexp.MustCompile(`\b(Terraform) v(\d+\.\d+\.\d+(?:-[\w.]*\w)?)`)
)

// Clean turns a log, or text pasted from a terminal, an issue or a CI job, back
// into what the program printed.
func Clean(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		line = strings.TrimRight(ansi.Strip(line), " \r\n")
		line = strings.ReplaceAll(jobPrefix.ReplaceAllString(line, "$1"), "\u00a0", " ")
		if m := loggedPlugin.FindStringSubmatch(line); m != nil {
			out.WriteString("\nStack trace from the " + m[1] + " plugin:\n\n")
		}
		line = strings.TrimSpace(linePrefix.ReplaceAllString(line, ""))
		switch {
		case strings.HasPrefix(line, "```"):
			line = "\nWarning: end of the quoted text"
		case fileLine.MatchString(line):
			line = "\t" + line
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Resembles reports whether got is a failure that was pasted from elsewhere,
// where resources have other names and an error may run on into prose.
func Resembles(pasted, got *Failure) bool {
	if pasted.Kind == Error && got.Kind == Error {
		return slices.ContainsFunc(got.Errors, func(d Diagnostic) bool {
			return strings.HasPrefix(gist(anonymous(pasted.Errors[0])), gist(anonymous(d)))
		})
	}
	anywhere := *pasted
	anywhere.Addresses = nil
	return Compare(&anywhere, got) != Unlike
}

func anonymous(d Diagnostic) string { return strings.ReplaceAll(d.String(), d.Address, "") }

// Releases returns the versions that text gives for each provider type, and for
// "Terraform". The file name of a crashed plugin outranks any other mention.
func Releases(text string) map[string]string {
	named := map[string]string{}
	for _, pattern := range []*regexp.Regexp{pluginFile, providerLine, coreLine} {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			if named[m[1]] == "" {
				named[m[1]] = m[2]
			}
		}
	}
	return named
}
