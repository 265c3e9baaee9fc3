package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A rule reads constraints. Terraform has one for providers, and another for modules and for itself.
type rule func(written version.Constraints) version.Constraints

func asWritten(written version.Constraints) version.Constraints { return written }

var forProviders rule = tflang.ProviderConstraints

// parse returns none for an empty text.
func (r rule) parse(text string) version.Constraints {
	written, _ := version.NewConstraint(text) // Terraform has accepted it
	return r(written)
}

// termParts splits one constraint into its leading space, operator, space, version and trailing space.
var termParts = lazyregexp.New(`^(\s*)([=!<>~]*)(\s*)(\S+)(\s*)$`)

// admitting returns a constraint that admits a version. An exact one is replaced. Of a range, only the bounds that
// shut the version out move, each as little as it can.
func (r rule) admitting(written string, v *version.Version) (string, error) {
	if r.parse(written).Check(v) && v.Prerelease() == "" {
		return written, nil
	}
	if v.Prerelease() != "" && !strings.Contains(written, v.String()) { // no range selects one
		return v.String(), nil
	}
	terms := strings.Split(written, ",")
	for i, term := range terms {
		parts := termParts.FindStringSubmatch(term)
		if parts == nil || r.parse(term).Check(v) {
			continue
		}
		operator := parts[2]
		number := v.String()
		switch operator {
		case "!=":
			return "", fmt.Errorf("it rules out %s by name: take that out if you want the release", v)
		case ">", "<":
			operator += "="
		case "~>":
			if strings.Count(parts[4], ".") < 2 && v.Prerelease() == "" {
				number = fmt.Sprintf("%d.%d", v.Segments()[0], v.Segments()[1])
			}
		}
		terms[i] = parts[1] + operator + parts[3] + number + parts[5]
	}
	return strings.Join(terms, ","), nil
}

// gains returns what limits have to gain, so that they admit no release with one of the findings.
func gains(limits version.Constraints, v *version.Version, findings []*report.Report, offered []*version.Version) []string {
	var terms []string
	gain := func(term string) {
		terms = append(terms, term)
		limits = slices.Concat(limits, version.MustConstraints(version.NewConstraint(term)))
	}
	for _, f := range findings {
		first := releaseNamed(f.Introduced)
		last := releaseNamed(f.LastBad)
		if first == nil || last == nil {
			continue
		}
		admitted := func(other *version.Version) bool {
			return !other.LessThan(first) && !other.GreaterThan(last) && limits.Check(other)
		}
		if !admitted(first) && !admitted(last) && !slices.ContainsFunc(offered, admitted) {
			continue
		}
		switch fixed := releaseNamed(f.Fixed); {
		case admitted(v): // it ran clean after all, as half of a pair may
		case first.Equal(last) && f.LastGood != nil && fixed != nil:
			gain("!= " + first.String())
		case v.LessThan(first):
			gain("< " + first.String())
		case fixed != nil && !fixed.GreaterThan(v):
			gain(">= " + fixed.String())
		default:
			gain("> " + last.String())
		}
	}
	return terms
}

func releaseNamed(name *string) *version.Version {
	if name == nil {
		return nil
	}
	v, _ := version.NewSemver(*name) // none for a local build
	return v
}

// gaining adds the terms that a constraint lacks.
func gaining(written string, terms []string) string {
	for _, term := range terms {
		switch {
		case strings.TrimSpace(written) == "":
			written = term
		case !slices.Contains(strings.Split(written, ", "), term):
			written = strings.TrimRight(written, " ") + ", " + term
		}
	}
	return written
}
