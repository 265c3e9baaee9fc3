package plugin

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/secret/spool"
)

// Shared is one provider process that serves a whole Terraform command. Left to
// itself, Terraform starts a provider and loads its schema two or three times.
//
// A process holds one configuration, so it refuses another. Reconfigured then
// says that the command has to be run again without it.
type Shared struct {
	Source     string // the provider's address
	Executable string
	// Types are the resource and data source types that Terraform will need.
	Types []string
	// Dir is an empty private directory, with a path short enough for a socket.
	Dir string
	// SchemaFile carries the schema from one command on this build to the next.
	SchemaFile string
	// Spool, if set, is for a Tap.
	Spool spool.Address
}

const (
	// cookie is what every provider expects of whoever starts it.
	cookie         = "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
	handshakeLimit = 20 * time.Second
)

func (s *Shared) crashDir() string { return filepath.Join(s.Dir, "crash") }
func (s *Shared) markFile() string { return filepath.Join(s.Dir, "reconfigured") }

// Crashes returns the provider's trace, if it has crashed.
func (s *Shared) Crashes() []Crash { return Crashes(s.crashDir()) }

// Reconfigured reports whether the provider has more than one configuration.
func (s *Shared) Reconfigured() bool {
	_, err := os.Stat(s.markFile())
	return err == nil
}

// Attach starts the provider and tells terraform, which has not started yet, to
// use it. If that fails it changes nothing, so Terraform starts the provider
// itself and reports what is wrong. The caller must reap the process.
func (s *Shared) Attach(terraform *exec.Cmd) (stop func()) {
	provider := exec.Command(s.Executable)
	provider.Dir = terraform.Dir
	provider.Env = slices.Concat(terraform.Env, []string{cookie, "PLUGIN_PROTOCOL_VERSIONS=5,6"})
	stdout, outErr := provider.StdoutPipe()
	stderr, errErr := provider.StderrPipe()
	if outErr != nil || errErr != nil || os.Mkdir(s.crashDir(), 0o700) != nil || provider.Start() != nil {
		return func() {}
	}
	stop = func() { _ = provider.Process.Kill() }

	gone := make(chan struct{})
	announced := make(chan string, 1)
	go func() {
		defer close(gone)
		_, _ = io.Copy(KeepCrash(s.crashDir(), s.Executable), stderr)
	}()
	go func() {
		reader := bufio.NewReader(stdout)
		line, _ := reader.ReadSlice('\n')
		announced <- string(line)
		_, _ = io.Copy(io.Discard, reader)
	}()
	var line string
	select {
	case line = <-announced:
	case <-time.After(handshakeLimit):
	}
	if setting, ok := s.serve(line, gone); ok {
		terraform.Env = append(terraform.Env, setting)
	} else {
		stop()
	}
	return stop
}

// reattach is an entry of TF_REATTACH_PROVIDERS.
type reattach struct {
	Protocol             string
	ProtocolVersion, Pid int
	Test                 bool // Terraform is not to stop the process
	Addr                 struct{ Network, String string }
}

// serve relays calls to the provider, and returns the variable that leads Terraform to the relay.
func (s *Shared) serve(handshake string, gone <-chan struct{}) (setting string, ok bool) {
	h, ok := ParseHandshake(handshake)
	if !ok || !h.InClear() || h.Protocol != 5 && h.Protocol != 6 {
		return "", false
	}
	listener, err := net.Listen("unix", filepath.Join(s.Dir, "s"))
	if err != nil {
		return "", false
	}
	forward := Tap(Forward(h.Network, h.Address, gone), s.Spool)
	schema := &schemaCache{forward: forward, types: s.Types, file: s.SchemaFile}
	config := &configuration{forward: forward, onAnother: func() { _ = os.WriteFile(s.markFile(), nil, 0o600) }}
	server := NewServer(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "GetSchema", "GetProviderSchema":
			schema.ServeHTTP(w, r)
		case "Configure", "ConfigureProvider":
			config.ServeHTTP(w, r)
		default:
			forward.ServeHTTP(w, r)
		}
	})
	go func() { _ = server.Serve(listener) }()

	entry := reattach{Protocol: "grpc", ProtocolVersion: h.Protocol, Pid: os.Getpid(), Test: true}
	entry.Addr.Network = "unix"
	entry.Addr.String = listener.Addr().String()
	encoded, err := json.Marshal(map[string]reattach{s.Source: entry})
	return "TF_REATTACH_PROVIDERS=" + string(encoded), err == nil
}
