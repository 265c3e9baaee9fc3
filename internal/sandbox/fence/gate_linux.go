package fence

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// newGate returns a gate for one provider process, and the variables that make that trust it.
// Only its checked reads go round the tunnel; all else goes through, and ends when that shuts.
func (f *Fence) newGate(policy traffic.Policy, t *tunnel) (_ *traffic.Gate, trust []string, err error) {
	authority, err := traffic.NewAuthority()
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(f.Control, "roots")
	if err != nil {
		return nil, nil, err
	}
	if trust, err = authority.Trust(dir, os.Getenv); err != nil {
		return nil, nil, err
	}
	gate := &traffic.Gate{
		Policy: policy, Authority: authority, Reads: routeBy(t.dial), Others: routeBy(t.dialHeld), IsCut: t.isShut,
		Passed: f.progressMarker(), Refused: f.noteRefused,
	}
	if policy == traffic.AWSReads {
		gate.Roots = traffic.AWSRoots(os.Getenv)
	}
	return gate, trust, nil
}

// routeBy leads to the proxy outside.
func routeBy(dial func() (net.Conn, error)) traffic.Route {
	return traffic.Route{
		Proxy: func(*url.URL) (*url.URL, error) { return &url.URL{Scheme: "http", Host: "tfbisect"}, nil },
		Dial:  func(context.Context, string, string) (net.Conn, error) { return dial() },
	}
}

// progressMarker marks the time of each new read. One that is repeated is a provider waiting in vain.
func (f *Fence) progressMarker() func(traffic.Request) {
	var seen sync.Map
	return func(r traffic.Request) {
		if _, again := seen.LoadOrStore(sha256.Sum256(fmt.Append(r.Body, r, r.URL.RawQuery)), true); !again {
			f.markLatest(lastRead, time.Now())
		}
	}
}

// noteRefused lists a request that the gate has turned away.
func (f *Fence) noteRefused(request string) {
	file, err := os.OpenFile(f.path(refusedFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, _ = file.WriteString(request + "\n")
		_ = file.Close()
	}
	f.markRefusal(time.Now())
}
