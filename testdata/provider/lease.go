package main

import (
	"context"
	"crypto/rand"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// sample_lease is an ephemeral resource without arguments. The SDK has none, so the server answers for it.
var ephemeralSchemas = map[string]*tfprotov5.Schema{"sample_lease": {Block: &tfprotov5.SchemaBlock{
	Attributes: []*tfprotov5.SchemaAttribute{{Name: "value", Type: tftypes.String, Computed: true}},
}}}

func (server) ValidateEphemeralResourceConfig(
	context.Context, *tfprotov5.ValidateEphemeralResourceConfigRequest,
) (*tfprotov5.ValidateEphemeralResourceConfigResponse, error) {
	return &tfprotov5.ValidateEphemeralResourceConfigResponse{}, nil
}

func (server) OpenEphemeralResource(
	context.Context, *tfprotov5.OpenEphemeralResourceRequest,
) (*tfprotov5.OpenEphemeralResourceResponse, error) {
	object := ephemeralSchemas["sample_lease"].ValueType()
	lease := map[string]tftypes.Value{"value": tftypes.NewValue(tftypes.String, "leased-"+rand.Text())}
	result, err := tfprotov5.NewDynamicValue(object, tftypes.NewValue(object, lease))
	return &tfprotov5.OpenEphemeralResourceResponse{Result: &result}, err
}

func (server) CloseEphemeralResource(
	context.Context, *tfprotov5.CloseEphemeralResourceRequest,
) (*tfprotov5.CloseEphemeralResourceResponse, error) {
	return &tfprotov5.CloseEphemeralResourceResponse{}, nil
}
