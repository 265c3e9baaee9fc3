package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Requirement is one place where a module requires a provider or a Terraform version.
type Requirement struct {
	// File uses slashes. It is relative to the root module, or to Module if that is set.
	File string
	// Line is that of the constraint, or of the entry if it has none.
	Line int
	// Module is the call address of a downloaded module, such as module.vpc. It is empty for the user's own files.
	Module string
	// Constraints admit what Terraform does, so a provider's "~> 1" is given as "~> 1.0".
	Constraints version.Constraints
}

func (r Requirement) equal(other Requirement) bool {
	return r.File == other.File && r.Line == other.Line && r.Module == other.Module &&
		r.Constraints.String() == other.Constraints.String()
}

// versionLimit is a version constraint, possibly empty, and where it is written.
type versionLimit struct {
	at          hcl.Range
	constraints version.Constraints
}

// Requirements lists the required_providers entries for p and the provider blocks that give it a version, the root
// module's first. For the zero Provider it lists each required_version. What an override file replaces is left out.
func (s *Snapshot) Requirements(p tfaddr.Provider) []Requirement {
	var list []Requirement
	seen := map[*module]bool{}
	for _, n := range s.root.all() {
		if seen[n.mod] {
			continue
		}
		seen[n.mod] = true
		base := s.root.mod.dir
		address := ""
		if n.isDownloaded() {
			base = n.mod.dir
			address = tflang.CallAddress(n.key)
		}
		for _, limit := range n.mod.limitsOn(p) {
			file, err := filepath.Rel(base, limit.at.Filename)
			if err != nil { // on another drive
				file = limit.at.Filename
			}
			constraints := slices.Clone(limit.constraints)
			if !p.IsZero() {
				constraints = tflang.ProviderConstraints(constraints)
			}
			r := Requirement{filepath.ToSlash(file), limit.at.Start.Line, address, constraints}
			// Each call has its own copy of a module with dynamic entries, and two entries may share a local.
			if len(n.mod.dynamic) == 0 || !slices.ContainsFunc(list, r.equal) {
				list = append(list, r)
			}
		}
	}
	return list
}

// limitsOn returns what m asks of p, or of Terraform if p is zero.
func (m *module) limitsOn(p tfaddr.Provider) []versionLimit {
	if p.IsZero() {
		return m.requiredVersion
	}
	var limits []versionLimit
	for _, name := range sortedKeys(m.required) {
		if r := m.required[name]; r.addr == p {
			limits = append(limits, r.versionLimit)
		}
	}
	for _, name := range sortedKeys(m.configured) {
		if m.provider(name) == p {
			limits = append(limits, m.configured[name]...)
		}
	}
	return limits
}

// mergeLimits adds the constraints of limits that have lacks.
func mergeLimits(have version.Constraints, limits ...versionLimit) version.Constraints {
	for _, limit := range limits {
		have = tflang.MergeConstraints(have, limit.constraints)
	}
	return have
}

// readLimits reads the version constraints that the blocks give in an argument.
func readLimits(blocks []*tflang.Block, argument string) (limits []versionLimit, err error) {
	for _, attr := range tflang.Arguments(blocks, argument) {
		constraints, err := readConstraints(attr.Expr)
		if err != nil {
			return nil, err
		}
		limits = append(limits, versionLimit{attr.Range, constraints})
	}
	return limits, nil
}

func readConstraints(expr hcl.Expression) (version.Constraints, error) {
	value, _ := expr.Value(nil)
	text, ok := tflang.AsString(value)
	if ok && strings.TrimSpace(text) == "" {
		return nil, nil
	}
	constraints, err := version.NewConstraint(text)
	if err != nil {
		return nil, tflang.ErrorAt(expr.Range(), `this is not a version constraint; write one like ">= 1.2, < 2.0"`)
	}
	return constraints, nil
}
