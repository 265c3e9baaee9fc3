package tfcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
)

// A Source is somewhere other than the command line that options come from, such as TF_CLI_ARGS.
type Source struct {
	Name string
	Args []string
}

// EnvNames returns the environment variables whose options Terraform gives a command, the weaker first:
// https://github.com/hashicorp/terraform/blob/v1.11.4/main.go
func EnvNames(command string) []string { return []string{"TF_CLI_ARGS_" + command, "TF_CLI_ARGS"} }

// EnvSources splits those of the variables that are set into words, with the library that Terraform uses.
func EnvSources(getenv func(string) string, names ...string) ([]Source, error) {
	var sources []Source
	for _, name := range names {
		args, err := new(shellwords.Parser).Parse(getenv(name))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read (%w): correct its quotes", name, err)
		}
		if len(args) > 0 {
			sources = append(sources, Source{name, args})
		}
	}
	return sources, nil
}

// impliedOptions are those of any command. Whether the one that is run takes them shows when it is parsed.
var impliedOptions = slices.Concat(
	DefinitionOf(Plan).Understood, DefinitionOf(Validate).Understood, DefinitionOf(Test).Understood)

// outputOptions only name a file to write.
var outputOptions = []string{"-backup", "-json-into", "-junit-xml", "-state-out"}

// Implied reads the options of the sources, the weakest first, into a command without a name.
// Those that name a file to write are dropped. Its errors quote no value that may be secret.
func Implied(sources ...Source) (Command, error) {
	var c Command
	for _, source := range sources {
		rest, err := c.readOptions(source.Args, impliedOptions)
		if err != nil {
			return c, fmt.Errorf("in %s, %w: correct it", source.Name, err)
		}
		c.Others = slices.DeleteFunc(c.Others, func(name string) bool { return slices.Contains(outputOptions, name) })
		if len(c.Others) > 0 {
			return c, unsupported(source, c.Others)
		}
		if len(rest) > 0 {
			return c, notAnOption(source)
		}
	}
	c.Out = ""
	return c, nil
}

func unsupported(source Source, options []string) error {
	return fmt.Errorf("%s has %s, which could change the answer, and which tfbisect does not support: "+
		"take it out for this run", source.Name, strings.Join(options, " and "))
}

func notAnOption(source Source) error {
	return errors.New(source.Name + " has a word that is no option, such as a saved plan: take it out for this run")
}

// An Init holds those options of init that bear on the commands after it.
type Init struct {
	BackendConfig, PluginDirs []string
}

// initOnly options leave nothing behind but what the directory shows: its lock file, modules and saved settings.
var initOnly = []string{
	"backend", "cloud", "force-copy", "get", "get-plugins", "lockfile", "migrate-state", "reconfigure",
	"test-directory", "upgrade", "var", "var-file", "verify-plugins", "json-into",
}

// ImpliedInit reads the options that the sources give init, the weakest first.
func ImpliedInit(sources ...Source) (Init, error) {
	var found Init
	for _, source := range sources {
		options, rest, err := splitOptions(source.Args)
		if err != nil {
			return found, fmt.Errorf("in %s, %w: correct it", source.Name, err)
		}
		for _, o := range options {
			switch {
			case o.name == "backend-config":
				found.BackendConfig = append(found.BackendConfig, o.value)
			case o.name == "plugin-dir":
				found.PluginDirs = append(found.PluginDirs, o.value)
			case !slices.Contains(ignored, o.name) && !slices.Contains(initOnly, o.name):
				return found, unsupported(source, []string{"-" + o.name})
			}
		}
		if len(rest) > 0 {
			return found, notAnOption(source)
		}
	}
	return found, nil
}
