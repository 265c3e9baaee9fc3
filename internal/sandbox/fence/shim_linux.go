package fence

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// runShim stands between Terraform and one provider process, and returns the
// provider's exit code.
func (f *Fence) runShim() (int, error) {
	provider, err := os.Readlink(filepath.Join(filepath.Dir(os.Args[0]), providerLink))
	if err != nil {
		return 0, err
	}
	given, err := readRules(filepath.Dir(os.Args[0]))
	if err != nil {
		return 0, err
	}
	t, err := openTunnel(f.dialProxy)
	if err != nil {
		return 0, fmt.Errorf("opening a tunnel: %w", err)
	}
	var trust []string
	if given.Reads != traffic.Nothing {
		if t.gate, trust, err = f.newGate(given.Reads, t); err != nil {
			return 0, fmt.Errorf("opening a gate: %w", err)
		}
	}
	metadata, toMetadata, err := openMetadataPorts(given.metadataServers(routeBy(t.dial)))
	if err != nil {
		return 0, fmt.Errorf("opening a port for logins: %w", err)
	}
	// An abstract socket belongs to the fence's network namespace and has no file.
	listener, err := net.Listen("unix", relayPrefix+rand.Text())
	if err != nil {
		return 0, fmt.Errorf("opening a relay: %w", err)
	}
	// Concurrent callers wait until the first is done.
	beforeChange := sync.OnceFunc(func() {
		f.markRefusalInPlan()
		if !given.KeepOpen {
			t.shut()
		}
		f.mark(firstChangeMark, time.Now())
	})

	stdout, stdoutWriter := io.Pipe()
	cmd := exec.Command(provider, os.Args[1:]...)
	cmd.Env = slices.Concat(traffic.WithoutProxies(os.Environ()), t.env(), trust, toMetadata)
	cmd.Stdin = os.Stdin
	cmd.Stdout = stdoutWriter
	cmd.Stderr = io.MultiWriter(plugin.KeepCrash(f.path(crashesDir), provider), os.Stderr)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 500 * time.Millisecond // the provider's children may hold its pipes open
	if err := cmd.Start(); err != nil {
		if errors.Is(err, os.ErrNotExist) {
			return 0, err
		}
		// A build that cannot be executed is that release's fault.
		fmt.Fprintln(os.Stderr, err)
		return 1, nil
	}
	t.start(cmd.Process.Pid)
	metadata.start(t, f.noteRefused)
	var copying sync.WaitGroup
	copying.Go(func() {
		reader := bufio.NewReader(stdout)
		first, _ := reader.ReadSlice('\n')
		line := string(first)
		if h, ok := plugin.ParseHandshake(line); ok {
			relay := newRelay(h.Network, h.Address, sync.OnceFunc(f.markFirstWork), beforeChange)
			go func() { _ = relay.Serve(listener) }()
			h.Network = "unix"
			h.Address = listener.Addr().String()
			line = h.String()
		} else {
			t.shut() // Terraform may yet talk to this provider, unseen
		}
		_, _ = io.Copy(os.Stdout, io.MultiReader(strings.NewReader(line), reader))
		_ = stdout.Close()
	})
	err = cmd.Wait()
	_ = stdoutWriter.Close()
	copying.Wait()
	if cmd.ProcessState == nil {
		return 0, err
	}
	return exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

func readRules(dir string) (r rules, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, rulesFile))
	if err == nil {
		err = json.Unmarshal(encoded, &r)
	}
	return r, err
}

func (f *Fence) dialProxy() (conn net.Conn, err error) {
	err = f.withProxyAddr(func(addr *net.UnixAddr) error {
		conn, err = net.Dial(addr.Net, addr.Name)
		return err
	})
	return conn, err
}
