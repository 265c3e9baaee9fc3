package write

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// moveUnit edits the version in a Terragrunt unit's source. s is the file in which that seems to be written.
func (s scope) moveUnit(m Move) error {
	if withoutRef(m.Target.Source) != withoutRef(m.Call.Source) {
		return m.byHand()
	}
	parts := s.partsOfSource()
	from := cmp.Or(refOf(m.Call.Source), m.Call.Constraint)
	to := cmp.Or(refOf(m.Target.Source), m.Target.Version)
	for _, pair := range spellings(from, to) {
		var found []span
		for _, expr := range parts {
			at, err := s.spanOf(expr.Range())
			if err != nil {
				return err
			}
			found = append(found, at.words(pair.from)...)
		}
		found = slices.Compact(found)
		if len(found) == 1 && plainRef.MatchString(pair.to) {
			s.draft.edits = append(s.draft.edits, edit{found[0], pair.to})
			return nil
		}
	}
	return m.byHand()
}

// partsOfSource returns what the file adds to the unit's source: its own terraform.source, and the locals that this
// or the unit's uses. A local that another file lends, as in include.env.locals.ref, is known by its name.
func (s scope) partsOfSource() (parts []hcl.Expression) {
	unit, err := s.draft.scopeOf(filepath.Join(s.draft.root.dir, "terragrunt.hcl"))
	if err != nil {
		unit = s // it is in JSON
	}
	for _, source := range tflang.Arguments(s.module.Blocks("terraform"), "source") {
		parts = append(parts, s.behind(source.Expr)...)
	}
	for _, source := range tflang.Arguments(unit.module.Blocks("terraform"), "source") {
		for _, expr := range unit.behind(source.Expr) {
			for _, ref := range expr.Variables() {
				_, lent, _ := strings.Cut(strings.Join(tflang.ReferenceSteps(ref), "."), ".locals.")
				if local := s.module.Locals()[lent]; local != nil {
					parts = append(parts, s.behind(local.Expr)...)
				}
			}
		}
	}
	return parts
}
