// Package issue reads the text of a bug report: the configuration from its code fences, and the
// versions, the command and the failure from the rest. It says what it took and what is missing.
//
// The text is a stranger's. Reading it opens no other file, and evaluates only literals.
package issue

import (
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// An Issue is what a text was found to hold.
type Issue struct {
	// Files are the configuration, by their paths from the root module, with forward slashes.
	Files map[string]string
	// State is a state file that was pasted, or "".
	State     string
	Providers []Provider
	CLI       CLI
	// AWSProfiles are those that the provider blocks name.
	AWSProfiles []string

	// Failure is nil if the text shows none. Output is the part of the text that it was read from.
	Failure *failure.Failure
	Output  string
	Command Command
	// Change is what the reporter may mean if there is no Failure.
	Change PlannedChange

	// Notes say what was taken, changed and left out, in whole sentences.
	Notes []string
	// Missing names what the configuration needs and the text lacks, but for the values of the Unset variables.
	Missing []string
	Unset   []string
}

// A Provider is one that the configuration uses.
type Provider struct {
	Address string
	Version string // empty if the text names none
}

// CLI is the Terraform or OpenTofu that the reporter ran.
type CLI struct {
	Tofu    bool
	Version string // empty if the text names none
}

// AskForRecording is fit to be posted in reply to an issue. command is `tfbisect record`, with any flags.
func AskForRecording(command string) string {
	return "\"Could you run `" + command + " --out failure.tfrec -- terraform apply` (or whichever command fails), " +
		"then `tfbisect reduce failure.tfrec --out small.tfrec.zip`, read its list of what may still be " +
		"sensitive, and attach small.tfrec.zip? It lets us reproduce this without your account.\""
}

var errNoConfiguration = errors.New("it holds no Terraform configuration: no resource, data, module or other block, " +
	"in a code fence or outside. Links and attachments are not followed, so paste theirs into the file. " +
	"Or ask the reporter for a recording:\n" + AskForRecording("tfbisect record"))

// Read reads an issue's text, in Markdown or plain.
func Read(text string) (*Issue, error) {
	passages := split(normalise(text))
	found := findCode(passages)
	if found.isTooMuch() {
		return nil, fmt.Errorf("it has over %d blocks: keep only those that the failure needs", maxBlocks)
	}
	var said notes
	config := assemble(found, &said)
	if config.isEmpty() && len(config.broken) == 0 {
		return nil, errNoConfiguration
	}
	is := &Issue{State: found.state}
	prose := found.withoutCode(passages)
	is.Failure, is.Output = findFailure(prose)
	is.Change = findChange(prose)
	is.Command = findCommand(prose, is.Failure, is.Output, len(found.tests) > 0)

	is.Missing = append(config.broken, config.placeModules(&said)...)
	config.addSources(sourcesIn(passages), &said)
	is.AWSProfiles = config.takeOffline(is.Failure, &said)
	is.Missing = append(is.Missing, config.missingReferences()...)
	is.Missing = append(is.Missing, config.placeDataFiles(found.others, &said)...)
	is.Unset = config.settleVariables(found.values, is.Command.Vars, &said)
	is.Command.Vars = nil
	is.Providers, is.CLI = findVersions(prose, found.locks, config, &said)
	is.Files = config.files()
	if is.State != "" {
		said.add("The state was taken from line %d.", found.stateLine)
	}
	is.Notes = said
	return is, nil
}

type notes []string

func (n *notes) add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }
