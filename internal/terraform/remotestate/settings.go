package remotestate

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/workspace"
)

// settings are a backend's arguments. A nested block is a list of objects.
type settings map[string]cty.Value

// mergeSettings lays what init saved over the block, and --backend-config over both.
func mergeSettings(b *workspace.Backend, extra []string) (settings, error) {
	s := settings{}
	maps.Copy(s, b.Settings)
	maps.Copy(s, b.Saved)
	for _, item := range extra {
		name, raw, ok := strings.Cut(item, "=")
		var err error
		if ok {
			err = s.assign(strings.TrimSpace(name), raw)
		} else {
			err = s.readFile(item, b.Dir)
		}
		if err != nil {
			return nil, fmt.Errorf("--backend-config: %w", err)
		}
	}
	for name, v := range s {
		if !v.IsWhollyKnown() {
			return nil, fmt.Errorf("its setting %q cannot be worked out; give it with --backend-config, "+
				"or run `terraform init` in the directory", name)
		}
		if v.IsNull() {
			delete(s, name)
		}
	}
	return s, nil
}

// assign takes raw as text, which Terraform converts, unless it is a list or an object in HCL.
func (s settings) assign(name, raw string) error {
	if !hclsyntax.ValidIdentifier(name) {
		return errors.New("the text before the equals sign is not a setting's name; write KEY=VALUE")
	}
	s[name] = cty.StringVal(raw)
	if workspace.LooksSecret(name) || !strings.HasPrefix(raw, "[") && !strings.HasPrefix(raw, "{") {
		return nil // credentials can be JSON text
	}
	if v, err := tflang.ParseValue(raw, name); err == nil {
		s[name] = v
	}
	return nil
}

func (s settings) readFile(path, dir string) error {
	if _, err := os.Stat(path); err != nil {
		path = anchor(dir, path)
	}
	text, err := tflang.ReadText(path)
	if err != nil {
		return fmt.Errorf("%w; give KEY=VALUE or the name of a file of settings", err)
	}
	file, diags := tflang.Parse(text, path)
	if !diags.HasErrors() {
		diags = s.readBody(file.Body)
	}
	if diags.HasErrors() {
		return diags
	}
	return nil
}

func (s settings) readBody(body hcl.Body) (diags hcl.Diagnostics) {
	attrs, _ := body.JustAttributes() // complains of blocks, but gives the attributes
	for name, attr := range attrs {
		v, more := attr.Expr.Value(nil)
		s[name] = v
		diags = append(diags, more...)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, b := range native.Blocks {
			inner := settings{}
			diags = append(diags, inner.readBody(b.Body)...)
			s[b.Type] = cty.TupleVal([]cty.Value{cty.ObjectVal(inner)})
		}
	}
	return diags
}

func (s settings) text(name string) string {
	text, _ := tflang.AsString(s[name])
	return text
}

// objects returns the nested blocks called name. JSON may give one as a bare object.
func (s settings) objects(name string) []settings {
	v := s[name]
	if v.IsNull() || !v.CanIterateElements() {
		return nil
	}
	if v.Type().IsObjectType() {
		return []settings{v.AsValueMap()}
	}
	var list []settings
	for _, item := range v.AsValueSlice() {
		if !item.IsNull() && item.Type().IsObjectType() {
			list = append(list, item.AsValueMap())
		}
	}
	return list
}

// openedByInit reports whether the user's own init has opened the default state
// that s names. Other credentials do not make it another state.
func (s settings) openedByInit(b *workspace.Backend) bool {
	saved := settings(b.Saved)
	for name, v := range s {
		isCredential := workspace.LooksSecret(name) && name != "secret_suffix" // which names a Kubernetes state
		if !isCredential && !v.RawEquals(saved[name]) && (s.text(name) == "" || s.text(name) != saved.text(name)) {
			return false
		}
	}
	return b.Saved != nil && b.Selected == defaultWorkspace
}

// forbidWrites turns off what a backend would write on merely being opened.
func (s settings) forbidWrites(backendType string) {
	switch backendType {
	case "pg":
		s["skip_schema_creation"] = cty.True
		s["skip_table_creation"] = cty.True
		s["skip_index_creation"] = cty.True
	case "consul":
		s["lock"] = cty.False
	}
}

var (
	// localFile matches names that hold a local path. A bare "path" or "key" is the state's remote name.
	localFile = lazyregexp.New(`(?i)(_files?|_paths?|_dir|credentials|ca_bundle|encryption_key|` +
		`^command|kubeconfig)$`)
	// backendEnv matches the environment variables that backends read.
	backendEnv = lazyregexp.New(`^(AWS_|GOOGLE_|CLOUDSDK_|ARM_|AZURE_|KUBE|CONSUL_|ALI|OCI_|` +
		`TENCENTCLOUD_|SSL_CERT_|TF_CLI_CONFIG_)`)
	tlsFileEnv = lazyregexp.New(`^(PGSSL(CERT|KEY|ROOTCERT)|PGPASSFILE|CONSUL_(CACERT|CLIENT_CERT|CLIENT_KEY))$`)
	pgFile     = lazyregexp.New(`([?& ]|^)(ssl(?:cert|key|rootcert)=)([^&\s']+)`)
)

// anchor makes name absolute if it is a file in dir. Many settings take either a path or the content.
func anchor(dir, name string) string {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil || name == "" || filepath.IsAbs(name) {
		return name
	}
	return path
}

// anchorPaths keeps relative paths working from the scratch module.
func (s settings) anchorPaths(dir string) {
	for name, v := range s {
		s[name], _ = cty.Transform(v, func(path cty.Path, v cty.Value) (cty.Value, error) {
			leaf := name
			for _, step := range path {
				if attr, ok := step.(cty.GetAttrStep); ok {
					leaf = attr.Name
				}
			}
			if v.Type() == cty.String && !v.IsNull() && localFile.MatchString(leaf) {
				v = cty.StringVal(anchor(dir, v.AsString()))
			}
			return v, nil
		})
	}
	if conn := s.text("conn_str"); conn != "" {
		s["conn_str"] = cty.StringVal(pgFile.ReplaceAllStringFunc(conn, func(param string) string {
			m := pgFile.FindStringSubmatch(param)
			path := anchor(dir, m[3])
			switch {
			case path == m[3]:
				return param
			case strings.Contains(conn, "://"):
				return m[1] + m[2] + url.QueryEscape(path)
			}
			return m[1] + m[2] + "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(path) + "'"
		}))
	}
}

// anchoredEnv gives absolute values for the backends' variables that name a file in dir.
func anchoredEnv(dir string, users environ.Overlay) map[string]string {
	env := map[string]string{}
	for name, value := range users.All() {
		if backendEnv.MatchString(name) && localFile.MatchString(name) || tlsFileEnv.MatchString(name) {
			if path := anchor(dir, value); path != value {
				env[name] = path
			}
		}
	}
	return env
}
