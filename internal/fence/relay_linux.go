package fence

import (
	"net/http"
	"strings"

	"github.com/tfbisect/tfbisect/internal/plugin"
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
	// Waiting lets the shim keep a dying provider's trace and exit, which
	// Terraform sees as it would the crash itself.
	forward := plugin.Forward(network, address, nil)
	return plugin.NewServer(func(w http.ResponseWriter, r *http.Request) {
		if !isRead(r.RequestURI) {
			beforeChange()
		}
		forward.ServeHTTP(w, r)
	})
}
