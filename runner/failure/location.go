package failure

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Location is the line of a configuration at which Terraform places an error.
type Location struct {
	// File is the path from the root module, with slashes.
	File string `json:"file"`
	Line int    `json:"line"`
	// Code is that line without the space around it, or "" if Terraform did not show it.
	Code string `json:"code"`
}

// locationIn reads the first source snippet in the lines that follow an error's summary.
func locationIn(body []string) Location {
	at := slices.IndexFunc(body, onLine.MatchString)
	if at < 0 {
		return Location{}
	}
	heading := onLine.FindStringSubmatch(body[at])
	line, err := strconv.Atoi(heading[2])
	// What is no file has a name such as <value for var.size>.
	if err != nil || line == 0 || strings.HasPrefix(heading[1], "<") {
		return Location{}
	}
	location := Location{File: filepath.ToSlash(heading[1]), Line: line}
	// A snippet holds the whole expression, which may begin above the line.
	for _, text := range body[at+1:] {
		if code, found := strings.CutPrefix(strings.TrimSpace(text), heading[2]+":"); found {
			location.Code = strings.TrimSpace(code)
			break
		}
		if hasText(text) && !sourceLine.MatchString(text) {
			break
		}
	}
	return location
}

// LocationsOf returns the locations of those errors that have one, once each, by file and line.
func LocationsOf(diagnostics []Diagnostic) []Location {
	var locations []Location
	for _, d := range diagnostics {
		if d.Location.File != "" {
			locations = append(locations, d.Location)
		}
	}
	byPlace := func(a, b Location) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }
	slices.SortStableFunc(locations, byPlace)
	return slices.CompactFunc(locations, func(a, b Location) bool { return byPlace(a, b) == 0 })
}
