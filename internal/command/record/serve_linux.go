package record

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// Main returns unless this process is the forwarder. A program that calls Run must call it first.
func Main() {
	if os.Getenv(forwarderVar) != "" {
		serve()
		os.Exit(0)
	}
}

// serve is the forwarder.
func serve() {
	seen := witnessSignals()
	in := json.NewDecoder(os.Stdin)
	out := json.NewEncoder(os.Stdout)
	var o forwarderConfig
	if in.Decode(&o) != nil {
		return
	}
	var k *keeper
	var ready readiness
	if o.Dir != "" {
		var err error
		if k, ready.Trust, err = listen(o); err != nil {
			ready.Fault = err.Error()
		}
	}
	_ = out.Encode(ready)
	var waiters []func()
	for {
		var m message
		switch err := in.Decode(&m); {
		case err != nil: // tfbisect has been killed, and the command may still need its traffic carried
			if k != nil {
				k.fail("tfbisect was killed")
				for _, ended := range waiters {
					ended()
				}
				_ = os.RemoveAll(o.Dir)
			}
			return
		case m.Command != 0:
			waiters = append(waiters, waiterFor(m.Command))
		case m.Signal != 0:
			_ = out.Encode(seen.lately(m.Signal))
		case m.Finish:
			_ = out.Encode(k.finish())
		}
	}
}

func listen(o forwarderConfig) (k *keeper, trust []string, err error) {
	const inherited = 3
	listener, err := net.FileListener(os.NewFile(inherited, "proxy"))
	if err != nil {
		return nil, nil, err
	}
	authority, err := traffic.NewAuthority()
	if err != nil {
		return nil, nil, err
	}
	if trust, err = authority.Trust(o.Dir, os.Getenv); err != nil {
		return nil, nil, err
	}
	if k, err = newKeeper(o, authority); err != nil {
		return nil, nil, err
	}
	go k.keepReserve(o.Reserve)
	go traffic.Serve(listener, func(conn net.Conn) { admit(conn, k) })
	return k, trust, nil
}

// admit serves one connection. A panic ends that alone, and not the process with all the others.
func admit(conn net.Conn, k *keeper) {
	err := guarded(func() error {
		dispatch(conn, k)
		return nil
	})
	if err != nil {
		_ = conn.Close()
	}
}

// dispatch serves a connection through k if it is a provider's, and else untouched.
// Other users are turned away, as the way on may be a proxy that has the user's password.
func dispatch(conn net.Conn, k *keeper) {
	peer, found := traffic.FindPeer(conn)
	switch {
	case found && peer.UID != os.Geteuid() && peer.UID != 0:
		_ = conn.Close()
	case !found || k == nil || !k.serve(conn, peer):
		unread := traffic.Watcher{Route: traffic.UsersRoute(os.Environ())}
		unread.Serve(conn)
	}
}

// waiterFor returns a function that waits for a process, which need be no child of this one, to end.
func waiterFor(pid int) func() {
	handle, err := unix.PidfdOpen(pid, 0)
	return func() {
		if err != nil { // an old kernel
			for syscall.Kill(pid, 0) == nil {
				time.Sleep(time.Second)
			}
			return
		}
		for ended := []unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}; ; {
			if _, err := unix.Poll(ended, -1); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}
}

// A witness survives the signals that reach its process group, and remembers when they came.
type witness struct{ last sync.Map }

func witnessSignals() *witness {
	w := &witness{}
	caught := make(chan os.Signal, 8)
	signal.Notify(caught, append([]os.Signal{syscall.SIGPIPE, syscall.SIGXFSZ}, relayed...)...)
	go func() {
		for s := range caught {
			w.last.Store(s, time.Now())
		}
	}()
	return w
}

// lately waits a moment, as the signal may still be on its way to this process.
func (w *witness) lately(s syscall.Signal) bool {
	const wait, recent = 500 * time.Millisecond, 3 * time.Second
	for end := time.Now().Add(wait); ; time.Sleep(10 * time.Millisecond) {
		if when, ok := w.last.Load(os.Signal(s)); ok && time.Since(when.(time.Time)) < recent {
			return true
		}
		if time.Now().After(end) {
			return false
		}
	}
}
