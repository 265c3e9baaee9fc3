package fence

import (
	"net"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// serveProxy runs the far end of the tunnels, outside the fence: an HTTP proxy
// that decrypts nothing and goes through the proxies that env names.
func serveProxy(listener net.Listener, env []string) (stop func()) {
	go traffic.Serve(listener, routeOut(env).Tunnel)
	return func() { _ = listener.Close() }
}

// listen opens the socket to which the shims pass their providers' connections.
func (f *Fence) listen() (listener *net.UnixListener, err error) {
	err = f.withProxyAddr(func(addr *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", addr)
		if err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

// Answer hands a sealed fence's connections to serve, in this process, until stop is called.
func (f *Fence) Answer(serve func(net.Conn)) (stop func(), err error) {
	listener, err := f.listen()
	if err != nil {
		return nil, f.broken(err)
	}
	go traffic.Serve(listener, serve)
	return func() { _ = listener.Close() }, nil
}
