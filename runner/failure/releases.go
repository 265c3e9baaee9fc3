package failure

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

const (
	pluginFile = `terraform-provider-([a-z0-9-]+)_v(\d+\.\d+\.\d+(?:-[\w.-]+?)?)(?:_x\d+)?(?:\.exe)?`
	release    = ` v(\d+\.\d+\.\d+(?:-[\w.]*\w)?)`
)

// mentions are the ways to name a release, the most telling first. Each pattern
// is tried only on lines that hold its hint.
var mentions = []struct {
	hint    string
	pattern *lazyregexp.Regexp
}{
	{" plugin", lazyregexp.New(pluginFile + ` plugin(?::| crashed)`)},
	{"_v", lazyregexp.New(pluginFile + `(?:[^\w.-]|$)`)},
	{"provider", lazyregexp.New(`provider[. ](?:\S+/)?([a-z0-9-]+)` + release)},
	{"nstall", lazyregexp.New(`(?:Install(?:ed|ing)|previously-installed) \S+/([a-z0-9-]+)` + release)},
	{"@v", lazyregexp.New(`terraform-provider-([a-z0-9-]+)(?:/v\d+)?@v(\d+\.\d+\.\d+)(?:[^\w-]|$)`)},
	{"Terraform v", lazyregexp.New(`\b(Terraform)` + release)},
	{"OpenTofu v", lazyregexp.New(`\b(OpenTofu)` + release)},
}

// Releases returns the versions that text gives for each provider type, and for
// "Terraform" and "OpenTofu". The file name of a crashed plugin outranks any other mention.
func Releases(text string) map[string]string {
	named := map[string]string{}
	for _, mention := range mentions {
		for line := range strings.Lines(text) {
			if !strings.Contains(line, mention.hint) {
				continue
			}
			for _, m := range mention.pattern.FindAllStringSubmatch(line, -1) {
				if named[m[1]] == "" {
					named[m[1]] = m[2]
				}
			}
		}
	}
	return named
}
