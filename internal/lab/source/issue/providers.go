package issue

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// localName is that of the provider which a declaration uses or describes, or "".
func (d declaration) localName() string {
	switch d.kind {
	case "required_providers":
		return d.attribute.Name
	case "provider":
		return d.block.Labels[0]
	case "resource", "data", "ephemeral":
		if steps := d.providerArgument(); len(steps) > 0 {
			return steps[0]
		}
		return tflang.ImpliedProvider(d.block.Labels[0])
	}
	return ""
}

// providerArgument returns the local name and the alias in a resource's provider argument, as far as it has them.
func (d declaration) providerArgument() []string {
	named := d.block.Body.Attributes["provider"]
	if named == nil {
		return nil
	}
	if references := named.Expr.Variables(); len(references) > 0 {
		return tflang.ReferenceSteps(references[0])
	}
	return strings.Split(tflang.LiteralText(named.Expr), ".")
}

// requirement returns the entry of required_providers for a local name, in whichever module has one.
func (c *config) requirement(name string) tflang.ProviderEntry {
	for _, d := range c.declarations {
		if d.kind == "required_providers" && d.attribute.Name == name {
			return tflang.ReadProviderEntry(d.attribute.Expr)
		}
	}
	return tflang.ProviderEntry{}
}

// providers returns the addresses of the plugins that the configuration uses, by their local names.
func (c *config) providers() map[string]tfaddr.Provider {
	all := map[string]tfaddr.Provider{}
	for _, d := range c.declarations {
		name := d.localName()
		if _, known := all[name]; known || name == "" {
			continue
		}
		source := name
		if entry := c.requirement(name); entry.Source != nil {
			source = tflang.LiteralText(entry.Source)
		}
		if address, err := tflang.ProviderSource(source, false); err == nil && !address.IsBuiltIn() {
			all[name] = address
		}
	}
	return all
}

// namedSources match a provider's namespace and type, the most telling first: as Terraform prints
// them, as the registry's pages have them, and in the name of a repository, as a stack trace has it.
var namedSources = []*lazyregexp.Regexp{
	lazyregexp.New(`(?:registry\.(?:terraform\.io|opentofu\.org)/|Install(?:ed|ing) )(\w[\w-]*)/([a-z0-9-]+)`),
	lazyregexp.New(`registry\.terraform\.io/providers/(\w[\w-]*)/([a-z0-9-]+)`),
	lazyregexp.New(`github\.com/(\w[\w-]*)/terraform-provider-([a-z0-9-]+)\S*\(`),
}

// sourcesIn returns the source that a text names for each type of provider.
func sourcesIn(passages []passage) map[string]string {
	sources := map[string]string{}
	for _, pattern := range namedSources {
		for _, p := range passages {
			for _, m := range pattern.FindAllStringSubmatch(textOf(p.lines), -1) {
				// The latter is where HashiCorp once kept everyone's.
				if sources[m[2]] == "" && m[1] != "providers" && m[1] != "terraform-providers" {
					sources[m[2]] = strings.ToLower(m[1]) + "/" + m[2]
				}
			}
		}
	}
	return sources
}

// addSources gives a provider whose source was not pasted the one that the text names.
func (c *config) addSources(sources map[string]string, said *notes) {
	for _, d := range slices.Clone(c.declarations) {
		name := d.localName()
		if name == "" || c.has(d.module, "required_providers."+name) {
			continue
		}
		source := sources[name]
		if entry := c.requirement(name); entry.Source != nil {
			source = tflang.LiteralText(entry.Source)
		}
		address, err := tflang.ProviderSource(source, false)
		if err != nil || address.ForDisplay() == "hashicorp/"+name {
			continue
		}
		source = address.ForDisplay()
		c.declare(d.module, fmt.Sprintf("required_providers {\n%s = { source = %q }\n}\n", name, source))
		said.add("The provider %s has no source, and was taken to be %s, which the text names.", name, source)
	}
}

// An offlineRule lets a provider be configured with no API and no account.
type offlineRule struct {
	// logins are the arguments and blocks that need an account, or a file of the reporter's.
	logins []string
	// forced are arguments with their values, and required is a block that must be there.
	forced   map[string]string
	required string
}

var (
	awsLogins = []string{
		"access_key", "secret_key", "token", "assume_role", "assume_role_with_web_identity", "allowed_account_ids",
		"forbidden_account_ids", "shared_config_files", "shared_credentials_file", "shared_credentials_files",
	}
	azureLogins = []string{
		"client_id", "client_secret", "client_certificate", "client_certificate_path", "client_certificate_password",
		"tenant_id", "subscription_id", "use_cli", "use_msi", "use_oidc", "oidc_token",
	}
	googleLogins = []string{"credentials", "access_token", "impersonate_service_account"}

	offlineRules = map[string]offlineRule{
		"aws": {logins: awsLogins, forced: map[string]string{
			"skip_credentials_validation": "true", "skip_requesting_account_id": "true",
		}},
		"azurerm": {logins: azureLogins, required: "features"},
		"azuread": {logins: azureLogins},
		"google":  {logins: googleLogins}, "google-beta": {logins: googleLogins},
	}
)

// takeOffline changes the large clouds' provider blocks so that a plan gets past them, unless they
// are where the failure lies. It returns the AWS profiles that they name.
func (c *config) takeOffline(f *failure.Failure, said *notes) (awsProfiles []string) {
	providers := c.providers()
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		rule, known := offlineRules[providers[name].Type]
		if !known || providers[name].Namespace != "hashicorp" {
			continue
		}
		var changes []string
		for _, block := range c.missingProviderBlocks(name) {
			c.declare(rootModule, block)
			changes = append(changes, "a provider block was added")
		}
		for i, d := range c.declarations {
			if d.kind != "provider" || d.localName() != name {
				continue
			}
			if profile := d.argument("profile"); profile != "" {
				awsProfiles = append(awsProfiles, profile)
			}
			if !isInProviderBlock(f) {
				var made []string
				c.declarations[i], made = rule.apply(d)
				changes = append(changes, made...)
			}
		}
		changes = append(slices.Compact(slices.Sorted(slices.Values(changes))), "any region or id not given is made up")
		said.add("For %s to run with no account: %s.", name, words.List(changes))
	}
	return awsProfiles
}

// missingProviderBlocks writes the default configuration of a provider, and those of the aliases that are used.
func (c *config) missingProviderBlocks(name string) (blocks []string) {
	for _, d := range c.declarations {
		if d.localName() != name || d.kind == "provider" || d.kind == "required_providers" {
			continue
		}
		wanted := "provider." + name
		alias := ""
		if steps := d.providerArgument(); len(steps) == 2 && d.module == rootModule {
			wanted = wanted + "." + steps[1]
			alias = fmt.Sprintf("alias = %q\n", steps[1])
		}
		block := fmt.Sprintf("provider %q {\n%s}\n", name, alias)
		if !c.has(rootModule, wanted) && !c.has(d.module, wanted) && !slices.Contains(blocks, block) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func isInProviderBlock(f *failure.Failure) bool {
	return f != nil && (strings.HasPrefix(f.RPC, "Configure") ||
		slices.ContainsFunc(f.Addresses, func(address string) bool { return strings.HasPrefix(address, "provider") }))
}

// apply returns a provider block as the rule has it, and what that changed.
func (r offlineRule) apply(d declaration) (_ declaration, changes []string) {
	nodes := inOrder(d.block.Body)
	for _, node := range nodes {
		if slices.Contains(r.logins, nodeName(node)) {
			changes = append(changes, nodeName(node)+" was left out")
		}
	}
	var more []string
	forced := slices.Sorted(maps.Keys(r.forced))
	for _, name := range forced {
		more = append(more, name+" = "+r.forced[name])
		if d.argument(name) != r.forced[name] {
			changes = append(changes, name+" was set")
		}
	}
	isRequired := func(node hclsyntax.Node) bool { return nodeName(node) == r.required }
	if r.required != "" && !slices.ContainsFunc(nodes, isRequired) {
		more = append(more, r.required+" {}")
		changes = append(changes, r.required+" was added")
	}
	return d.edited(slices.Concat(r.logins, forced), more...), changes
}
