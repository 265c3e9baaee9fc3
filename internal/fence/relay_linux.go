package fence

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"
)

// isRead reports whether a gRPC method is one that a plan may call too, or
// part of the plugin machinery. Anything else, known or not, may be a change.
func isRead(path string) bool {
	switch path {
	case "/plugin.GRPCStdio/StreamStdio", "/plugin.GRPCBroker/StartStream", "/plugin.GRPCController/Shutdown",
		"/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch":
		return true
	}
	method, ok := strings.CutPrefix(path, "/tfplugin5.Provider/")
	if !ok {
		method, ok = strings.CutPrefix(path, "/tfplugin6.Provider/")
	}
	switch method {
	case "GetMetadata", "GetSchema", "GetProviderSchema", "GetResourceIdentitySchemas", "GetFunctions",
		"PrepareProviderConfig", "ValidateProviderConfig", "ValidateResourceTypeConfig", "ValidateResourceConfig",
		"ValidateDataSourceConfig", "ValidateDataResourceConfig", "ValidateEphemeralResourceConfig",
		"ValidateListResourceConfig", "ValidateActionConfig",
		"Configure", "ConfigureProvider", "Stop", "StopProvider", "CallFunction",
		"UpgradeResourceState", "UpgradeResourceIdentity", "MoveResourceState", "ImportResourceState",
		"ReadResource", "ReadDataSource", "ListResource", "GenerateResourceConfig", "PlanResourceChange", "PlanAction",
		"OpenEphemeralResource", "RenewEphemeralResource", "CloseEphemeralResource":
		return ok
	}
	return false
}

// newRelay returns a server that passes gRPC calls to the provider at the given
// address. beforeChange has returned before any call but a read is passed on.
func newRelay(network, address string, beforeChange func()) *http.Server {
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "provider" },
		Transport: &http.Transport{
			Protocols:          &h2c,
			DisableCompression: true,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return (&net.Dialer{}).DialContext(ctx, network, address)
			},
		},
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) {
			// The provider is most likely dying. Waiting lets the shim keep its
			// trace and exit, which Terraform sees as it would the crash itself.
			select {
			case <-r.Context().Done():
			case <-time.After(2 * time.Second):
			}
			w.WriteHeader(http.StatusServiceUnavailable)
		},
	}
	return &http.Server{
		Protocols: &h2c,
		// The default of 250 would queue calls at a high -parallelism.
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: 1 << 16},
		ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !isRead(r.RequestURI) {
				beforeChange()
			}
			forward.ServeHTTP(w, r)
		}),
	}
}
