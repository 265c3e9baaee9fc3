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
func (h History) Pins(known map[int]bisect.Verdict, majorCap int) (pins []Pin) {
	older, newer := h.Walk().Edges(known)
	if older.Good >= 0 {
		pins = append(pins, h.exactly(older.Good))
	}
	if newer.Good < 0 {
		return pins
	}
	fix := h.pinFrom(newer.Good, known, max(majorCap, h.Major(newer.Good)+1))
	if h.Major(newer.Good) >= majorCap && older.Good >= 0 && h.Major(older.Good) == h.Major(h.Start) {
		return append(pins, fix)
	}
	return slices.Insert(pins, 0, fix)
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
		if r := h.Releases[i]; r.Version.Prerelease() == "" && r.Unusable == "" { // a range never admits a prerelease
			admitted = append(admitted, i)
		}
	}
	if len(admitted) == 0 {
		return h.exactly(fixed)
	}
	first, last := admitted[0], admitted[len(admitted)-1]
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
