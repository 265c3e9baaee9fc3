package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type cluster struct{ network *network }

type network struct{ subnet string }

func clusterResource() *schema.Resource {
	attrs := attributes{"name": identifying()}
	if !within("1.5.0", "1.6.0") {
		attrs["zone"] = optional(schema.TypeString)
	}
	r := stateOnly(attrs)
	r.ReadContext = readCluster
	if within("2.2.0", "") {
		r.SchemaVersion = 1
		r.StateUpgraders = []schema.StateUpgrader{{
			Type: r.CoreConfigSchema().ImpliedType(),
			Upgrade: func(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
				return state, nil
			},
		}}
	}
	return r
}

func readCluster(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	if subnet := flattenNetwork(&cluster{}); subnet != "" {
		return diag.Errorf("unexpected subnet %s", subnet)
	}
	return nil
}

func flattenNetwork(c *cluster) string {
	if c.network == nil && !within("1.3.0", "1.8.0") {
		return ""
	}
	return c.network.subnet
}
