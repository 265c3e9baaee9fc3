package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/output/inert"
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
			directory := strings.Join(strings.Fields(inert.Text(saved.DirectoryOf(run))), " ")
			ids = append(ids, cobra.CompletionWithDesc(run.ID, directory))
		}
	}
	return ids, cobra.ShellCompDirectiveKeepOrder
}

// completeProvider offers the providers that the input's own files name. It runs nothing, and reads no state.
func completeProvider(_ *cobra.Command, args []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	src, err := source.Find(dirArg(args), nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	all := src.Providers()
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
