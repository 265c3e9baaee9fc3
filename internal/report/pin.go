package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/mod/semver"

	"github.com/tfbisect/tfbisect/bisect"
)

// Constraint returns the version constraint that avoids the failure, or nil if
// no release is known to work. It admits only what the verdicts support: the fix
// and the good releases after it, else the last good release.
func Constraint(r *Report) *string {
	if !r.hasRange() {
		return nil
	}
	if r.Fixed == nil || !isRelease(*r.Fixed) {
		if r.LastGood == nil || !isRelease(*r.LastGood) {
			return nil
		}
		return new(*r.LastGood)
	}
	good, open := []string{*r.Fixed}, true
	for _, p := range r.newerThan(*r.Fixed) {
		if open = p.Verdict == bisect.Good; !open {
			break
		}
		good = append(good, p.Version)
	}
	// A search that ended early may not have reached the newest release.
	if n := len(r.Releases); n > 0 && r.Releases[n-1] != good[len(good)-1] {
		open = false
	}
	// A range never admits a prerelease.
	good = slices.DeleteFunc(good, func(v string) bool { return !isRelease(v) || semver.Prerelease("v"+v) != "" })
	switch {
	case len(good) == 0:
		return new(*r.Fixed)
	case open:
		return new(">= " + good[0])
	case len(good) == 1:
		return new(good[0])
	}
	return new(">= " + good[0] + ", <= " + good[len(good)-1])
}

// isRelease tells a version from a commit's hash or a local build's path.
func isRelease(version string) bool {
	return semver.IsValid("v"+version) && strings.Count(version, ".") >= 2
}

// workaround returns what to do about the failure and the HCL that does it, or
// two empty strings.
func (r *Report) workaround() (advice, hcl string) {
	if r.Pin == nil {
		return "", ""
	}
	quote := func(s string) []byte { return hclwrite.TokensForValue(cty.StringVal(oneLine(s, maxReason))).Bytes() }
	if r.core() {
		return "Use a release that works, and require it:", fmt.Sprintf("terraform {\n  required_version = %s\n}", quote(*r.Pin))
	}
	name := r.LocalName
	if name == "" {
		name = r.Subject[strings.LastIndex(r.Subject, "/")+1:]
	}
	if !hclsyntax.ValidIdentifier(name) || len(name) > maxName {
		name = "pinned"
	}
	cli, host := "terraform", "registry.terraform.io/"
	if strings.HasPrefix(r.CLI, "OpenTofu") {
		cli, host = "tofu", "registry.opentofu.org/"
	}
	return "Pin the provider, then run `" + cli + " init -upgrade`:",
		fmt.Sprintf("terraform {\n  required_providers {\n    %s = {\n      source  = %s\n      version = %s\n    }\n  }\n}",
			name, quote(strings.TrimPrefix(r.Subject, host)), quote(*r.Pin))
}
