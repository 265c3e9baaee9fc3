package launch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/process"
)

const (
	maxDump  = 16 << 20
	dumpTime = 2 * time.Second
)

// dumpStacks makes every provider below this process quit, which in Go prints all its stacks, and
// writes those to a file. The providers' parents would discard that output, so they are
// suspended while it is read from their pipes, and stay so until resume is called.
func dumpStacks(path string) (resume func()) {
	var parents []int
	resume = func() {
		for _, pid := range parents {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return resume
	}
	defer func() { _ = file.Close() }()
	children := process.ReadTree()
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		for _, pid := range children[queue[0]] {
			if name := providerName(pid); name != "" {
				_ = syscall.Kill(queue[0], syscall.SIGSTOP)
				parents = append(parents, queue[0])
				dump(pid, name, file)
			} else {
				queue = append(queue, pid)
			}
		}
	}
	return resume
}

// providerName returns the file name of a process's executable, or "" if that is no provider's.
func providerName(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if name := filepath.Base(path); strings.HasPrefix(name, "terraform-provider-") {
		return name
	}
	return ""
}

func dump(pid int, name string, to io.Writer) {
	pipe, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", pid), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer func() { _ = pipe.Close() }()
	// Confined code could have put any file in the pipe's place.
	if info, err := pipe.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	if pipe.SetReadDeadline(time.Now().Add(dumpTime)) == nil && syscall.Kill(pid, syscall.SIGQUIT) == nil {
		_, _ = fmt.Fprintf(to, "\n\nStack trace from the %s plugin:\n\n", name)
		_, _ = io.Copy(to, io.LimitReader(pipe, maxDump))
	}
}
