package plugin

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/spool"
)

// targetFile, beside a shim, has the path of the provider that it stands for.
const targetFile = "tapped-provider"

// PrepareShim readies an empty directory for dev_overrides, and returns the name under which this program must appear
// there. Terraform then starts the provider behind a Tap, into the spool that SpoolVar names.
func PrepareShim(dir, provider string) (shim string, err error) {
	provider, err = filepath.Abs(provider)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, filepath.Base(provider)), os.WriteFile(filepath.Join(dir, targetFile), []byte(provider), 0o600)
}

// Main returns unless this process is such a shim.
func Main() {
	dir, name := filepath.Split(os.Args[0])
	if !strings.HasPrefix(name, "terraform-provider-") {
		return
	}
	provider, err := os.ReadFile(filepath.Join(dir, targetFile))
	if err != nil {
		return
	}
	code, err := runShim(string(provider))
	if err != nil {
		fmt.Println(err) // Terraform shows what stands in the handshake's place
		code = 1
	}
	os.Exit(code)
}

func runShim(provider string) (exitCode int, err error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // a provider goes on until Terraform stops it
	security, err := newSecurity(os.Getenv(clientCertVar))
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(provider, os.Args[1:]...)
	cmd.Env = append(os.Environ(), security.providersEnv()...)
	cmd.Stderr = io.MultiWriter(os.Stderr)
	hosted, err := Host(cmd)
	if err != nil {
		return 0, err
	}
	return hosted.Wait(func(line string) string {
		h, ok := ParseHandshake(line)
		if !ok {
			return line
		}
		if h, err = relayTapped(h, security); err != nil {
			return err.Error() + "\n"
		}
		return h.String()
	})
}

// relayTapped serves Terraform's calls to a provider, and returns the handshake that leads to it.
func relayTapped(provider Handshake, s *security) (relay Handshake, err error) {
	address := "127.0.0.1:0"
	if provider.Network == "unix" { // the name is shorter than the provider's, so its path is short enough too
		address = filepath.Join(filepath.Dir(provider.Address), rand.Text()[:8])
	}
	toProvider, err := s.toProvider(provider)
	if err != nil {
		return relay, err
	}
	listener, err := net.Listen(provider.Network, address)
	if err != nil {
		return relay, err
	}
	relay = provider
	relay.Address = listener.Addr().String()
	if toProvider != nil {
		listener, relay.certificate = s.forTerraform(listener)
	}
	// Waiting lets a dying provider's trace pass and this process exit, which Terraform sees as the crash itself.
	tapped := Tap(forward(provider, toProvider, nil), spool.Address(os.Getenv(SpoolVar)))
	go func() { _ = NewServer(tapped.ServeHTTP).Serve(listener) }()
	return relay, nil
}
