package fence

import (
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/secret/spool"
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

// isWork reports whether a gRPC method has a configured provider read or plan something.
func isWork(path string) bool {
	method := path[strings.LastIndexByte(path, '/')+1:]
	verbs := []string{"Read", "Plan", "Import", "Open", "List", "Move", "Upgrade"}
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return strings.HasPrefix(method, verb)
	})
}

// newRelay returns a server that passes gRPC calls to the provider at the given address. beforeWork has
// returned before any call about a resource is passed on, and beforeChange before any but a read.
func newRelay(network, address string, beforeWork, beforeChange func()) *http.Server {
	// Waiting lets the shim keep a dying provider's trace and exit, which
	// Terraform sees as it would the crash itself.
	forward := plugin.Tap(plugin.Forward(network, address, nil), spool.Address(os.Getenv(plugin.SpoolVar)))
	return plugin.NewServer(func(w http.ResponseWriter, r *http.Request) {
		if isWork(r.RequestURI) {
			beforeWork()
		}
		if !isRead(r.RequestURI) {
			beforeChange()
		}
		forward.ServeHTTP(w, r)
	})
}
