package issue

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A mention is one place where a text names a release.
type mention struct {
	product string // a provider's type, terraformCLI or tofuCLI
	version *version.Version
	at      line
	weight  weight
	// works is set if the words around it say so.
	works bool
}

// A weight says how far a mention can be trusted to name the release that fails.
type weight int

const (
	inPassing weight = iota
	inConfiguration
	inVersionField
	inPluginName // of a crash or a log
)

const terraformCLI, tofuCLI = "Terraform", "OpenTofu"

// findVersions settles which release of each provider, and of the CLI, the reporter ran.
func findVersions(prose []passage, locks []snippet, c *config, said *notes) (providers []Provider, cli CLI) {
	used := c.providers()
	mentions := slices.Concat(c.pins(used, locks), mentionsIn(prose, typesByUse(used)))
	var taken, unnamed []string
	for _, name := range slices.Sorted(maps.Keys(used)) {
		p := Provider{Address: used[name].String()}
		if slices.ContainsFunc(providers, func(q Provider) bool { return q.Address == p.Address }) {
			continue
		}
		if m, account := choose(mentions, used[name].Type); account != "" {
			p.Version = m.version.String()
			taken = append(taken, account)
		} else {
			unnamed = append(unnamed, used[name].Type)
		}
		providers = append(providers, p)
	}
	if m, account := choose(mentions, terraformCLI, tofuCLI); account != "" {
		cli = CLI{Tofu: m.product == tofuCLI, Version: m.version.String()}
		taken = append(taken, account)
	}
	if len(taken) > 0 {
		said.add("The text gives these versions: %s.", strings.Join(taken, "; "))
	}
	if len(unnamed) > 0 {
		said.add("It names no release of %s, so the newest that the configuration and --versions allow was used. "+
			"--bad names another.", words.List(unnamed))
	}
	return providers, cli
}

// choose takes the weightiest mention of the products, then that of the first post, and then, since people name
// the release that worked too, one that is not said to and the newest. The account is empty if there is none.
func choose(mentions []mention, products ...string) (chosen mention, account string) {
	isOther := func(m mention) bool { return !slices.Contains(products, m.product) }
	mentions = slices.DeleteFunc(slices.Clone(mentions), isOther)
	if len(mentions) == 0 {
		return mention{}, ""
	}
	chosen = slices.MaxFunc(mentions, func(a, b mention) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(b.at.post, a.at.post),
			cmp.Compare(a.suspicion(), b.suspicion()), a.version.Compare(b.version))
	})
	var others []string
	for _, m := range mentions {
		if !m.version.Equal(chosen.version) {
			others = append(others, m.version.String())
		}
	}
	account = fmt.Sprintf("%s %s at line %d", chosen.product, chosen.version, chosen.at.number)
	if len(others) > 0 {
		account += " (it also names " + words.List(slices.Compact(slices.Sorted(slices.Values(others)))) + ")"
	}
	return chosen, account
}

func (m mention) suspicion() int {
	if m.works {
		return 0
	}
	return 1
}

// pins are the exact versions in required_providers and in a lock file.
func (c *config) pins(used map[string]tfaddr.Provider, locks []snippet) (mentions []mention) {
	add := func(product, constraint string, s snippet) {
		if v, err := version.NewSemver(strings.Trim(constraint, "= ")); err == nil && product != "" {
			mentions = append(mentions, mention{product: product, version: v, at: s.at, weight: inConfiguration})
		}
	}
	for _, s := range locks {
		add(path.Base(s.block.Labels[0]), s.argument("version"), s)
	}
	for _, d := range c.declarations {
		switch d.kind {
		case "provider":
			add(used[d.localName()].Type, d.argument("version"), d.snippet)
		case "required_providers":
			if entry := tflang.ReadProviderEntry(d.attribute.Expr); entry.Version != nil {
				add(used[d.localName()].Type, tflang.LiteralText(entry.Version), d.snippet)
			}
		}
	}
	return mentions
}

// helpers are the providers that configurations use beside the one that they are about.
var helpers = []string{"archive", "external", "http", "local", "null", "random", "template", "time", "tls"}

// typesByUse lists the providers' types. The first is the one that "the provider" means, or "" if that is in doubt.
func typesByUse(used map[string]tfaddr.Provider) []string {
	var types []string
	for _, p := range used {
		types = append(types, p.Type)
	}
	types = slices.Compact(slices.Sorted(slices.Values(types)))
	isHelper := func(t string) bool { return len(types) > 1 && slices.Contains(helpers, t) }
	main := slices.DeleteFunc(slices.Clone(types), isHelper)
	if len(main) != 1 {
		main = []string{""}
	}
	return append(main, types...)
}

var (
	// versionOrWord splits a line into versions, each with the operator before it, and words.
	versionOrWord = lazyregexp.New(`((?:[<>~!^]=?>?|==)\s*)?` +
		`\bv?(\d+\.\d+(?:\.\d+)?(?:-(?:alpha|beta|rc)[\w.]*\w)?)(\.[\dx*])?|` +
		`[A-Za-z][A-Za-z0-9]*(?:-[A-Za-z][A-Za-z0-9]*)*`)
	pluginFile = lazyregexp.New(`terraform-provider-[\w-]+_v\d`)
	// notInUse is in what Terraform says of other releases than the one that runs.
	notInUse = lazyregexp.New(`(?i)out of date|latest version|You can update|://\S*\d\.\d|\.go:\d`)
	// filler may stand between a product's name and its version.
	filler = lazyregexp.New(`^(?:v|versions?|is|was|at|and|or|to|from|in|on|with|the|of|also|latest|using|tested|` +
		`registry|io|org|hashicorp|upgrad\w+|works|worked|fails|broken|but|not|since|s)$`)
	// announcesLatest ends a line of Terraform's notice whose next line has the latest version.
	announcesLatest = lazyregexp.New(`(?i)(?:out of date!|out of date! The|latest|latest version(?: is)?)\s*$`)
	preposition     = lazyregexp.New(`^(?:with|on|in|at|from|to|since|until|after|before|using)$`)
	clauseEnd       = lazyregexp.New(`(?i)[,;]|\.\s|\b(?:but|and|while|whereas)\b`)
	saysWorks       = lazyregexp.New(`(?i)\b(?:work(?:s|ed|ing)|fine|fixed)\b`)
	saysOtherwise   = lazyregexp.New(`(?i)\b(?:not?|never|stop|fail|br[eo]a?k|crash|` +
		`until|before|prior|upgrad)|n['’]t`)
)

func mentionsIn(prose []passage, types []string) (mentions []mention) {
	const longest = 500
	for _, p := range prose {
		for i, l := range p.lines {
			if !strings.ContainsAny(l.text, "0123456789") || len(l.text) > longest {
				continue
			}
			w := inPassing
			if strings.Contains(l.heading, "version") {
				w = inVersionField
			}
			printed := failure.Releases(l.text)
			if len(printed) > 0 && pluginFile.MatchString(l.text) {
				w = inPluginName
			}
			for _, product := range slices.Sorted(maps.Keys(printed)) {
				if v, err := version.NewSemver(printed[product]); err == nil {
					mentions = append(mentions, mention{product: product, version: v, at: l, weight: w})
				}
			}
			continuesNotice := i > 0 && strings.Contains(p.lines[i-1].text, "out of date") &&
				announcesLatest.MatchString(p.lines[i-1].text)
			if w == inPluginName || continuesNotice || notInUse.MatchString(l.text) {
				continue
			}
			mentions = append(mentions, slices.DeleteFunc(mentionsInWords(l, w, types), func(m mention) bool {
				taken := slices.Collect(maps.Values(printed))
				return printed[m.product] != "" || slices.Contains(taken, m.version.String())
			})...)
		}
	}
	return mentions
}

// mentionsInWords reads the versions that someone typed. Each belongs to the product that is named
// before it, or in a form's version field to the one that the heading names. One that things there
// happen "with" or "in", and that no CLI has had, is the provider's.
func mentionsInWords(l line, w weight, types []string) (mentions []mention) {
	product := ""
	named := false
	word := ""
	for _, m := range versionOrWord.FindAllStringSubmatch(l.text, -1) {
		if m[2] == "" {
			word = strings.ToLower(m[0])
			if !filler.MatchString(word) {
				product = productNamed(word, product, types)
				named = true
			}
			continue
		}
		v, err := version.NewSemver(m[2])
		if err != nil || m[1] != "" || m[3] != "" { // a constraint, an address or a wildcard
			continue
		}
		if !named && w == inVersionField {
			product = productOfField(l.heading, v, types)
		}
		isCLI := product == terraformCLI || product == tofuCLI
		owner := product
		if isCLI && v.Segments()[0] > 1 {
			owner = ""
		}
		providerLike := v.Segments()[0] > 1 && strings.Count(m[2], ".") >= 2
		if owner == "" && w == inVersionField && providerLike && preposition.MatchString(word) {
			owner = types[0]
		}
		if owner != "" {
			mentions = append(mentions, mention{owner, v, l, w, saidToWork(l.text, m[2])})
		}
	}
	return mentions
}

// saidToWork reports whether the clause that first names a release says that it works, and nothing else.
func saidToWork(text, release string) bool {
	for _, clause := range clauseEnd.Split(text, -1) {
		if strings.Contains(clause, release) {
			return saysWorks.MatchString(clause) && !saysOtherwise.MatchString(clause)
		}
	}
	return false
}

// productNamed returns the product that a word names, after words that named previous. It is "" for any other word.
func productNamed(word, previous string, types []string) string {
	word = strings.TrimPrefix(word, "terraform-provider-")
	switch {
	case slices.Contains(types, word):
		return word
	case word == "provider" && slices.Contains(types[1:], previous):
		return previous
	case word == "provider":
		return types[0]
	case word == "terraform" || word == "tf":
		return terraformCLI
	case word == "opentofu" || word == "tofu":
		return tofuCLI
	case (word == "core" || word == "cli") && (previous == terraformCLI || previous == tofuCLI):
		return previous
	}
	return ""
}

// productOfField says whose version stands alone under a heading. It is "" if the heading leaves that open.
func productOfField(heading string, v *version.Version, types []string) string {
	provider := ""
	cli := ""
	for _, word := range versionOrWord.FindAllString(heading, -1) {
		switch product := productNamed(word, provider, types); product {
		case terraformCLI, tofuCLI:
			cli = product
		case "":
		default:
			provider = product
		}
	}
	namesBoth := strings.Contains(heading, " and ") || strings.ContainsAny(heading, "&,/")
	switch {
	case provider != "" && (cli == "" || !namesBoth || v.Segments()[0] > 1):
		return provider
	case strings.Contains(heading, "provider") && !namesBoth:
		return ""
	}
	return cli
}

// Releases writes the versions as `terraform version` does.
func (is *Issue) Releases() string {
	var text strings.Builder
	cli := terraformCLI
	if is.CLI.Tofu {
		cli = tofuCLI
	}
	if is.CLI.Version != "" {
		fmt.Fprintf(&text, "%s v%s\n", cli, is.CLI.Version)
	}
	for _, p := range is.Providers {
		if p.Version != "" {
			fmt.Fprintf(&text, "+ provider %s v%s\n", p.Address, p.Version)
		}
	}
	return text.String()
}
