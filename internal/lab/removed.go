package lab

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// blameRemoved adds to a plan's crash the resources that are only in the state. Terraform gives
// their errors no address, so the crash would otherwise be laid on whatever else died with it.
func blameRemoved(crash *failure.Failure, output string, config *workspace.Snapshot) {
	i := slices.IndexFunc(crash.Errors, func(d failure.Diagnostic) bool {
		return d.Address == "" && d.PluginLost() && strings.Contains(d.Detail, crash.RPC)
	})
	if i < 0 {
		return
	}
	diagnostics := crash.Errors
	nameless := diagnostics[i]
	for line := range strings.Lines(output) {
		address, _, refreshed := strings.Cut(line, ": Refreshing state...")
		if !refreshed || config.Declares(address) {
			continue
		}
		if provider, known := config.ProviderOf(address); known && isPluginOf(crash.Plugin, provider.Type) {
			nameless.Address, _, _ = strings.Cut(address, " (deposed object ")
			diagnostics = append(diagnostics, nameless)
		}
	}
	crash.Addresses = nil
	crash.Blame(diagnostics)
}

// isPluginOf reports whether a file's name is that of a provider type's executable.
func isPluginOf(file, providerType string) bool {
	rest, found := strings.CutPrefix(file, "terraform-provider-"+providerType)
	return found && (rest == "" || rest[0] == '_' || rest[0] == '.')
}
