// Package module knows the versions of a downloaded module: a module registry's, or a git repository's tags.
package module

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Call is a module block of the user's own whose source is not a local path.
type Call struct {
	// Address is as in module.net.module.vpc, and Name is its last word.
	Address, Name string
	// File is relative to the root module, with slashes. Line is that of the version, or else of the source.
	File string
	Line int
	// Text is that file's, and Span the bytes of the value on that line.
	Text []byte
	Span hcl.Range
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

var refParameter = lazyregexp.New(`([?&]ref=)[^&]*`)

// Tag returns the git tag of a version, or "" for a module from a registry.
func (c Call) Tag(v *version.Version) string {
	if prefix, tagged := c.tag(); tagged != nil {
		return prefix + v.String()
	}
	return ""
}

// Label is what the call says of its version, be that a version or not.
func (c Call) Label() string { return cmp.Or(c.Constraint, c.ref(), "none") }

// Rewrite returns the calls' files, edited as the user would to take the versions that at gives.
// An override file would not do: under one, Terraform ignores arguments that the module does not know.
func Rewrite(calls []Call, at func(Call) *version.Version) map[string][]byte {
	files := map[string][]byte{}
	lastFirst := func(a, b Call) int { return b.Span.Start.Byte - a.Span.Start.Byte }
	for _, c := range slices.SortedFunc(slices.Values(calls), lastFirst) {
		v := at(c)
		if v == nil {
			continue
		}
		if files[c.File] == nil {
			files[c.File] = slices.Clone(c.Text)
		}
		files[c.File] = slices.Replace(files[c.File], c.Span.Start.Byte, c.Span.End.Byte, c.valueAt(v)...)
	}
	return files
}

func (c Call) valueAt(v *version.Version) []byte {
	value := v.String()
	if tag := c.Tag(v); tag != "" {
		value = refParameter.ReplaceAllString(c.Source, "${1}"+url.QueryEscape(tag))
	}
	if tflang.IsJSON(c.File) {
		quoted, _ := json.Marshal(value) // a string cannot fail
		return quoted
	}
	return hclwrite.TokensForValue(cty.StringVal(value)).Bytes()
}
