// Package module knows the versions of a downloaded module: a module registry's, or a git repository's tags.
package module

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"
)

// A Call is a module block of the user's own whose source is not a local path.
type Call struct {
	// Address is as in module.net.module.vpc, and Name is its last word.
	Address, Name string
	// File is relative to the root module, with slashes. Line is that of the version, or else of the source.
	File string
	Line int
	// Source and Constraint are as written.
	Source, Constraint string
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

var versionTag = regexp.MustCompile(`^(.*?)(\d+\.\d+\.\d+(?:-[\w.]+)?)$`)

// tag splits the ref of a git source into a version and what comes before it, such as "v" or "vpc/v".
func (c Call) tag() (prefix string, v *version.Version) {
	_, rawQuery, _ := strings.Cut(c.Source, "?")
	query, _ := url.ParseQuery(rawQuery)
	m := versionTag.FindStringSubmatch(query.Get("ref"))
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
	return inRegistry || tagged != nil
}

// Exact returns the one version that the call names, or nil if it names a range or none.
func (c Call) Exact() *version.Version {
	if _, v := c.tag(); v != nil {
		return v
	}
	v, _ := version.NewSemver(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(c.Constraint), "=")))
	return v
}

var refParameter = regexp.MustCompile(`([?&]ref=)[^&]*`)

// Override returns a module block for an override file, which makes the call take a version.
func (c Call) Override(v *version.Version) []byte {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("module", []string{c.Name}).Body()
	if prefix, tagged := c.tag(); tagged != nil {
		source := refParameter.ReplaceAllString(c.Source, "${1}"+url.QueryEscape(prefix+v.String()))
		body.SetAttributeValue("source", cty.StringVal(source))
	} else {
		body.SetAttributeValue("source", cty.StringVal(c.Source))
		body.SetAttributeValue("version", cty.StringVal(v.String()))
	}
	return file.Bytes()
}
