package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

// sample_lease is an ephemeral resource without arguments. The SDK has none, so the server answers for it.
var ephemeralSchemas = map[string]*tfprotov5.Schema{"sample_lease": {Block: &tfprotov5.SchemaBlock{}}}

func (server) ValidateEphemeralResourceConfig(
	context.Context, *tfprotov5.ValidateEphemeralResourceConfigRequest,
) (*tfprotov5.ValidateEphemeralResourceConfigResponse, error) {
	return &tfprotov5.ValidateEphemeralResourceConfigResponse{}, nil
}

func (server) OpenEphemeralResource(
	_ context.Context, req *tfprotov5.OpenEphemeralResourceRequest,
) (*tfprotov5.OpenEphemeralResourceResponse, error) {
	return &tfprotov5.OpenEphemeralResourceResponse{Result: req.Config}, nil
}

func (server) CloseEphemeralResource(
	context.Context, *tfprotov5.CloseEphemeralResourceRequest,
) (*tfprotov5.CloseEphemeralResourceResponse, error) {
	return &tfprotov5.CloseEphemeralResourceResponse{}, nil
}
