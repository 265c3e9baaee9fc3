package plugin

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/process"
)

// A Hosted provider is a child of this process, which Terraform has started in its place.
type Hosted struct {
	cmd    *exec.Cmd
	stdout *io.PipeReader
	writer *io.PipeWriter
}

// Host starts a provider. Its stderr must be no file: Terraform waits for the end of that, even once it has killed
// this process.
func Host(provider *exec.Cmd) (*Hosted, error) {
	h := &Hosted{cmd: provider}
	h.stdout, h.writer = io.Pipe()
	provider.Stdin = os.Stdin
	provider.Stdout = h.writer
	provider.SysProcAttr = diesWithParent()
	provider.WaitDelay = 500 * time.Millisecond // the provider's children may hold its pipes open
	return h, provider.Start()
}

// Wait passes the provider's output on until it ends, and returns its exit code.
// announce gets the first line, which should be the handshake, and returns the one for Terraform.
func (h *Hosted) Wait(announce func(line string) string) (exitCode int, err error) {
	var copying sync.WaitGroup
	copying.Go(func() {
		reader := bufio.NewReader(h.stdout)
		first, _ := reader.ReadSlice('\n')
		_, _ = io.Copy(os.Stdout, io.MultiReader(strings.NewReader(announce(string(first))), reader))
		_ = h.stdout.Close()
	})
	err = h.cmd.Wait()
	_ = h.writer.Close()
	copying.Wait()
	if h.cmd.ProcessState == nil {
		return 0, err
	}
	return process.ExitCode(h.cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}
