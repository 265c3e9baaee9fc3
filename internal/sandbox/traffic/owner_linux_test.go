package traffic

import (
	"net"
	"os"
	"testing"
)

func TestFindPeer(t *testing.T) {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	client := must(net.Dial("tcp4", listener.Addr().String()))
	server := must(listener.Accept())
	defer func() { _ = server.Close() }()
	peer, found := FindPeer(server)
	if !found || peer.UID != os.Geteuid() || !peer.HeldBy(os.Getpid()) || peer.HeldBy(os.Getppid()) {
		t.Errorf("got %+v, %t", peer, found)
	}
	// This process still has the other end, which must not count.
	if _ = client.Close(); peer.HeldBy(os.Getpid()) {
		t.Error("a closed socket is still held")
	}
}
