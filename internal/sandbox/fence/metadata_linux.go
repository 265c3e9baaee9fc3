package fence

import (
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/process"
)

// metadataPorts stand, on the fence's loopback, for the metadata servers at which one provider process may log in.
type metadataPorts map[net.Listener]traffic.MetadataServer

// metadataServers are real only for the providers whose own cloud has one.
func (r rules) metadataServers(route traffic.Route) []traffic.MetadataServer {
	switch {
	case r.KeepOpen:
		return traffic.ReplayedMetadataServers(os.Getenv)
	case r.Reads == traffic.FetchesAndLogins:
		isAbsent := func(server traffic.MetadataServer) bool { return server.IsAbsent(route) }
		return slices.DeleteFunc(traffic.MetadataServers(os.Getenv), isAbsent)
	}
	return nil
}

// openMetadataPorts also returns the variables that lead the provider to them.
func openMetadataPorts(servers []traffic.MetadataServer) (ports metadataPorts, env []string, err error) {
	ports = metadataPorts{}
	var addresses []string
	for _, server := range servers {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return nil, nil, err
		}
		ports[listener] = server
		env = append(env, server.MovedTo(listener.Addr().String()))
		addresses = append(addresses, listener.Addr().String())
	}
	if len(addresses) > 0 {
		// A tool such as az may use a proxy even for loopback, and would look for these ports outside the fence.
		direct := strings.Join(addresses, ",")
		env = append(env, "NO_PROXY="+direct, "no_proxy="+direct)
	}
	return ports, env, nil
}

// start passes on the logins of the tunnel's provider and of its credential tools.
// It goes on once the tunnel has shut, as a token may expire.
func (ports metadataPorts) start(t *tunnel, refused func(name string)) {
	for listener, server := range ports {
		go traffic.Serve(listener, func(conn net.Conn) {
			defer func() { _ = conn.Close() }()
			peer, found := traffic.FindPeer(conn)
			family := append(process.ReadTree().Descendants(t.provider), t.provider)
			if found && slices.ContainsFunc(family, peer.HeldBy) {
				server.Serve(conn, routeBy(t.dial), refused)
			}
		})
	}
}

// routeOut is the user's route. A login at a metadata server goes round their proxy, as its client would.
func routeOut(env []string) traffic.Route {
	variables := environ.Split(env)
	servers := traffic.MetadataServers(func(name string) string { return variables[name] })
	route := traffic.UsersRoute(env)
	usersProxy := route.Proxy
	route.Proxy = func(address *url.URL) (*url.URL, error) {
		if slices.ContainsFunc(servers, func(m traffic.MetadataServer) bool { return m.LogsInAt(address) }) {
			return nil, nil
		}
		return usersProxy(address)
	}
	return route
}
