package shareable

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/traffic"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
)

// An identifier is no secret, but says whose infrastructure a recording shows.
type identifier struct {
	name    string
	pattern *lazyregexp.Regexp // whose last group that matches is the value
}

const uuid = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`

var identifiers = []identifier{
	{"AWS account ids", lazyregexp.New(`(?:^|[^\w.-]|%3A)(\d{12})(?:$|[^\w-])`)},
	{"Azure subscription ids", lazyregexp.New(`(?i)subscription(?:s/|_?id\W+)(` + uuid + `)`)},
	{"Azure tenant and client ids",
		lazyregexp.New(`(?i)(?:tenant|client)_?id\W+(` + uuid + `)|(` + uuid + `)/oauth2/`)},
	{"Google projects", lazyregexp.New(`\bprojects/([a-z][a-z0-9-]{4,28}[a-z0-9])\b`)},
	{"email addresses", lazyregexp.New(`([\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,})\b`)},
}

// A Review lists what a person should look at before posting a recording. The zero value is empty.
type Review struct {
	found        map[string]map[string]bool // the values of each kind of identifier
	files, calls []string
}

// ReviewFile lists what may still be sensitive in a recording.
func ReviewFile(path string) ([]string, error) {
	file, err := recording.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var r Review
	err = errors.Join(file.ReadFiles(r.addFile), file.ReadCalls(func(archive io.Reader) error {
		return har.Read(archive, func(c har.Call) error { r.AddCall(c); return nil })
	}))
	return r.Lines(file.Manifest), err
}

// looksLikeCredential matches a private key, a URL with a password or a signature, and an AWS key's id.
var looksLikeCredential = lazyregexp.New(`PRIVATE KEY-----|://[^/\s:@"]*:[^/\s@"]+@|` +
	`(?i:\bsig(nature)?=)[\w%-]{16,}|\bA[KS]IA[A-Z0-9]{16}\b`)

// warning is for a text with something in it that was not known to be a secret.
func warning(text string) string {
	if len(slices.DeleteFunc(looksLikeCredential.FindAllString(text, -1), isPlaceholder)) > 0 {
		return "; something in it LOOKS LIKE A CREDENTIAL"
	}
	return ""
}

// addFile lists a file.
func (r *Review) addFile(name string, content []byte) {
	r.addText(string(content))
	what := "the names and values in it"
	if !utf8.Valid(content) {
		what = "binary, so copied as it is"
	}
	r.files = append(r.files, name+": "+what+warning(string(content)))
}

// addText looks for identifiers.
func (r *Review) addText(text string) {
	if r.found == nil {
		r.found = map[string]map[string]bool{}
	}
	for _, kind := range identifiers {
		for _, match := range kind.pattern.FindAllStringSubmatch(text, -1) {
			if isPlaceholder(match[0]) {
				continue
			}
			if r.found[kind.name] == nil {
				r.found[kind.name] = map[string]bool{}
			}
			r.found[kind.name][strings.Join(match[1:], "")] = true
		}
	}
}

// AddCall lists a call.
func (r *Review) AddCall(c har.Call) {
	r.addText(c.Request.URL.String() + "\n" + string(c.Request.Body) + "\n" + string(c.Body))
	what := "the request, and " + humanize.Bytes(uint64(len(c.Body))) + " of reply"
	if c.Request.Kind() == traffic.Login {
		what = "a login, with placeholders for its credentials"
	}
	what += warning(string(c.Request.Body) + "\n" + string(c.Body))
	r.calls = append(r.calls, fmt.Sprintf("calls.har: %s: %s", c.Request, what))
}

// Lines gives the identifiers, the manifest's settings, the files and the calls.
func (r *Review) Lines(m recording.Manifest) (lines []string) {
	for _, value := range m.Settings {
		r.addText(value)
	}
	for _, kind := range identifiers {
		if values := slices.Sorted(maps.Keys(r.found[kind.name])); len(values) > 0 {
			lines = append(lines, kind.name+": "+strings.Join(first(values, 10), ", "))
		}
	}
	if len(m.Settings) > 0 {
		lines = append(lines, "manifest.json: the values of "+strings.Join(slices.Sorted(maps.Keys(m.Settings)), ", "))
	}
	if m.AzureLogin != nil {
		lines = append(lines, "manifest.json: the ids of your Azure tenant, subscription and user")
	}
	if len(m.AWSProfiles) > 0 {
		profiles := slices.Sorted(maps.Keys(m.AWSProfiles))
		lines = append(lines, "manifest.json: the AWS profiles "+strings.Join(profiles, ", "))
	}
	return slices.Concat(lines, first(r.files, 50), first(slices.Compact(r.calls), 50))
}

func first(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
}
