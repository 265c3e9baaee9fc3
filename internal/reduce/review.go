package reduce

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
)

var (
	// credential matches a private key, a URL with a password, and a bearer token.
	credential = lazyregexp.New(`PRIVATE KEY-----|://[^/\s:@"]*:[^/\s@"$][^/\s@"]*@|Bearer [\w.~+/-]{8}`)
	// assignment matches a name and its = or : in formatted HCL and JSON.
	assignment = lazyregexp.New(`(?:^|[{,])\s*"?([\pL_][\pL\d_.-]*)(?:"?\s+=|":) `)
	// literal matches the rest of a line whose value is, or may hold, something written out.
	literal = lazyregexp.New(`^\d|<<|[\[{(]$|^"[^"]|^[^"]+"`)
)

// review lists what a person should look at before posting the tree.
func (c *config) review(t *tree) (list []string) {
	secrets := slices.Clone(c.in.Secrets)
	for _, v := range c.values {
		c.leaves(v.Value, false, func(text string, _ bool) {
			// Shorter ones would be found on every other line.
			if v.secret && len(text) >= 6 {
				secrets = append(secrets, text)
			}
		})
	}
	for _, s := range secrets {
		asJSON, asHCL := string(valueJSON(cty.StringVal(s))), quote(s)
		secrets = append(secrets, asJSON[1:len(asJSON)-1], asHCL[1:len(asHCL)-1])
	}
	sensitive := map[string]bool{}
	for _, b := range c.blocks {
		sensitive[b.name()] = sensitive[b.name()] || b.kind == "variable" && c.secretByName(b)
	}
	for _, name := range slices.Sorted(maps.Keys(t.texts)) {
		if name == t.state {
			list = append(list, name+": state, with every attribute of the resources that are left")
		} else if _, ok := under(c.fetched, path.Join(t.top, name)); ok {
			list = append(list, name+": code from a downloaded module")
		}
		for i, line := range strings.Split(string(t.texts[name]), "\n") {
			if what := c.suspect(line, secrets, sensitive); what != "" {
				list = append(list, fmt.Sprintf("%s:%d: %s", name, i+1, what))
			}
		}
	}
	for _, name := range c.files {
		what := "copied as it is"
		if content := string(c.smallFile(name)); containsAny(content, secrets) || credential.MatchString(content) {
			what += ", and holds a secret"
		}
		list = append(list, relative(t.top, name)+": "+what)
	}
	return list
}

// suspect says why a line may be sensitive, if it may.
func (c *config) suspect(line string, secrets []string, sensitive map[string]bool) string {
	subject := "this line"
	var named []string
	for i, m := range assignment.FindAllStringSubmatchIndex(line, -1) {
		name, rest := line[m[2]:m[3]], line[m[1]:]
		if containsAny(name, secrets) {
			continue
		}
		if i == 0 {
			subject = name
		}
		label, _, _ := strings.Cut(strings.TrimPrefix(rest, `"`), `"`)
		switch {
		case (c.in.LooksSecret(name) || sensitive[name]) && literal.MatchString(rest):
			named = append(named, name+" has a literal value")
		case (name == "name" || name == "key") && strings.HasPrefix(rest, `"`) && c.in.LooksSecret(label):
			named = append(named, name+" may label a secret beside it")
		}
	}
	if containsAny(line, secrets) || credential.MatchString(line) {
		return subject + " holds a secret"
	}
	return strings.Join(named, "; ")
}
