package main

import (
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A server changes the answers that the SDK gives by itself.
type server struct{ *schema.GRPCProviderServer }

func newServer() tfprotov5.ProviderServer { return server{schema.NewGRPCProviderServer(provider())} }

func (s server) GetProviderSchema(
	ctx context.Context, req *tfprotov5.GetProviderSchemaRequest,
) (*tfprotov5.GetProviderSchemaResponse, error) {
	resp, err := s.GRPCProviderServer.GetProviderSchema(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.EphemeralResourceSchemas = ephemeralSchemas
	if from, until, ok := strings.Cut(os.Getenv("SAMPLE_BROKEN_SCHEMA"), ","); ok && within(from, until) {
		resp.Diagnostics = append(resp.Diagnostics, &tfprotov5.Diagnostic{
			Severity: tfprotov5.DiagnosticSeverityError,
			Summary:  "planted schema fault",
		})
	}
	return resp, nil
}

// errUnknownMethod is how a provider answers a call that is newer than its SDK.
var errUnknownMethod = status.Error(codes.Unimplemented, "unknown method for service tfplugin5.Provider")

func hasIdentityCalls() bool { return within("2.0.0-rc1", "") }

func (s server) GetResourceIdentitySchemas(
	ctx context.Context, req *tfprotov5.GetResourceIdentitySchemasRequest,
) (*tfprotov5.GetResourceIdentitySchemasResponse, error) {
	if !hasIdentityCalls() {
		return nil, errUnknownMethod
	}
	return s.GRPCProviderServer.GetResourceIdentitySchemas(ctx, req)
}

func (s server) UpgradeResourceIdentity(
	ctx context.Context, req *tfprotov5.UpgradeResourceIdentityRequest,
) (*tfprotov5.UpgradeResourceIdentityResponse, error) {
	if !hasIdentityCalls() {
		return nil, errUnknownMethod
	}
	return s.GRPCProviderServer.UpgradeResourceIdentity(ctx, req)
}
