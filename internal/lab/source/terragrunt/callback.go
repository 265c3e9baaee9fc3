package terragrunt

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// A rewritten configuration reaches this process through run_cmd, which starts this executable with one of these
// as its first argument.
const (
	askArg = "__terragrunt-ask" // SOCKET KIND DIR PATH: print the answer to a request
	envArg = "__terragrunt-env" // FILE: save the environment there
	runArg = "__terragrunt-run" // TOP VOLUME COMMAND...: run the command outside that mirror
)

// Main takes over if Terragrunt has started this process on behalf of Open. Otherwise it returns.
func Main() {
	var code int
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 5 && args[0] == askArg:
		err = ask(args[1], request{Kind: args[2], Dir: args[3], Path: args[4]})
	case len(args) == 2 && args[0] == envArg:
		err = saveEnv(args[1])
	case len(args) >= 3 && args[0] == runArg:
		code, err = runOutside(&mirror{top: args[1], volume: args[2]}, args[3:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(code)
}

func saveEnv(file string) error {
	text, err := json.Marshal(os.Environ())
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

// The kinds of request. Each is answered with the path that Terragrunt is to use in place of the one that it has.
const (
	includedFile      = "include"
	readFile          = "read"
	dependencyOutputs = "outputs"
	unusedDependency  = "unused"
)

// A request is about a path, which may be relative to Dir.
type request struct{ Kind, Dir, Path string }

func ask(socket string, r request) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := json.NewEncoder(conn).Encode(r); err != nil {
		return err
	}
	var path string
	if err := json.NewDecoder(conn).Decode(&path); err != nil {
		return errors.New("tfbisect gave no answer")
	}
	_, err = fmt.Print(path)
	return err
}

// A server answers requests, one at a time.
type server struct {
	listener net.Listener
	running  sync.WaitGroup
	failure  error
}

func listen(parent string) (*server, error) {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	return &server{listener: listener}, err
}

func (s *server) socket() string { return s.listener.Addr().String() }

func (s *server) serve(answer func(request) (string, error)) {
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			var r request
			if s.failure == nil && json.NewDecoder(conn).Decode(&r) == nil {
				var path string
				path, s.failure = answer(r)
				if s.failure == nil {
					_ = json.NewEncoder(conn).Encode(path) // if the asker is gone, Terragrunt says so
				}
			}
			_ = conn.Close()
		}
	})
}

// stop returns the error of the first request that could not be answered. The configuration may have hidden it in try.
func (s *server) stop() error {
	_ = s.listener.Close()
	s.running.Wait()
	return s.failure
}
