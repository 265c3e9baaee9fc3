package subject

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Pin is a version constraint that avoids a symptom.
type Pin struct {
	Constraint string
	// Selects indexes the release that `init -upgrade` would take under it. That may not have run yet.
	Selects int
	// From indexes the oldest release that it admits.
	From int
}

// Pins returns the constraints that the verdicts support, the best first: the fix and the good releases
// after it, then the last good release. The fix goes last if it breaks the user's cap on the major version.
// Each selects a release within the limits.
func (h History) Pins(known map[int]bisect.Verdict, majorCap int, limits version.Constraints) (pins []Pin) {
	olderEdge, newerEdge := h.Walk().Edges(known)
	older := h.nearestWithin(limits, olderEdge.Good, -1, known)
	newer := h.nearestWithin(limits, newerEdge.Good, +1, known)
	if older >= 0 {
		pins = append(pins, h.exactly(older))
	}
	if newer < 0 {
		return pins
	}
	fix := h.pinFrom(newer, known, max(majorCap, h.Major(newer)+1))
	// Terraform takes the newest release that the pin and the limits both admit.
	for fix.Selects > newer && !h.selectable(fix.Selects, limits) {
		fix.Selects--
	}
	if known[newer] != bisect.Good || fix.Selects < fix.From {
		fix = h.exactly(newer)
	}
	if h.Major(newer) >= majorCap && older >= 0 && h.Major(older) == h.Major(h.Start) {
		return append(pins, fix)
	}
	return slices.Insert(pins, 0, fix)
}

// maxMisses is how many releases within the limits may fail before no more are tried for a pin.
const maxMisses = 3

// nearestWithin returns the first release from a good one outward that is within the limits, and is
// good or worth trying. It returns -1 if there is none, or if good is -1.
func (h History) nearestWithin(limits version.Constraints, good, direction int, known map[int]bisect.Verdict) int {
	misses := 0
	for i := good; i >= 0 && i < len(h.Releases); i += direction {
		switch r := h.Releases[i]; {
		case !limits.Check(r.Version) || r.Unusable != "":
		case known[i] == bisect.Good || known[i] == "" && misses < maxMisses:
			return i
		case known[i] != "":
			misses++
		}
	}
	return -1
}

// selectable reports whether a range can select a release, which it never does with a prerelease.
func (h History) selectable(i int, limits version.Constraints) bool {
	r := h.Releases[i]
	return r.Version.Prerelease() == "" && r.Unusable == "" && limits.Check(r.Version)
}

func (h History) exactly(i int) Pin { return Pin{h.Name(i), i, i} }

// pinFrom admits a good release and those after it, up to the first that fails, was left out or reaches the cap.
func (h History) pinFrom(fixed int, known map[int]bisect.Verdict, majorCap int) Pin {
	// Releases that have not run are assumed to agree only with good ones on both sides.
	lastGood := fixed
	for i := fixed; h.Beside(i, +1) == Searched && (known[i+1] == "" || known[i+1] == bisect.Good); i++ {
		if known[i+1] == bisect.Good {
			lastGood = i + 1
		}
	}
	var admitted []int
	for i := fixed; i <= lastGood && h.Major(i) < majorCap; i++ {
		if h.selectable(i, nil) {
			admitted = append(admitted, i)
		}
	}
	if len(admitted) == 0 {
		return h.exactly(fixed)
	}
	first := admitted[0]
	last := admitted[len(admitted)-1]
	newest := h.Beside(lastGood, +1) == NoNeighbour
	reachesCap := h.Beside(last, +1) == Searched && h.Major(last+1) >= majorCap
	switch {
	case h.Subject.IsModule(): // whose source may be a tag, which cannot be a range
		return h.exactly(last)
	case newest && majorCap == NoCap:
		return Pin{">= " + h.Name(first), last, first}
	case newest || reachesCap:
		return Pin{fmt.Sprintf(">= %s, < %d.0.0", h.Name(first), majorCap), last, first}
	case first == last:
		return h.exactly(last)
	}
	return Pin{">= " + h.Name(first) + ", <= " + h.Name(last), last, first}
}

// NoCap is the cap of a configuration that admits any major version.
const NoCap = math.MaxInt

// MajorCap returns the first major version after the pinned release's that a range in the requirements
// shuts out. An exact version is no cap, as it says nothing of what its owner would upgrade to.
func MajorCap(requirements []workspace.Requirement, pinned *version.Version) int {
	const farthest = 20
	var ranges version.Constraints
	for _, r := range requirements {
		for _, c := range r.Constraints {
			if strings.ContainsAny(c.String(), "<~") {
				ranges = append(ranges, c)
			}
		}
	}
	for major := pinned.Segments()[0] + 1; major <= pinned.Segments()[0]+farthest; major++ {
		if !ranges.Check(version.Must(version.NewVersion(fmt.Sprint(major)))) {
			return major
		}
	}
	return NoCap
}

// ModuleLimits returns what downloaded modules require, which the user cannot edit.
func ModuleLimits(requirements []workspace.Requirement) (limits version.Constraints) {
	for _, r := range requirements {
		if r.Module != "" {
			limits = append(limits, r.Constraints...)
		}
	}
	return limits
}

// ToEdit returns the requirements that shut a release out. If none does, it
// returns the first of the user's own, which is where a pin belongs.
func ToEdit(requirements []workspace.Requirement, v *version.Version) []workspace.Requirement {
	blocking := slices.DeleteFunc(slices.Clone(requirements), func(r workspace.Requirement) bool {
		return r.Constraints.Check(v)
	})
	if len(blocking) == 0 && len(requirements) > 0 && requirements[0].Module == "" {
		return requirements[:1]
	}
	return blocking
}
