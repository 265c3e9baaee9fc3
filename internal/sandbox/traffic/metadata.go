package traffic

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A MetadataServer hands out the tokens of a machine's own identity. Its clients ignore the proxy variables,
// but each has a variable that says where the server is:
// https://github.com/googleapis/google-cloud-go/blob/01a83b1c55/compute/metadata/metadata.go
// https://github.com/hashicorp/go-azure-sdk/blob/09f7185472/sdk/auth/managed_identity_authorizer.go
type MetadataServer struct {
	variable string
	address  url.URL // at Azure, with the path of the login
	// token, if set, is handed out here, and no server is asked.
	token string
	// assumed is set for Google's server if no variable names it, so that the machine may have none.
	assumed bool
}

// AzureTokenVariable holds, in a replay, the token that stands for a managed identity's.
const AzureTokenVariable = "TFBISECT_AZURE_TOKEN"

const (
	linkLocalHost  = "169.254.169.254"
	googleVariable = "GCE_METADATA_HOST"
	azureVariable  = "ARM_MSI_ENDPOINT"
	azureLoginPath = "/metadata/identity/oauth2/token"
)

// googleLoginPath matches what Google's clients ask as they log in. The server also has start-up scripts and keys.
var googleLoginPath = lazyregexp.New(`^/computeMetadata/v1/(` +
	`instance/service-accounts/[\w.@-]+/(token|identity|email|scopes)|` +
	`project/(numeric-)?project-id|universe/universe[-_]domain)$`)

// MetadataServers lists those at which the providers of Google and Azure would log in.
func MetadataServers(getenv func(string) string) []MetadataServer {
	google := url.URL{Scheme: "http", Host: cmp.Or(getenv(googleVariable), linkLocalHost)}
	servers := []MetadataServer{{variable: googleVariable, address: google, assumed: getenv(googleVariable) == ""}}
	usual := map[string]string{azureVariable: "http://" + linkLocalHost + azureLoginPath}
	for _, variable := range []string{azureVariable, "MSI_ENDPOINT", "IDENTITY_ENDPOINT"} {
		address, err := url.Parse(cmp.Or(getenv(variable), usual[variable]))
		if err == nil && address.Scheme == "http" && address.Host != "" {
			servers = append(servers, MetadataServer{variable: variable, address: *address})
		}
	}
	return servers
}

// ReplayedMetadataServers lists those that a replay stands in for. Google's providers are given a token instead.
func ReplayedMetadataServers(getenv func(string) string) []MetadataServer {
	token := getenv(AzureTokenVariable)
	if token == "" {
		return nil
	}
	address := url.URL{Scheme: "http", Host: "managed-identity", Path: azureLoginPath}
	return []MetadataServer{{variable: azureVariable, address: address, token: token}}
}

// IsAbsent reports whether the server was only assumed, and does not answer as Google's. Its clients must then not
// be told of it: they would take the machine for one of Google's, and retry the server for a second at each start.
func (m MetadataServer) IsAbsent(route Route) bool {
	if !m.assumed {
		return false
	}
	// The server is on the machine's own host, and elsewhere its address is often silent.
	patience := 200 * time.Millisecond
	product, _ := os.ReadFile("/sys/class/dmi/id/product_name")
	if strings.HasPrefix(string(product), "Google") {
		patience = 5 * time.Second
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	m.address.Path = "/computeMetadata/v1/project/project-id"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.address.String(), nil)
	if err != nil {
		return true
	}
	request.Header.Set("Metadata-Flavor", "Google")
	reply, err := route.transport().RoundTrip(request)
	if err != nil {
		return true
	}
	_ = reply.Body.Close()
	return reply.Header.Get("Metadata-Flavor") != "Google"
}

// MovedTo returns the variable, as NAME=VALUE, that sends the server's clients to another host and port.
func (m MetadataServer) MovedTo(host string) string {
	if m.variable == googleVariable {
		return m.variable + "=" + host
	}
	m.address.Host = host
	return m.variable + "=" + m.address.String()
}

// LogsInAt reports whether a URL is that of a login at this server.
func (m MetadataServer) LogsInAt(address *url.URL) bool {
	if address.Scheme != m.address.Scheme || address.Host != m.address.Host {
		return false
	}
	if m.variable == googleVariable {
		return googleLoginPath.MatchString(address.Path) && path.Clean(address.Path) == address.Path
	}
	return address.Path == cmp.Or(m.address.Path, "/")
}

func (m MetadataServer) isLogin(r Request) bool {
	// Azure's Cloud Shell takes a login as a form.
	posted := m.variable != googleVariable && r.Method == http.MethodPost && r.IsForm()
	return (r.Method == http.MethodGet || posted) && checkPlain(r) == nil && m.LogsInAt(r.URL)
}

// Serve serves a client that takes this for the server. Only logins go on, and refused is told of all else.
func (m MetadataServer) Serve(client net.Conn, route Route, refused func(name string)) {
	onward := relay(route.transport())
	serveHTTP(client, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme = m.address.Scheme
		r.URL.Host = m.address.Host
		r.Host = m.address.Host
		switch request := peek(r); {
		case !m.isLogin(request):
			refused(request.String())
			Refuse(w, request, "only a login passes the fence to a metadata server")
		case m.token != "":
			const day = "86400"
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(map[string]string{"access_token": m.token, "token_type": "Bearer", "expires_in": day})
		default:
			onward.ServeHTTP(w, r)
		}
	}))
}

// AsksManagedIdentity reports whether the request asks for the token of one of Azure's managed identities.
func (r Request) AsksManagedIdentity() bool {
	return r.Method == http.MethodGet && r.Header.Get("Metadata") == "true" && r.URL.Query().Has("resource")
}
