package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/saved"
	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/internal/versions"
	"github.com/tfbisect/tfbisect/workspace"
)

// completeInput offers directories, recordings and issues.
func completeInput(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"tfrec", "md", "markdown", "txt"}, cobra.ShellCompDirectiveFilterFileExt
}

// completeRun offers the ids of saved runs, newest first. If none fits, the shell offers paths.
func (p *program) completeRun(_ *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	c, err := p.cache.open()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	runs, _ := c.Runs() // a completion has nowhere to show an error
	for _, run := range runs {
		if strings.HasPrefix(run.ID, begun) {
			folder := strings.Join(strings.Fields(report.Plain(saved.FolderOf(run))), " ")
			ids = append(ids, cobra.CompletionWithDesc(run.ID, folder))
		}
	}
	return ids, cobra.ShellCompDirectiveKeepOrder
}

// completeProvider offers the providers that the input's own files name. It runs nothing, and reads no state.
func completeProvider(cmd *cobra.Command, args []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	var all []string
	if input := folderArg(args); recording.Is(input) {
		all = recordedProviders(input)
	} else {
		all = configuredProviders(cmd, input)
	}
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		// The file may be a stranger's, and a shell may expand what it is offered.
		if strings.HasPrefix(name, begun) && !strings.ContainsFunc(name, unfitForName) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func unfitForName(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:", r)
}

func recordedProviders(path string) (names []string) {
	r, err := recording.Load(path)
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	for _, p := range r.Providers {
		if address, err := tflang.ProviderSource(p.Address, r.CLI.Tofu); err == nil {
			names = append(names, address.Type)
		}
	}
	return names
}

// configuredProviders returns what can be read: the files may be half written.
func configuredProviders(cmd *cobra.Command, dir string) (names []string) {
	outline, _ := tflang.ReadOutline(dir)
	names = slices.DeleteFunc(outline.Providers, func(name string) bool { return name == "terraform" }) // built in
	named, _ := versions.Read(cmd.Context(), versions.WorkTree{Root: dir}, workspace.UsesTofu(dir))
	for _, address := range slices.AppendSeq(slices.Collect(maps.Keys(named.Locks)), maps.Keys(named.Required)) {
		names = append(names, address.Type)
	}
	return names
}
