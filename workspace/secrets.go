package workspace

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

var (
	// secretWords may stand anywhere in a name that has lost its separators.
	secretWords = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "privatekey", "apikey", "appkey", "accesskey",
		"accountkey", "authkey", "clientkey", "encryptionkey", "licensekey", "masterkey", "primarykey", "secondarykey",
		"sharedkey", "signingkey", "customerkey", "connectionstring", "connstr", "kubeconfig", "authorization",
	}
	// secretEndings are too short to look for inside other words.
	secretEndings = []string{"pass", "pwd", "pat", "psk", "dsn", "jwt", "auth", "creds"}
	// plainEndings mark a name that only describes a secret or says where it is.
	plainEndings = []string{
		"algorithm", "arn", "arns", "count", "days", "dir", "enabled", "endpoint", "file", "files", "format", "id", "ids",
		"length", "method", "mode", "name", "names", "namespace", "path", "paths", "policy", "region", "seconds", "source",
		"ttl", "type", "uri", "url", "version",
	}
	urlPassword = regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@`)
)

// LooksSecret reports whether the name of a variable, attribute or environment
// variable suggests that its value is a credential.
func LooksSecret(name string) bool {
	words := splitName(name)
	if len(words) == 0 {
		return false
	}
	joined, last := strings.Join(words, ""), words[len(words)-1]
	switch {
	case strings.HasSuffix(joined, "accesskeyid"), strings.HasSuffix(joined, "secretid") && strings.Contains(joined, "role"):
		return true
	case slices.Contains(plainEndings, last), joined == "pwd": // PWD is the shell's folder
		return false
	}
	return slices.Contains(secretEndings, last) || slices.ContainsFunc(secretWords, func(w string) bool { return strings.Contains(joined, w) })
}

// splitName splits snake, kebab and camel case into lower-case words.
func splitName(name string) []string {
	var b strings.Builder
	for i := range len(name) {
		if i > 0 && 'A' <= name[i] && name[i] <= 'Z' && 'a' <= name[i-1] && name[i-1] <= 'z' {
			b.WriteByte('_')
		}
		b.WriteByte(name[i])
	}
	return strings.FieldsFunc(strings.ToLower(b.String()), func(r rune) bool { return strings.ContainsRune("_-. ", r) })
}

type secretSet struct {
	values map[string]bool
	names  map[string]bool // what LooksSecret said: a state repeats a few names very often
}

func newSecretSet() secretSet { return secretSet{map[string]bool{}, map[string]bool{}} }

type leafFunc func(path []string, value string)

// collector keeps every value if all is set, and else those under a credential-like name.
func (set secretSet) collector(all bool) leafFunc {
	return func(path []string, value string) {
		if strings.Contains(value, "://") {
			for _, m := range urlPassword.FindAllStringSubmatch(value, -1) {
				set.values[m[1]] = true
			}
		}
		if value != "" && (all || set.underSecretName(path)) {
			set.values[value] = true
		}
	}
}

// underSecretName is true of credentials.value, but not of secret.name.
func (set secretSet) underSecretName(path []string) bool {
	for _, name := range path {
		secret, known := set.names[name]
		if !known {
			secret = LooksSecret(name)
			set.names[name] = secret
		}
		if secret {
			return !slices.Contains(plainEndings, path[len(path)-1])
		}
	}
	return false
}

func (set secretSet) addInstance(in *stateInstance) {
	eachJSONLeaf(in.Attributes, make([]string, 0, 16), set.collector(false))
	for _, raw := range in.Sensitive {
		var steps []struct{ Value any }
		if json.Unmarshal(raw, &steps) != nil || len(steps) == 0 {
			continue
		}
		value := in.Attributes
		for _, step := range steps {
			key := fmt.Sprint(untyped(step.Value))
			switch v := untyped(value).(type) {
			case map[string]any:
				value = v[key]
			case []any: // a set has no positions, so all of it counts
				if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
					value = v[i]
				}
			}
		}
		eachJSONLeaf(value, nil, set.collector(true))
	}
}

// untyped unwraps a value that a state stores together with its type.
func untyped(v any) any {
	if m, ok := v.(map[string]any); ok && len(m) == 2 && m["type"] != nil {
		if inner, ok := m["value"]; ok {
			text, _ := json.Marshal(m["type"])
			if _, err := ctyjson.UnmarshalType(text); err == nil {
				return inner
			}
		}
	}
	return v
}

// eachJSONLeaf visits strings and numbers. The path is only valid during the call.
func eachJSONLeaf(v any, path []string, visit leafFunc) {
	switch v := untyped(v).(type) {
	case string:
		visit(path, v)
	case json.Number:
		visit(path, v.String())
	case []any:
		for _, item := range v {
			eachJSONLeaf(item, path, visit)
		}
	case map[string]any:
		for key, item := range v {
			eachJSONLeaf(item, append(path, key), visit)
		}
	}
}

// eachLeaf is eachJSONLeaf for the known parts of a configuration's value.
func eachLeaf(v cty.Value, path []string, visit leafFunc) {
	switch {
	case v.IsNull() || !v.IsKnown() || v.Type() == cty.Bool:
	case v.CanIterateElements():
		for key, item := range v.Elements() {
			if v.Type().IsObjectType() || v.Type().IsMapType() {
				eachLeaf(item, append(path, key.AsString()), visit)
			} else {
				eachLeaf(item, path, visit)
			}
		}
	default:
		if s, ok := asString(v); ok {
			visit(path, s)
		}
	}
}

func (set secretSet) addConfiguration(root *call) {
	c := root.config
	for _, given := range c.given {
		v := root.mod.variables[given.name]
		eachLeaf(given.value, []string{given.name}, set.collector(v != nil && v.sensitive))
	}
	eachLeaf(cty.ObjectVal(c.declared.Settings), nil, set.collector(false))
	eachLeaf(cty.ObjectVal(c.declared.Saved), nil, set.collector(false))
	for _, n := range root.all() {
		for name, v := range n.mod.variables {
			eachLeaf(v.fallback, []string{name}, set.collector(v.sensitive))
			eachLeaf(n.lookup("var", name), []string{name}, set.collector(v.sensitive))
		}
		for _, expr := range n.mod.secrets {
			eachLeaf(n.eval(expr), []string{"secret"}, set.collector(false))
		}
	}
}

// Secrets lists the values, however short, that are marked sensitive or have a
// credential-like name in the variables, the configuration or the state.
func (s *Snapshot) Secrets() []string { return slices.Clone(s.secrets) }

// StateValue is one string or number among a resource's attributes.
type StateValue struct {
	Provider tfaddr.Provider
	Data     bool
	Type     string
	Path     []string // attribute names and map keys; no list positions
	Value    string
}

// StateValues lists the state's values that keep accepts, so that a provider's
// schema can say which are sensitive. It reads the snapshot's copy, so it must be
// called before that is removed.
func (s *Snapshot) StateValues(keep func(value string) bool) []StateValue {
	var values []StateValue
	done := 0
	reader := stateReader{
		instance: func(in *stateInstance) {
			eachJSONLeaf(in.Attributes, nil, func(path []string, value string) {
				if keep(value) {
					values = append(values, StateValue{Path: slices.Clone(path), Value: value})
				}
			})
		},
		resource: func(r stateResource) {
			for ; done < len(values); done++ {
				v := &values[done]
				v.Provider, v.Data, v.Type = s.stateProvider(r.Provider), r.Mode == "data", r.Type
			}
		},
		output: func(string, stateOutput) {},
	}
	_ = reader.read(s.layout.under(s.top).State) // it has been read once; there may be none
	return values
}
