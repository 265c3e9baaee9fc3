package tflang

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// A bound is one constraint, taken apart.
type bound struct {
	operator string // empty for an exact version, with or without =
	version  *version.Version
	digits   int // how many of major, minor and patch are written
}

func splitConstraint(c *version.Constraint) bound {
	text := strings.TrimSpace(c.String())
	number := strings.TrimLeft(text, "=!<>~ \t\r\n\f")
	operator := strings.TrimSpace(strings.TrimSuffix(text, number))
	if operator == "=" {
		operator = ""
	}
	core, _, _ := strings.Cut(strings.ReplaceAll(number, "+", "-"), "-")
	return bound{operator, version.Must(version.NewVersion(number)), strings.Count(core, ".") + 1}
}

// MergeConstraints adds to have those of more that it lacks. go-version's own comparison takes "~> 1.2" and
// "~> 1.2.0" for one constraint: https://github.com/hashicorp/go-version/blob/v1.9.0/constraint.go#L40
func MergeConstraints(have, more version.Constraints) version.Constraints {
	for _, c := range more {
		b := splitConstraint(c)
		if !slices.ContainsFunc(have, func(other *version.Constraint) bool {
			return c.Equals(other) && (b.operator != "~>" || b.digits == splitConstraint(other).digits)
		}) {
			have = append(have, c)
		}
	}
	return have
}

// ProviderConstraints rewrites a provider's constraints so that their Check admits what terraform init does.
// Terraform checks required_version with go-version, but chooses providers by other rules:
//
//   - "~> 1" stops below 2.
//   - A prerelease is admitted only if it is named exactly, and then the other constraints go by order alone.
//   - "~> 1.2.0-beta" admits releases.
//
// A constraint that means the same to both is returned as written.
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/getproviders/providerreqs/version.go#L118
func ProviderConstraints(written version.Constraints) version.Constraints {
	for _, c := range written {
		if b := splitConstraint(c); b.operator == "" && c.Prerelease() && allAdmit(written, b.version) {
			return version.Constraints{c}
		}
	}
	var rewritten version.Constraints
	for _, c := range written {
		if text := splitConstraint(c).forReleases(); text != "" {
			c = version.MustConstraints(version.NewConstraint(text))[0]
		}
		rewritten = MergeConstraints(rewritten, version.Constraints{c})
	}
	return rewritten
}

// forReleases writes the bound so that go-version admits the same releases as Terraform, and no prerelease.
// It is empty if the bound needs no change.
func (b bound) forReleases() string {
	n := b.version.Segments64()
	switch {
	case b.operator == "~>" && b.digits == 1:
		return fmt.Sprintf("~> %d.0", n[0])
	case b.version.Prerelease() == "":
		return ""
	case b.operator == "~>" && b.digits == 2:
		return fmt.Sprintf("~> %d.%d", n[0], n[1])
	case b.operator == "~>":
		return "~> " + b.version.Core().String()
	case strings.HasPrefix(b.operator, ">"):
		return ">= " + b.version.Core().String()
	case strings.HasPrefix(b.operator, "<"):
		return "< " + b.version.Core().String()
	}
	return ""
}

func allAdmit(constraints version.Constraints, v *version.Version) bool {
	return !slices.ContainsFunc(constraints, func(c *version.Constraint) bool { return !splitConstraint(c).admits(v) })
}

// admits goes by the order of versions alone, in which a prerelease comes just before its release.
func (b bound) admits(v *version.Version) bool {
	order := v.Compare(b.version)
	switch b.operator {
	case "!=":
		return order != 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case "~>":
		n := b.version.Segments64()
		limit := fmt.Sprintf("%d.0.0", n[0]+1)
		if b.digits >= 3 {
			limit = fmt.Sprintf("%d.%d.0", n[0], n[1]+1)
		}
		upper, err := version.NewVersion(limit)
		return order >= 0 && err == nil && v.LessThan(upper)
	}
	return order == 0
}
