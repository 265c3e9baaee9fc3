package record

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/tflang"
)

// facts are what the recorder needs to know of a configuration beyond its snapshot.
type facts struct {
	variables []string        // those that the root module declares
	withRoots []string        // the providers whose blocks name certificate authorities
	profiles  map[string]bool // the AWS profiles that some file names
	regions   map[string]string
	awsRoots  bool // whether AWS's own configuration names a bundle
}

var (
	// namesRoots matches ca_cert_file, cacert, custom_ca_bundle, cluster_ca_certificate, VAULT_CAPATH and the like.
	namesRoots = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|_)(ca|root_?ca)_?(cert|bundle|file|path|pem|$)|root_cert|certificate_authority`)
	})
	awsSection = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\[\s*(?:profile\s+)?([^\]\s]+)\s*\]`) })
)

var scanned = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "provider", LabelNames: []string{"name"}}, {Type: "variable", LabelNames: []string{"name"}},
}}

// scan reads the files below top. It passes over those that it cannot read, which the command will report.
func scan(top, rootModule string) facts {
	f := facts{profiles: map[string]bool{}, regions: map[string]string{}}
	f.readAWSFiles()
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !tflang.IsConfigFile(entry.Name()) && !strings.Contains(entry.Name(), ".tfvars") {
			return nil
		}
		text, _ := tflang.ReadText(path)
		for profile := range f.regions {
			f.profiles[profile] = f.profiles[profile] || strings.Contains(string(text), `"`+profile+`"`)
		}
		inRoot := filepath.Dir(path) == filepath.Join(top, rootModule)
		if tflang.IsConfigFile(entry.Name()) && (inRoot || strings.Contains(string(text), "provider")) {
			f.readBlocks(text, path, inRoot)
		}
		return nil
	})
	return f
}

func (f *facts) readBlocks(text []byte, path string, inRoot bool) {
	file, _ := tflang.Parse(text, path)
	if file == nil {
		return
	}
	content, _, _ := file.Body.PartialContent(scanned)
	for _, block := range content.Blocks {
		if block.Type == "variable" && inRoot {
			f.variables = append(f.variables, block.Labels[0])
		} else if block.Type == "provider" && slices.ContainsFunc(argumentNames(block.Body), namesRoots().MatchString) {
			f.withRoots = append(f.withRoots, block.Labels[0])
		}
	}
}

// argumentNames includes those of nested blocks.
func argumentNames(body hcl.Body) (names []string) {
	attributes, _ := body.JustAttributes()
	for name := range attributes {
		names = append(names, name)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			names = append(names, argumentNames(block.Body)...)
		}
	}
	return names
}

// readAWSFiles takes the profiles' names and regions, and nothing else.
func (f *facts) readAWSFiles() {
	home, _ := os.UserHomeDir()
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
	} {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := tflang.ReadText(path)
		profile := ""
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			if section := awsSection().FindStringSubmatch(strings.TrimSpace(line)); section != nil {
				profile = section[1]
				f.regions[profile] += ""
			} else if name = strings.TrimSpace(name); name == "region" && profile != "" {
				f.regions[profile] = strings.TrimSpace(value)
			} else if name == "ca_bundle" {
				f.awsRoots = true
			}
		}
	}
}

// awsProfiles gives the regions of the profiles that the configuration or its variables name.
func (f facts) awsProfiles() map[string]string {
	named := map[string]string{}
	for profile, region := range f.regions {
		inVariable := slices.ContainsFunc(f.variables, func(name string) bool { return os.Getenv("TF_VAR_"+name) == profile })
		if profile != "default" && (f.profiles[profile] || inVariable) {
			named[profile] = region
		}
	}
	return named
}

// envVariables returns the declared variables' values in the environment. Others there may be any project's secrets.
func (f facts) envVariables(lookup func(string) (string, bool)) map[string]string {
	values := map[string]string{}
	for _, name := range f.variables {
		if value, ok := lookup("TF_VAR_" + name); ok {
			values[name] = value
		}
	}
	return values
}

// ownRoots lists the providers that may trust only certificate authorities of
// their own, and would fail if they were shown the recorder's certificate.
func (f facts) ownRoots(environ []string) []string {
	types := append([]string{"kubernetes", "kubectl", "helm"}, f.withRoots...) // a kubeconfig names its own
	if f.awsRoots && !slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, "AWS_CA_BUNDLE=") }) {
		types = append(types, "aws", "awscc")
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		prefix, setting, _ := strings.Cut(strings.ToLower(name), "_")
		if value != "" && name != "AWS_CA_BUNDLE" && namesRoots().MatchString(setting) {
			types = append(types, cmp.Or(map[string]string{"os": "openstack"}[prefix], prefix))
		}
	}
	return types
}
