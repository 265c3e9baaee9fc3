package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/exectrace"
	"github.com/tfbisect/tfbisect/internal/sandbox/ownroots"
)

// A follower shows the recorder to the providers that Terraform starts, and to no other program.
// Its fields may be read once the command has ended.
type follower struct {
	choice   choice
	recorder recorder
	env      environment // tfbisect's own, by which the forwarder goes
	say      func(format string, args ...any)
	// outlive is told of each CLI that has started a recorded provider.
	outlive func(pid int)

	foundCLI bool
	gaps     []string
	// clis has a way to wait for each of those, as one may go on after a wrapper script has died.
	clis map[int]func()
}

func (f *follower) job() exectrace.Job {
	return exectrace.Job{
		Rule: f.beforeCLI,
		Privileged: func(path string) {
			if !f.foundCLI {
				f.say("nothing that %s starts is recorded, as it is a privileged program.", path)
			}
		},
		Failed: func(path string, err error) { f.gap("The calls of %s may be missing: %s.", filepath.Base(path), err) },
	}
}

func (f *follower) gap(format string, args ...any) {
	f.gaps = append(f.gaps, fmt.Sprintf(format, args...))
}

// beforeCLI is the rule for a version manager's shim, or whatever else stands before Terraform.
func (f *follower) beforeCLI(p exectrace.Program) exectrace.Decision {
	if provider, ok := providerType(p.Path); ok { // of a CLI that has some other name
		f.foundCLI = true
		return f.provider(provider, p)
	}
	if isCLI(p) {
		f.foundCLI = true
		return exectrace.Decision{Follow: f.belowCLI(p)}
	}
	return exectrace.Decision{Follow: f.beforeCLI, MayExec: true}
}

// isCLI goes by the name of the program behind any links, as a packed executable has no other mark.
func isCLI(p exectrace.Program) bool {
	target, _ := os.Readlink(p.Executable)
	name := filepath.Base(target)
	return strings.HasPrefix(name, "terraform") || strings.HasPrefix(name, "tofu")
}

// belowCLI is the rule for what Terraform starts.
func (f *follower) belowCLI(cli exectrace.Program) exectrace.Rule {
	return func(p exectrace.Program) exectrace.Decision {
		if provider, ok := providerType(p.Path); ok {
			decision := f.provider(provider, p)
			if decision.Env != nil && f.clis[cli.PID] == nil {
				f.clis[cli.PID] = waiterFor(cli.PID)
				f.outlive(cli.PID)
			}
			return decision
		}
		// Terraform before 1.1 starts itself again to catch its panics, and tenv's shim has Terraform's name.
		if len(p.Args) > 1 && len(cli.Args) > 1 && slices.Equal(p.Args[1:], cli.Args[1:]) || p.Replaces {
			return f.beforeCLI(p)
		}
		return exectrace.Decision{}
	}
}

func (f *follower) provider(provider string, p exectrace.Program) exectrace.Decision {
	treatment := f.choice[provider]
	if treatment == leftAlone {
		return exectrace.Decision{}
	}
	before := environmentOf(p.Env)
	if name := f.env.otherWay(before); name != "" {
		f.gap("The calls of %s are left out, as Terraform's wrapper changes %s.", provider, name)
		return exectrace.Decision{}
	}
	if treatment == decrypted && slices.Contains(ownroots.InEnvironment(before), provider) {
		f.gap("The calls of %s are left out, as Terraform's wrapper gives it certificate authorities.", provider)
		return exectrace.Decision{}
	}
	set := f.recorder.variables(treatment, before)
	return exectrace.Decision{Env: withVariables(p.Env, set), Follow: belowProvider(set, before)}
}

// belowProvider is the rule for what a provider starts, such as a credential helper.
func belowProvider(set, before environment) exectrace.Rule {
	return func(p exectrace.Program) exectrace.Decision {
		if p.Replaces { // the provider was a script
			return exectrace.Decision{Follow: belowProvider(set, before)}
		}
		return exectrace.Decision{Env: withoutVariables(p.Env, set, before)}
	}
}
