// Package module knows the versions of a downloaded module: a module registry's, or a git repository's tags.
package module

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// UnitSource is the address of the call that a Terragrunt unit's source amounts to.
const UnitSource = "terraform.source"

// A Call is a module block of the user's own.
type Call struct {
	// Address is as in module.net.module.vpc, and Name is its last word.
	Address, Name string
	// File is relative to the root module, with slashes. Line is that of the version, or else of the source.
	File string
	Line int
	// Source and Constraint are as written, or as Terraform has worked them out if they are no literals.
	Source, Constraint string
	// Installed is the version in use, or nil if the source names none.
	Installed *version.Version
	Declared  tflang.Declaration
}

// registryAddress returns the address of a module that comes from a registry.
func (c Call) registryAddress() (tfaddr.Module, bool) {
	address, err := tfaddr.ParseModuleSource(c.Source)
	return address, err == nil
}

// Origin is the source without its version. Two calls with one origin are versions of one module.
func (c Call) Origin() string {
	origin, _, _ := strings.Cut(c.Source, "?")
	return origin
}

var versionTag = lazyregexp.New(`^(.*?)(\d+\.\d+\.\d+(?:-[\w.]+)?)$`)

func (c Call) ref() string {
	_, rawQuery, _ := strings.Cut(c.Source, "?")
	query, _ := url.ParseQuery(rawQuery)
	return query.Get("ref")
}

// tag splits the ref of a git source into a version and what comes before it, such as "v" or "vpc/v".
func (c Call) tag() (prefix string, v *version.Version) {
	m := versionTag.FindStringSubmatch(c.ref())
	if m == nil || c.gitURL() == "" {
		return "", nil
	}
	v, _ = version.NewSemver(m[2])
	return m[1], v
}

// gitURL returns what git clones for the source, or "" if it is no git source.
func (c Call) gitURL() string {
	source, forced := strings.CutPrefix(c.Origin(), "git::")
	scheme, rest, hasScheme := strings.Cut(source, "://")
	if !hasScheme {
		rest = source
	}
	rest, _, _ = strings.Cut(rest, "//") // what follows is a directory in the repository
	switch steps := strings.Split(rest, "/"); {
	case !hasScheme && len(steps) >= 3 && (steps[0] == "github.com" || steps[0] == "bitbucket.org"):
		return "https://" + strings.Join(steps[:3], "/")
	case forced && hasScheme:
		return scheme + "://" + rest
	case forced || strings.HasPrefix(rest, "git@"):
		return rest
	}
	return ""
}

// HasVersions reports whether other versions of the module can be named.
func (c Call) HasVersions() bool {
	_, inRegistry := c.registryAddress()
	_, tagged := c.tag()
	return inRegistry && c.Constraint != "" || tagged != nil
}

// Exact returns the one version that the call names, or nil if it names a range or none.
func (c Call) Exact() *version.Version {
	if _, v := c.tag(); v != nil {
		return v
	}
	v, _ := version.NewSemver(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(c.Constraint), "=")))
	return v
}

// Tag returns the git tag of a version, or "" for a module from a registry.
func (c Call) Tag(v *version.Version) string {
	if prefix, tagged := c.tag(); tagged != nil {
		return prefix + v.String()
	}
	return ""
}

// Label is what the call says of its version, be that a version or not.
func (c Call) Label() string {
	if c.Installed != nil {
		return c.Installed.String()
	}
	return cmp.Or(c.ref(), "none")
}

// IsLocal reports whether the source is a path from the calling module.
func (c Call) IsLocal() bool {
	_, isLocal := tflang.LocalSource(c.Source)
	return isLocal
}

// downloaded is where Terraform puts the modules that it fetches.
const downloaded = ".terraform/modules/"

// IsDownloaded reports whether a file, as Terraform prints its name, belongs to a downloaded module.
func IsDownloaded(file string) bool { return strings.Contains(file, downloaded) }

// Holds reports whether a place is in the call's block, or in the module that was downloaded for it.
func (c Call) Holds(at failure.Location) bool {
	if c.Address == UnitSource {
		return true
	}
	key := strings.ReplaceAll(strings.TrimPrefix(c.Address, "module."), ".module.", ".")
	if strings.Contains(at.File, downloaded+key+"/") || strings.Contains(at.File, downloaded+key+".") {
		return true
	}
	if at.File != c.File {
		return false
	}
	elements := c.Declared.Blocks[0].File.ElementsAt(at.Line)
	return len(elements) > 0 && elements[0].Name == "module" && slices.Equal(elements[0].Labels, []string{c.Name})
}
