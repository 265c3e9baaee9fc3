package write

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// A slot is where a constraint is written, or where one can be added.
type slot struct {
	span
	// written is the constraint. If there is none yet, the span is empty, and a new one goes between before and after.
	written       string
	before, after string
}

// slotID is the same for all roots that share a slot.
type slotID struct {
	path  string
	start int
}

func (s slot) id() slotID { return slotID{s.file.path, s.start} }

// A demand is that all constraints on one subject admit a version.
type demand struct {
	name    string
	version *version.Version
	rule    rule
	slots   []slot
	// fixed are those that cannot be edited, as downloaded modules' cannot.
	fixed version.Constraints
	// gains go to the first slot.
	gains []string
	// later are the releases after the version, which were not tested and must not be admitted.
	later []*version.Version
}

// overshoots reports whether init could choose a later release under some limits.
func (d *demand) overshoots(limits version.Constraints) bool {
	return slices.ContainsFunc(d.later, limits.Check)
}

// namesItsPrerelease reports whether the version is a prerelease that the user has chosen. The ranges beside that
// choice admit it too, though none of them would alone.
func (d *demand) namesItsPrerelease() bool {
	names := func(at slot) bool { return at.written != "" && d.rule.parse(at.written).Check(d.version) }
	fixes := func(c *version.Constraint) bool { return c.Check(d.version) }
	return d.version.Prerelease() != "" && (slices.ContainsFunc(d.slots, names) || slices.ContainsFunc(d.fixed, fixes))
}

// narrow works out what the demand shuts out.
func (d *demand) narrow(findings []*report.Report, offered []*version.Version) error {
	met, err := meet([]demand{*d})
	if err == nil && d.version.Prerelease() == "" {
		d.gains = gains(met.limitsOf(*d), d.version, findings, offered)
		d.later = slices.DeleteFunc(slices.Clone(offered), d.version.GreaterThanOrEqual)
	}
	return err
}

// A solution has the new constraint of each slot.
type solution map[slotID]filled

type filled struct {
	slot
	constraint string
}

// meet finds constraints that serve all demands, or says which two do not go together.
func meet(demands []demand) (solution, error) {
	s := solution{}
	for _, d := range demands {
		for _, at := range d.slots {
			now, known := s[at.id()]
			if !known {
				now = filled{at, at.written}
			}
			s[at.id()] = now
			if d.namesItsPrerelease() {
				continue
			}
			admitting, err := d.rule.admitting(now.constraint, d.version)
			if err != nil {
				return nil, fmt.Errorf("the constraint on %s at %s stays, as %w", d.name, at.span, err)
			}
			s[at.id()] = filled{at, admitting}
		}
	}
	for _, d := range demands {
		s.gain(d, d.gains...)
	}
	// This comes last, as another root's gains may have shut the later releases out.
	for _, d := range demands {
		if d.overshoots(s.limitsOf(d)) {
			s.gain(d, "<= "+d.version.String())
		}
	}
	for _, d := range demands {
		for _, at := range d.slots {
			if !d.rule.parse(s[at.id()].constraint).Check(d.version) && d.version.Prerelease() == "" {
				return nil, fmt.Errorf("%s also constrains something that needs another version than %s %s: "+
					"give each a constraint of its own", at.span, d.name, d.version)
			}
		}
	}
	return s, nil
}

// gain adds terms to a demand's first slot, if it has one.
func (s solution) gain(d demand, terms ...string) {
	if len(d.slots) > 0 {
		first := s[d.slots[0].id()]
		first.constraint = gaining(first.constraint, terms)
		s[first.id()] = first
	}
}

// limitsOf returns all constraints on a demand's subject, as they will be.
func (s solution) limitsOf(d demand) version.Constraints {
	limits := slices.Clone(d.fixed)
	for _, at := range d.slots {
		limits = append(limits, d.rule.parse(s[at.id()].constraint)...)
	}
	return limits
}

// alters reports whether any of a demand's constraints changes.
func (s solution) alters(d demand) bool {
	return slices.ContainsFunc(d.slots, func(at slot) bool { return s[at.id()].constraint != at.written })
}

func (s solution) edits() (edits []edit) {
	for _, f := range s {
		if f.constraint != f.written {
			edits = append(edits, edit{f.span, f.before + f.constraint + f.after})
		}
	}
	return edits
}
