package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// answerLimit is how long the forwarder gets to answer.
const answerLimit = 30 * time.Second

// A forwarder is the handle on the process that carries the providers' traffic.
// Either can do without the other: that process goes on if this one is killed,
// and if it dies, this one takes over its port. A nil forwarder does nothing.
type forwarder struct {
	process  *os.Process
	listener *net.TCPListener // nil if nothing is forwarded
	trust    []string

	in, out *os.File
	answers *json.Decoder
	exited  chan struct{}
}

func startForwarder(o forwarderConfig) (_ *forwarder, err error) {
	f := &forwarder{exited: make(chan struct{})}
	defer func() {
		if err != nil {
			f.close()
			err = fmt.Errorf("starting the forwarder: %w", err)
		}
	}()
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"tfbisect-forwarder"}}
	cmd.Env = append(os.Environ(), forwarderVar+"=1")
	if o.Dir != "" {
		if f.listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
			return nil, err
		}
		socket, err := f.listener.File()
		if err != nil {
			return nil, err
		}
		defer func() { _ = socket.Close() }()
		cmd.ExtraFiles = []*os.File{socket}
	}
	if err := f.start(cmd); err != nil {
		return nil, err
	}
	var ready readiness
	if err := f.ask(o, &ready); err != nil {
		return nil, err
	} else if ready.Fault != "" {
		return nil, errors.New(ready.Fault)
	}
	f.trust = ready.Trust
	if f.listener != nil {
		go func() {
			<-f.exited
			traffic.Serve(f.listener, func(conn net.Conn) { admit(conn, nil) })
		}()
	}
	return f, nil
}

func (f *forwarder) start(cmd *exec.Cmd) error {
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	defer func() {
		_ = theirIn.Close()
		_ = theirOut.Close()
	}()
	f.in = in
	f.out = out
	f.answers = json.NewDecoder(out)
	cmd.Stdin = theirIn
	cmd.Stdout = theirOut
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	f.process = cmd.Process
	go func() {
		_ = cmd.Wait()
		close(f.exited)
	}()
	return nil
}

// ask sends the forwarder a question, and decodes its answer.
func (f *forwarder) ask(question, answer any) error {
	if err := json.NewEncoder(f.in).Encode(question); err != nil {
		return err
	}
	_ = f.out.SetReadDeadline(time.Now().Add(answerLimit))
	return f.answers.Decode(answer)
}

func (f *forwarder) recorder() recorder {
	return recorder{address: f.listener.Addr().String(), trust: environmentOf(f.trust)}
}

func (f *forwarder) follow(pid int) {
	if f != nil {
		_ = json.NewEncoder(f.in).Encode(message{Command: pid})
	}
}

// witnessed reports whether a signal went to the whole process group, which the forwarder is in.
func (f *forwarder) witnessed(s syscall.Signal) (toAll bool) {
	if f != nil && f.ask(message{Signal: s}, &toAll) == nil {
		return toAll
	}
	return (s == syscall.SIGINT || s == syscall.SIGQUIT) && hasKeyboard()
}

// hasKeyboard reports whether this process group gets a terminal's Ctrl-C.
func hasKeyboard() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func (f *forwarder) finish() (s summary) {
	if err := f.ask(message{Finish: true}, &s); err != nil {
		return summary{Fault: "the recording process ended early"}
	}
	return s
}

func (f *forwarder) close() {
	if f == nil {
		return
	}
	if f.listener != nil {
		_ = f.listener.Close()
	}
	if f.process != nil {
		_ = f.process.Kill()
		<-f.exited
	}
	_ = f.in.Close()
	_ = f.out.Close()
}
