// Package ownroots finds the providers that may trust only certificate authorities
// of their own. Shown tfbisect's certificate they would fail, so they are never decrypted.
package ownroots

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/awsconfig"
	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/tflang"
)

// namesRoots matches ca_cert_file, cacert, custom_ca_bundle, cluster_ca_certificate, CAPATH and the like.
var namesRoots = lazyregexp.New(`(?i)(\b|_)(ca|root_?ca)_?(cert|bundle|file|path|pem|\b)|` +
	`root_cert|certificate_authority`)

// Providers lists their types, going by the configuration files below top and by the environment.
func Providers(top string, env map[string]string) []string {
	types := []string{"helm", "kubectl", "kubernetes"} // a kubeconfig names its own
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && tflang.IsConfigFile(entry.Name()) {
			types = append(types, inFile(path)...)
		}
		return nil // Terraform reports what cannot be read
	})
	// tfbisect adds its certificate to the bundle that this variable names, which outranks AWS's file.
	const awsBundle = "AWS_CA_BUNDLE"
	if env[awsBundle] == "" && awsconfig.Read(env).NamesRoots {
		types = append(types, "aws", "awscc")
	}
	for name, value := range env {
		prefix, setting, _ := strings.Cut(strings.ToLower(name), "_")
		if value != "" && name != awsBundle && namesRoots.MatchString(setting) {
			types = append(types, cmp.Or(map[string]string{"os": "openstack"}[prefix], prefix))
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func inFile(path string) (providers []string) {
	text, _ := tflang.ReadText(path)
	if !strings.Contains(string(text), "provider") || !namesRoots.Match(text) {
		return nil
	}
	file, _ := tflang.Parse(text, path)
	if file == nil {
		return nil
	}
	content, _, _ := file.Body.PartialContent(&hcl.BodySchema{
		Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"name"}}},
	})
	for _, block := range content.Blocks {
		if slices.ContainsFunc(argumentNames(block.Body), namesRoots.MatchString) {
			providers = append(providers, block.Labels[0])
		}
	}
	return providers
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
