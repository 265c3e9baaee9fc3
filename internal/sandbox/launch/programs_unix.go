//go:build unix

package launch

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/process"
)

// This file spares the programs that providers run, such as an external data source's or a credential helper.
// They may hold a lock or be halfway through a file, which a kill would leave behind.

// providerPrefix is as much of a provider's name as Linux keeps for a process.
const providerPrefix = "terraform-provi"

// A processTree sorts the descendants of a launcher.
type processTree struct {
	providers []int
	// programs are the processes below a provider, and others the rest: Terraform and its wrappers.
	programs, others []int
}

func sortProcesses(root int, children map[int][]int, nameOf func(pid int) string) processTree {
	var tree processTree
	var walk func(parent int, belowProvider bool)
	walk = func(parent int, belowProvider bool) {
		pids := children[parent]
		delete(children, parent)
		for _, pid := range pids {
			isProvider := strings.HasPrefix(nameOf(pid), providerPrefix)
			switch {
			case isProvider:
				tree.providers = append(tree.providers, pid)
			case belowProvider:
				tree.programs = append(tree.programs, pid)
			default:
				tree.others = append(tree.others, pid)
			}
			walk(pid, belowProvider || isProvider)
		}
	}
	walk(root, false)
	return tree
}

func descendants() processTree { return sortProcesses(os.Getpid(), process.ReadTree(), process.Name) }

// awaitPrograms returns once the rest may be killed. Terraform is suspended meanwhile, so that it starts
// nothing new. To kill or interrupt it first would make the providers kill their programs.
func awaitPrograms(launchedBy int) {
	outwait(launchedBy, func() []int {
		before := descendants()
		signalAll(slices.Concat(before.others, before.providers), syscall.SIGSTOP)
		now := descendants()
		if len(now.programs) > 0 {
			signalAll(slices.Concat(now.providers, now.programs), syscall.SIGCONT)
		}
		return now.programs
	})
}

// awaitOrphans is awaitPrograms for programs whose providers may have ended.
func awaitOrphans(launchedBy int, programs []int) {
	outwait(launchedBy, func() []int {
		now := descendants()
		return slices.DeleteFunc(slices.Concat(now.programs, now.others), func(pid int) bool {
			return !slices.Contains(programs, pid)
		})
	})
}

// outwait gives some processes time to finish, then terminates them and gives them time for their traps.
func outwait(launchedBy int, running func() []int) {
	began := time.Now()
	terminated := false
	for time.Since(began) < finishTime+trapTime && os.Getppid() == launchedBy {
		pids := running()
		if len(pids) == 0 {
			return
		}
		if !terminated && time.Since(began) >= finishTime {
			signalAll(pids, syscall.SIGTERM)
			terminated = true
		}
		time.Sleep(watchInterval)
	}
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}
