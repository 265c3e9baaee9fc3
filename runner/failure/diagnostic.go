package failure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Diagnostic is one "Error:" block.
type Diagnostic struct {
	Summary string
	Detail  string // on one line, as Terraform wraps it by the width of the window
	// Address is the resource, provider or, failing those, the block at fault.
	Address string
	// File is the file that the source snippet is from, as Terraform printed it.
	File string
	// Location is the line at fault, or zero if Terraform names none.
	Location Location
	// FromProvider is set if Terraform names the resource or provider that it was working with, as it
	// does for a provider's errors and not for its own about the configuration.
	FromProvider bool
	// Condition is set for a failed assertion, precondition, postcondition or validation. It tells
	// that from the configuration's others, whatever values its message quotes.
	Condition string
}

func (d Diagnostic) String() string {
	if d.Detail == "" {
		return d.Summary
	}
	return strings.TrimRight(d.Summary, ".:") + ": " + d.Detail
}

var (
	withLine    = lazyregexp.New(`^\s*with ([\w-]+[.\[].*),$`)
	onLine      = lazyregexp.New(`^\s*on (.+) line (\d+)(?:, in (.+))?:$`)
	cutLocation = lazyregexp.New(`^\s*(with( \S+)?|on( \S+( l\w*( \d+(,.*)?)?)?)?)$`)
	snippetLine = lazyregexp.New(`^\s*(\d+:( |$)|[├│])`)
	blockHeader = lazyregexp.New(`^(resource|data|ephemeral|provider) "([^"]+)"(?: "([^"]+)")?`)
	jsonContext = lazyregexp.New(`^(resource|data|ephemeral|provider)(?:\[\d+\])?\.([\w-]+)(?:\.([\w-]+))?`)
	inDetail    = lazyregexp.New(`(?:When applying changes to|When expanding the plan for|` +
		`value for|instance|state of) ((?:module\.\S+\.)?(?:data\.)?[\w-]+_[\w-]+\.[\w-]+(?:\[[^\]]*\])?)`)
	endOfError  = lazyregexp.New(`^(Error: |Warning: |Stack trace from the |panic: |fatal error: |!!!!!)`)
	crashNotice = lazyregexp.New(`^Error: The (\S+) plugin crashed!`)
)

// parseDiagnostics returns the errors in lines. It also returns the lines that are
// no part of one, with the others left empty.
func parseDiagnostics(lines []string) (all []Diagnostic, outside []string) {
	outside = slices.Clone(lines)
	for i, line := range lines {
		summary, ok := strings.CutPrefix(line, "Error: ")
		// A provider's detail may hold such a line too, but not after a blank one.
		if !ok || crashNotice.MatchString(line) || i > 0 && !blank(lines[i-1]) && len(all) > 0 {
			continue
		}
		end := i + 1
		for end < len(lines) && lines[end] != boxEnd && (!blank(lines[end-1]) || !endOfError.MatchString(lines[end])) {
			end++
		}
		d := parseDiagnostic(summary, lines[i+1:end])
		all = append(all, d)
		if !d.PluginLost() {
			clear(outside[i:end])
		}
	}
	return all, outside
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func hasText(line string) bool { return !blank(line) }

func parseDiagnostic(summary string, body []string) Diagnostic {
	d := Diagnostic{Summary: strings.TrimSpace(summary)}
	var detail []string
	// A snippet runs to the next blank line, unless pasting has added some.
	inSnippet := false
	afterSnippet := false
	for i, line := range body {
		if blank(line) {
			inSnippet = false
		} else if m := withLine.FindStringSubmatch(line); m != nil && d.Address == "" && startsLocation(body, i) {
			d.Address = m[1]
			d.FromProvider = true
		} else if m := onLine.FindStringSubmatch(line); m != nil {
			inSnippet = true
			afterSnippet = true
			d.File = cmp.Or(d.File, m[1])
			d.Address = cmp.Or(d.Address, blockAddress(m[3]))
		} else if len(detail) == 0 && cutLocation.MatchString(line) && !slices.ContainsFunc(body[i+1:], hasText) {
			break
		} else if !inSnippet && (!afterSnippet || !snippetLine.MatchString(line)) {
			afterSnippet = false
			detail = append(detail, strings.Fields(line)...)
		}
	}
	d.Detail = strings.Join(detail, " ")
	d.Location = locationIn(body)
	d.Condition = conditionOf(d, body)
	if m := inDetail.FindStringSubmatch(d.Detail); m != nil && d.Address == "" {
		d.Address = m[1]
	}
	return d
}

// startsLocation tells a line that names a resource from one that wrapping made to look like it.
func startsLocation(body []string, i int) bool {
	return i == 0 || blank(body[i-1]) || i+1 < len(body) && onLine.MatchString(body[i+1])
}

func (d Diagnostic) located() bool { return d.Address != "" || d.File != "" }

// blockAddress turns the context of a source snippet into an address.
func blockAddress(context string) string {
	m := blockHeader.FindStringSubmatch(context)
	if m == nil {
		m = jsonContext.FindStringSubmatch(context)
	}
	switch {
	case m == nil:
		return ""
	case m[1] == "provider":
		return "provider." + m[2]
	case m[1] == "resource":
		return m[2] + "." + m[3]
	}
	return m[1] + "." + m[2] + "." + m[3]
}

// PluginLost reports whether the error only says that a plugin went away.
func (d Diagnostic) PluginLost() bool {
	switch d.Summary {
	case "Plugin did not respond", "Request cancelled":
		return true
	}
	return d.Summary == "Plugin error" && strings.Contains(d.Detail, "rpc error") || d.hidesCrash()
}

var closedTransport = lazyregexp.New(`^rpc error: code = Unavailable desc = ` +
	`(transport is closing|.*dial unix .*plugin)`)

// hidesCrash reports whether the error is the one that Terraform before 0.15 gives
// for every crash, whatever the plugin, the resource and the call.
func (d Diagnostic) hidesCrash() bool { return closedTransport.MatchString(d.Summary) }

var interrupted = lazyregexp.New(`(?i)execution halted|operation cancel+ed|context cancel+ed|` +
	`signal: (killed|interrupt|terminated)`)

// Interrupted reports whether the error is one that stopping a run brings about.
func (d Diagnostic) Interrupted() bool { return d.PluginLost() || interrupted.MatchString(d.String()) }

// BlamesProvider reports whether Terraform itself calls the error a provider's bug.
func (d Diagnostic) BlamesProvider() bool {
	return strings.HasPrefix(d.Summary, "Provider produced ") ||
		strings.HasPrefix(d.Summary, "Provider returned invalid ")
}

var (
	cannotLoad = lazyregexp.New(`(?i)Failed to load plugin schemas|Incompatible API version with plugin|` +
		`failed to instantiate provider|Could not load plugin|Could not satisfy plugin requirements|` +
		`managed by newer provider version|which is newer than current|Unsupported state file format`)
	schemaRejects = []string{
		"Unsupported argument", "Unsupported block type", "Unsupported attribute", "Missing required argument",
		"Invalid resource type", "Invalid data source", "Invalid ephemeral resource", "Extraneous JSON object property",
		"Incorrect attribute value type", "Call to unknown function", "Unknown provider function",
	}
)

// CannotLoad reports whether Terraform could not start the provider or give it the state.
func (d Diagnostic) CannotLoad() bool { return cannotLoad.MatchString(d.String()) }

func (d Diagnostic) rejectedBySchema() bool {
	return slices.Contains(schemaRejects, d.Summary) || strings.Contains(d.Summary, " does not have an action schema ")
}

// Blocked returns the error that kept the run from reaching the code under test:
// a provider or state that cannot be loaded, or a schema that rejects the configuration.
func (f *Failure) Blocked() (Diagnostic, bool) {
	for _, d := range f.Errors {
		if f.Kind == Error && (d.CannotLoad() || d.rejectedBySchema()) {
			return d, true
		}
	}
	return Diagnostic{}, false
}
