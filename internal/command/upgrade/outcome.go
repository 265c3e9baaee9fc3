package upgrade

import (
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// An outcome is what has been learned of one dependency. Its status is "" until it is judged.
type outcome struct {
	status report.Status
	// reasons are sentences that say why it has its status, where no finding does.
	reasons []string
	// partners have to be raised too for it to fail.
	partners    []dependency
	findings    []finding
	notes       []string
	deadEnds    []deadEnd
	recommended *trial.Build
	// walked is set if a plan with its new build has been seen to its end, be that without some of the code.
	walked bool
}

// A deadEnd is what some releases beyond the new one show in the place of its symptoms.
type deadEnd struct {
	message  string
	releases []string
	// whole is set if a plan of the whole configuration showed no more than that.
	whole bool
}

func (d deadEnd) String() string {
	text := "On " + words.List(d.releases) + " instead: " + d.message
	if !d.whole {
		return text + " (other resources were not planned)"
	}
	return text
}

// addReason ends the sentence if it is left open, as one is that ends with a provider's message.
func (o *outcome) addReason(reason string) {
	reason = strings.TrimSuffix(strings.TrimSpace(reason), ".") + "."
	if !slices.Contains(o.reasons, reason) {
		o.reasons = append(o.reasons, reason)
	}
}

func (o *outcome) addNote(note string) {
	if !slices.Contains(o.notes, note) {
		o.notes = append(o.notes, note)
	}
}

func (o *outcome) addPartners(partners []dependency) {
	o.partners = append(o.partners, without(partners, o.partners...)...)
}

// addDeadEnd is called for the newest release first.
func (o *outcome) addDeadEnd(release, message string, narrow bool) {
	i := slices.IndexFunc(o.deadEnds, func(d deadEnd) bool { return d.message == message })
	if i < 0 {
		o.deadEnds = append(o.deadEnds, deadEnd{message: message, releases: []string{release}, whole: !narrow})
		return
	}
	o.deadEnds[i].releases = slices.Insert(o.deadEnds[i].releases, 0, release)
	o.deadEnds[i].whole = o.deadEnds[i].whole || !narrow
}

// covers reports whether a release lies within one of the findings.
func (o *outcome) covers(v *version.Version) bool {
	return slices.ContainsFunc(o.findings, func(f finding) bool { return f.placed && f.Covers(f.Symptoms[0], v) })
}
