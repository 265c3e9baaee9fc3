package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/mod/semver"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// isRelease tells a version from a commit's hash or a local build's path.
func isRelease(version string) bool {
	return semver.IsValid("v"+version) && strings.Count(version, ".") >= 2
}

// workaround returns what to do about the failure and the HCL that does it, or
// two empty strings.
func (r result) workaround() (advice, hcl string) {
	if r.Pin == nil {
		return "", ""
	}
	quote := func(s string) []byte { return hclwrite.TokensForValue(cty.StringVal(inert.Line(s, maxReason))).Bytes() }
	works := r.works(r.PinRelease)
	if r.PinTag != "" {
		return "Use a tag of the module that " + works + ", in its source:", "?ref=" + inert.Line(r.PinTag, maxName)
	}
	if r.is(report.Module) {
		return "Use a version of the module that " + works + ":", fmt.Sprintf("version = %s", quote(*r.Pin))
	}
	if r.is(report.CLI) {
		where := ""
		if r.Tofu {
			where = " (OpenTofu 1.12 and later heed this only in a .tofu file)"
		}
		return "Use a release that " + works + ", and require it" + where + ":",
			fmt.Sprintf("terraform {\n  required_version = %s\n}", quote(*r.Pin))
	}
	name := r.LocalName
	if name == "" {
		name = r.Subject[strings.LastIndex(r.Subject, "/")+1:]
	}
	if !hclsyntax.ValidIdentifier(name) || len(name) > maxName {
		name = "pinned"
	}
	cli := "terraform"
	host := "registry.terraform.io/"
	if r.Tofu {
		cli = "tofu"
		host = "registry.opentofu.org/"
	}
	advice = "Pin the provider, then run `" + cli + " init -upgrade`:"
	if len(r.Providers) > 0 {
		advice = "Pin the provider, take its block out of the lock file, and run `" + cli + " init`. " +
			"Without -upgrade, that leaves the other providers as they were tested:"
	}
	return advice,
		fmt.Sprintf("terraform {\n  required_providers {\n    %s = {\n"+
			"      source  = %s\n      version = %s\n    }\n  }\n}",
			name, quote(strings.TrimPrefix(r.Subject, host)), quote(*r.Pin))
}

func (r result) pinBriefly() []layout.Line {
	if r.Pin == nil {
		return nil
	}
	return []layout.Line{quoting(*r.Pin, "To avoid it, pin %s to", r.name())}
}

// pinSteps says which files to edit for the pin, and what it was tested on.
func (r result) pinSteps() (all []layout.Line) {
	for _, f := range r.PinFiles[:min(len(r.PinFiles), 10)] {
		place := fmt.Sprintf("%s:%d", f.File, f.Line)
		switch {
		case f.Module != "":
			module := f.Module
			if strings.Contains(module, ".module.") { // whose call may itself be in a downloaded module
				module += ", or the module that calls it,"
			}
			all = append(all,
				quoting(f.Constraint, "Raise or replace %s first, as its %s does not allow the pin", module, place))
		case f.Excludes:
			all = append(all, quoting(f.Constraint, "Edit %s, whose constraint does not allow %s",
				place, cmp.Or(r.PinRelease, "the pin")))
		default:
			all = append(all, say("The pin belongs in %s.", place))
		}
	}
	if p := r.probe(r.PinRelease); r.PinRelease != "" && markOf(p) == layout.PassedSoFar {
		all = append(all, quoting(p.Reason, "The pin selects %s, which was stopped before its end", r.PinRelease))
	} else if r.PinRelease != "" {
		all = append(all, say("The pin selects %s, which was run on the whole configuration.", r.PinRelease))
	}
	return all
}

// upgradeGuide returns the page of the registry or of Terraform where a major version's guide is found, or "".
func (r result) upgradeGuide() string {
	if name, public := strings.CutPrefix(r.Subject, "registry.terraform.io/"); public {
		return "https://registry.terraform.io/providers/" + name + "/" + value(r.Introduced) + "/docs"
	}
	if r.Subject == report.Terraform {
		return "https://developer.hashicorp.com/terraform/language/upgrade-guides"
	}
	return r.Repository
}
