package traffic

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// A Peer is the other end of a TCP connection within this machine, as Linux's /proc shows it.
type Peer struct {
	UID   int
	inode string
}

// FindPeer reports false if the socket cannot be found.
func FindPeer(conn net.Conn) (Peer, bool) {
	theirs := procAddress(conn.RemoteAddr())
	ours := procAddress(conn.LocalAddr())
	if theirs == "" {
		return Peer{}, false
	}
	// The tables change while they are read, so one look may miss a line.
	for range 3 {
		// A dual-stack client, such as Java's, is listed among the IPv6 sockets.
		for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
			if peer, ok := findSocket(table, theirs, ours); ok {
				return peer, true
			}
		}
	}
	return Peer{}, false
}

func procAddress(address net.Addr) string {
	tcp, ok := address.(*net.TCPAddr)
	if !ok || tcp.IP.To4() == nil {
		return ""
	}
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
}

func findSocket(table, local, remote string) (Peer, bool) {
	file, err := os.Open(table)
	if err != nil {
		return Peer{}, false
	}
	defer func() { _ = file.Close() }()
	const localField, remoteField, uidField, inodeField = 1, 2, 7, 9
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		// A socket that has been closed lingers with no inode.
		if len(fields) > inodeField && fields[inodeField] != "0" &&
			strings.HasSuffix(fields[localField], local) && strings.HasSuffix(fields[remoteField], remote) {
			uid, err := strconv.Atoi(fields[uidField])
			return Peer{UID: uid, inode: fields[inodeField]}, err == nil
		}
	}
	return Peer{}, false
}

// HeldBy reports whether a process has the socket open.
func (p Peer) HeldBy(pid int) bool {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if target, _ := os.Readlink(dir + entry.Name()); target == "socket:["+p.inode+"]" {
			return true
		}
	}
	return false
}
