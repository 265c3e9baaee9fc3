package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

const replayCaveat = "Verdicts were reached on a recording, with no API. " +
	"A fix that sends another request than the recorded one was not checked against the API."

// A Recording is the file that a run replayed.
type Recording struct {
	File string `json:"file"` // its base name
	// Reduced is set if `tfbisect reduce` made it.
	Reduced bool `json:"reduced"`
}

// recordingBlock tells a provider's maintainer how to see the failure.
func (r *Report) recordingBlock() string {
	if r.Recording == nil {
		return ""
	}
	if !r.Recording.Reduced {
		return "This was replayed from a recording that holds secrets, and must not be posted. " +
			code(shellquote.Join("tfbisect", "reduce", r.Recording.File, "--out", "small.tfrec"), maxMessage) +
			" makes one that can be attached."
	}
	run := []string{"tfbisect", "run", r.Recording.File}
	if r.Subject != "" && !r.core() {
		run = append(run, "--provider", r.Subject)
	}
	for _, address := range slices.Sorted(maps.Keys(r.Providers)) {
		if !strings.Contains(address, "/hashicorp/") {
			run = append(run, "--trust-provider", address)
		}
	}
	command := shellquote.Join(run...)
	return "With " + code(r.Recording.File, maxName) + ", this runs on Linux with no cloud account " +
		"and no network access for the provider. Add `--repo .` in a clone of the provider to find the commit.\n\n" +
		codeBlock("sh", command, maxMessage) + "\n\n" +
		"To keep it as a regression test, put the file in a directory and run `tfbisect check DIR --candidate BUILD`."
}
