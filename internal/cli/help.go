package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

const helpWidth = 80

// A flagGroup is a heading of the help, with the flags that may stand under it.
type flagGroup struct{ title, names string }

// flagGroups are in the order of the help. A flag that none of them names goes under the last.
var flagGroups = []flagGroup{
	{"What to write", "write out budget"},
	{"What to compare", "candidate baseline from changed-only case shard"},
	{"What to test", "provider module core bad good versions prerelease all repo build"},
	{"What counts as bad", "match like fail-on script"},
	{"Applying", "apply destroy allow-reads allow-writes reset allow-replace"},
	{"Terraform's inputs", "var var-file target refresh state workspace backend-config no-case-file"},
	{"Where builds come from", "terraform mirror releases-url releases-key trust-provider"},
	{"Running", "jobs timeout repeat resume"},
	{"Output", "format changelog verbose no-color"},
	{"Cache", "cache-dir cache-limit"},
	{"Other flags", "help version"},
}

// unlistedKey is the annotation that names the flags which a command accepts but has no use for.
const unlistedKey = "unlisted"

// unlisted is the annotations of a command whose help, and that of its subcommands, leaves flags out.
// Unlike a hidden flag, one that all commands share can be left out of a single command's help.
func unlisted(names ...string) map[string]string {
	return map[string]string{unlistedKey: strings.Join(names, " ")}
}

// listedFlags returns the flags that a command's help shows.
func listedFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	var omitted []string
	for c := cmd; c != nil; c = c.Parent() {
		omitted = append(omitted, strings.Fields(c.Annotations[unlistedKey])...)
	}
	for _, set := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		set.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !slices.Contains(omitted, flag.Name) {
				flags = append(flags, flag)
			}
		})
	}
	return flags
}

// place returns the index of a flag's group, and its position there.
func place(flag *pflag.Flag) (group, position int) {
	for i, g := range flagGroups {
		if at := slices.Index(strings.Fields(g.names), flag.Name); at >= 0 {
			return i, at
		}
	}
	return len(flagGroups) - 1, -1
}

// flagSections returns a paragraph for each group that has some of the flags.
func flagSections(flags []*pflag.Flag) (sections []string) {
	slices.SortStableFunc(flags, func(a, b *pflag.Flag) int {
		_, first := place(a)
		_, second := place(b)
		return first - second
	})
	for i, g := range flagGroups {
		set := pflag.NewFlagSet(g.title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, flag := range flags {
			if group, _ := place(flag); group == i {
				set.AddFlag(flag)
			}
		}
		if set.HasFlags() {
			sections = append(sections, g.title+":\n"+set.FlagUsagesWrapped(helpWidth))
		}
	}
	return sections
}

func commandSection(cmd *cobra.Command) string {
	text := "Commands:\n"
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			text += layout.Style{Width: helpWidth}.Wrap(fmt.Sprintf("  %-12s", sub.Name()), sub.Short) + "\n"
		}
	}
	return text
}

// helpOf returns a command's help.
func helpOf(cmd *cobra.Command) string {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	usage := "Usage:\n"
	if cmd.Runnable() {
		usage += "  " + strings.TrimSuffix(cmd.UseLine(), " [flags]") + "\n"
	}
	if cmd.HasAvailableSubCommands() {
		usage += "  " + cmd.CommandPath() + " COMMAND\n"
	}
	sections := []string{layout.Style{Width: helpWidth}.WrapLines(strings.ReplaceAll(about, "\t", "  ")), usage}
	if cmd.HasExample() {
		sections = append(sections, "Examples:\n"+cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, commandSection(cmd))
	}
	sections = append(sections, flagSections(listedFlags(cmd))...)
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, "`"+cmd.CommandPath()+" COMMAND --help` says more of each.")
	}
	for i, section := range sections {
		sections[i] = strings.TrimRight(section, "\n")
	}
	return strings.Join(sections, "\n\n") + "\n"
}

// inputHelp says what run and reduce take.
var inputHelp = `INPUT is one of these, by default the current directory:
  a directory        with a root module
  a Terragrunt unit  a directory with a terragrunt.hcl
  a recording        made by "tfbisect record"; runs with no API
  an issue's text    Markdown or plain text, with the code and the failure

COMMAND is the Terraform command that fails, with its options, by default plan.
Those that would change something run behind a fence that lets no change out:
  ` + strings.Join(tfcmd.Names(), ", ")
