package runner

import (
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// hangOf describes a command that outlasted its timeout. stacks is what its providers printed on being made to quit.
func hangOf(o *Outcome, stacks string) *failure.Failure {
	f := stuckIn(stacks)
	f.Kind = failure.Timeout
	f.Message = o.Cut
	for address := range o.Started {
		if !o.Finished[address] {
			f.Addresses = append(f.Addresses, address)
		}
	}
	// Terraform does not say when a refresh or a resource's plan ends, but it names each call that was cut off.
	if o.Failure != nil {
		for _, d := range o.Failure.Errors {
			if d.Interrupted() && d.Address != "" {
				f.Addresses = append(f.Addresses, d.Address)
			}
		}
	}
	slices.Sort(f.Addresses)
	f.Addresses = slices.Compact(f.Addresses)
	return f
}

var (
	pluginBanner = lazyregexp.New(`^Stack trace from the \S+ plugin:`)
	servesCall   = lazyregexp.New(`\._Provider_\w+_Handler`)
	// A dump gives registers beside each frame, which a panic's trace does not.
	registers = lazyregexp.New(` fp=0x\w+ sp=0x\w+ pc=0x\w+| gp=0x\w+ m=\w+( mp=0x\w+)?`)
)

// stuckIn returns the frames in which most of Terraform's calls were waiting. They are empty if none was.
func stuckIn(stacks string) *failure.Failure {
	stuck := &failure.Failure{}
	banner := ""
	calls := map[string]int{}
	most := 0
	for paragraph := range strings.SplitSeq(stacks, "\n\n") {
		if found := pluginBanner.FindString(strings.TrimSpace(paragraph)); found != "" {
			banner = found
		}
		if !servesCall.MatchString(paragraph) {
			continue
		}
		goroutine := registers.ReplaceAllString(paragraph, "")
		f := failure.Parse(banner + "\n\npanic: stuck\n\n" + goroutine)
		if f == nil || len(f.Frames) == 0 {
			continue
		}
		calls[f.Frames[0]]++
		if calls[f.Frames[0]] > most {
			_, f.Trace, _ = strings.Cut(f.Trace, "\n\n")
			stuck = f
			most = calls[f.Frames[0]]
		}
	}
	return stuck
}

// withStacks asks the launcher for the stacks, if the job wants them. A provider
// that is making real changes is spared, as it must live to say what it made.
func (r *Run) withStacks(spec launch.Spec) launch.Spec {
	if !r.Stacks || spec.Stop == launch.Gentle {
		return spec
	}
	spec.Stacks = r.stacks
	if spec.Stop == launch.Kill {
		spec.Stop = launch.Drain
	}
	return spec
}

// dumpedStacks returns what the launcher has left in the job's file of stacks, if there is one.
func (r *Run) dumpedStacks() string {
	text, _ := os.ReadFile(r.stacks) // without them, a hang has no frames
	return string(text)
}
