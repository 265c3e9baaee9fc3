// Package ownroots finds the providers that reach their servers by settings of their own. One that may trust only its
// own certificate authorities would fail if it were shown tfbisect's certificate, so it is never decrypted.
package ownroots

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/awsconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// namesRoots matches ca_cert_file, cacert, custom_ca_bundle, cluster_ca_certificate, CAPATH and the like.
var namesRoots = lazyregexp.New(`(?i)(\b|_)(ca|root_?ca)_?(cert|bundle|file|path|pem|\b)|` +
	`root_cert|certificate_authority`)

// namesProxy matches proxy, http_proxy, proxy_url and the like.
var namesProxy = lazyregexp.New(`(\b|_)proxy(\b|_)`)

// Providers lists the types of those with roots of their own, by the configuration below top and the environment.
func Providers(top string, env map[string]string) []string {
	kubeconfigReaders := []string{"helm", "kubectl", "kubernetes"}
	types := slices.Concat(kubeconfigReaders, withArgument(top, namesRoots.MatchString), InEnvironment(env))
	slices.Sort(types)
	return slices.Compact(types)
}

// InEnvironment lists the types of those that the environment gives roots of their own.
func InEnvironment(env map[string]string) (types []string) {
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
	return types
}

// WithProxy lists the types of the providers whose blocks below top name a proxy.
func WithProxy(top string) []string { return withArgument(top, namesProxy.MatchString) }

// withArgument lists the types of the providers whose blocks have an argument with such a name.
func withArgument(top string, matches func(string) bool) (types []string) {
	dirs := map[string]bool{} // the few that are worth parsing
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !tflang.IsConfigFile(entry.Name()) {
			return nil
		}
		if text, _ := tflang.ReadText(path); strings.Contains(string(text), "provider") && matches(string(text)) {
			dirs[filepath.Dir(path)] = true
		}
		return nil
	})
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		m, _ := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.Either}) // Terraform reports what is wrong
		for _, block := range m.Blocks("provider") {
			if slices.ContainsFunc(argumentNames(block.Body), matches) {
				name := block.Labels[0]
				source := cmp.Or(tflang.LiteralText(m.RequiredProviders()[name].Source), name)
				types = append(types, strings.ToLower(source[strings.LastIndexByte(source, '/')+1:]))
			}
		}
	}
	return types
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
