package record

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/process"
)

// A keeper writes the providers' calls to a file. After a fault it writes no more, and their traffic goes on.
type keeper struct {
	dir      string                      // holds all that has been taken for the recording
	watchers map[string]*traffic.Watcher // by the provider's type
	open     sync.WaitGroup              // the connections being watched

	mu       sync.Mutex
	file     *os.File
	calls    *har.Writer
	scrubber *har.Scrubber
	gaps     map[string]bool
	fault    string
	closing  bool // once set, no new connection is watched
}

func newKeeper(o forwarderConfig, authority *traffic.Authority) (*keeper, error) {
	dir := filepath.Join(o.Dir, takenDir)
	file, err := os.OpenFile(filepath.Join(dir, callsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	k := &keeper{
		dir: dir, file: file, calls: har.NewWriter(file), scrubber: har.NewScrubber(o.Credentials),
		watchers: map[string]*traffic.Watcher{}, gaps: map[string]bool{},
	}
	for provider, treatment := range o.Choice {
		w := &traffic.Watcher{
			Route: traffic.UsersRoute(os.Environ()), Provider: provider, Dir: dir, Keep: k.keep,
			Missed: func(address, why string) { k.gap("Calls to %s were not recorded: %s.", address, why) },
		}
		if treatment == decrypted {
			w.Authority = authority
		} else {
			w.Route = w.Route.AsPlainHTTP() // whatever comes has come by HTTP_PROXY
		}
		if traffic.IsAWS(provider) {
			w.Roots = traffic.AWSRoots(os.Getenv)
		}
		k.watchers[provider] = w
	}
	return k, nil
}

// keepReserve gives the recording up as soon as the disk has less room than the command is due.
func (k *keeper) keepReserve(reserve uint64) {
	for range time.Tick(20 * time.Millisecond) {
		if err := checkReserve(k.dir, reserve); err != nil {
			k.fail(err.Error())
			return
		}
	}
}

// serve watches a connection if it is a provider's own, and reports whether it did.
func (k *keeper) serve(conn net.Conn, peer traffic.Peer) bool {
	watcher := k.watchers[providerHolding(peer)]
	if watcher == nil {
		return false
	}
	k.mu.Lock()
	ended := k.fault != "" || k.closing
	if !ended {
		k.open.Add(1)
		defer k.open.Done()
	}
	k.mu.Unlock()
	if !ended {
		watcher.Serve(conn)
	}
	return !ended
}

// providerHolding returns the type of the provider whose process has the socket open, or "".
func providerHolding(peer traffic.Peer) string {
	for _, pid := range process.All() {
		if process.Name(pid) != "terraform-provi" || !peer.HeldBy(pid) {
			continue
		}
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		program, _, _ := strings.Cut(string(line), "\x00")
		provider, _ := providerType(program)
		return provider
	}
	return ""
}

func (k *keeper) keep(e *traffic.Exchange) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fault != "" {
		return
	}
	call, err := k.scrubber.Call(e)
	if err == nil {
		err = k.calls.Add(call)
	}
	if errors.Is(err, har.ErrLongReply) {
		k.addGap(fmt.Sprintf("A reply from %s was not recorded: it is over %d MiB.",
			e.Request.URL.Host, traffic.MaxReplyBody>>20))
	} else if err != nil {
		k.end(err.Error())
	}
}

func (k *keeper) gap(format string, args ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.addGap(fmt.Sprintf(format, args...))
}

func (k *keeper) addGap(text string) {
	const most = 20
	if len(k.gaps) < most {
		k.gaps[text] = true
	}
}

func (k *keeper) fail(why string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.end(why)
}

// end gives the space back, since the command may need it for its state.
func (k *keeper) end(why string) {
	if k.fault != "" {
		return
	}
	k.fault = why
	_ = k.file.Close()
	_ = disk.RemoveAll(k.dir)
}

// finish waits for the calls whose replies have passed but which are not written yet.
func (k *keeper) finish() summary {
	k.mu.Lock()
	k.closing = true
	k.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		k.open.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(2 * time.Second): // a server that is still working on a dead provider's request
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	s := summary{Gaps: slices.Sorted(maps.Keys(k.gaps)), AzureLogin: k.scrubber.AzureLogin(), Fault: k.fault}
	if k.fault == "" {
		if err := errors.Join(k.calls.Close(), k.file.Close()); err != nil {
			s.Fault = err.Error()
		}
	}
	k.fault = "the command has ended"
	return s
}
