package runner

import (
	"errors"
	"maps"
	"net"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A Seal puts every command of a job behind a fence that has no network, and
// shows nothing of the user's files or environment. It is for code that is not trusted.
type Seal struct {
	// Env is the whole environment, apart from what the runner itself needs.
	Env map[string]string
	// Home is the home directory, whose bin is on the PATH. It is only read.
	Home string
	// API stands in for every server.
	API interface {
		// Serve speaks HTTP's proxy protocol with one connection of a provider's.
		Serve(net.Conn)
		Activity() traffic.Activity
	}
}

var errSealed = errors.New("a sealed job runs nothing outside the fence")

func (s *Seal) env() map[string]string {
	env := maps.Clone(s.Env)
	if env == nil {
		env = map[string]string{}
	}
	env["HOME"] = s.Home
	env["PATH"] = s.Home + "/bin:/usr/bin:/bin:/usr/sbin:/sbin"
	env["CHECKPOINT_DISABLE"] = "1"
	env["TF_IN_AUTOMATION"] = "1"
	env["TF_INPUT"] = "0"
	env["TF_APPEND_USER_AGENT"] = "" // terraform-exec would pass on the user's
	return env
}
