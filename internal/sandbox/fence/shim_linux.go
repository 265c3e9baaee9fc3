package fence

import (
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
	"sync"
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

	cmd := exec.Command(provider, os.Args[1:]...)
	cmd.Env = slices.Concat(traffic.WithoutProxies(os.Environ()), t.env(), trust, toMetadata)
	cmd.Stderr = io.MultiWriter(plugin.KeepCrash(f.path(crashesDir), provider), os.Stderr)
	hosted, err := plugin.Host(cmd)
	if err != nil {
		if errors.Is(err, os.ErrNotExist) {
			return 0, err
		}
		// A build that cannot be executed is that release's fault.
		fmt.Fprintln(os.Stderr, err)
		return 1, nil
	}
	t.start(cmd.Process.Pid)
	metadata.start(t, f.noteRefused)
	return hosted.Wait(func(line string) string {
		h, ok := plugin.ParseHandshake(line)
		if !ok || !h.InClear() {
			t.shut() // Terraform may yet talk to this provider, unseen
			return line
		}
		relay := newRelay(h.Network, h.Address, sync.OnceFunc(f.markFirstWork), beforeChange)
		go func() { _ = relay.Serve(listener) }()
		h.Network = "unix"
		h.Address = listener.Addr().String()
		return h.String()
	})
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
