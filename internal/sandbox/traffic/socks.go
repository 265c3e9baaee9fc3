package traffic

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// SOCKS 5 (RFC 1928) is how plain HTTP reaches the recorder. Unlike an HTTP proxy, it is told where a request was
// going apart from its Host header, and can say that a connection failed without making up a reply.
const (
	socksVersion = 5
	socksConnect = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4
)

var errNotSOCKS = errors.New("this is no SOCKS 5 request for a connection")

// readSOCKS greets a client, and returns the address that it asks for.
func readSOCKS(client io.Writer, from *bufio.Reader) (address string, err error) {
	read := func(size int) []byte {
		field := make([]byte, size)
		if err == nil {
			_, err = io.ReadFull(from, field)
		}
		return field
	}
	const noLogin = 0
	greeting := read(2)
	if !slices.Contains(read(int(greeting[1])), noLogin) || greeting[0] != socksVersion {
		return "", errNotSOCKS
	}
	_, _ = client.Write([]byte{socksVersion, noLogin}) // a failure shows in the next read
	request := read(4)
	var host string
	switch request[3] {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(read(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(read(16))).String()
	case socksName:
		host = string(read(int(read(1)[0])))
	}
	port := binary.BigEndian.Uint16(read(2))
	if err != nil || host == "" || request[1] != socksConnect {
		return "", errNotSOCKS
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port))), nil
}

// answerSOCKS tells the client whether its connection is open, and reports that.
func answerSOCKS(client io.Writer, failure error) bool {
	_, err := client.Write([]byte{socksVersion, socksReply(failure), 0, socksIPv4, 0, 0, 0, 0, 0, 0})
	return err == nil && failure == nil
}

func socksReply(failure error) byte {
	const succeeded, networkUnreachable, hostUnreachable, refused = 0, 3, 4, 5
	switch {
	case failure == nil:
		return succeeded
	case strings.Contains(failure.Error(), "connection refused"): // the user's own proxy gives only these words
		return refused
	case errors.Is(failure, syscall.ENETUNREACH):
		return networkUnreachable
	}
	return hostUnreachable
}
