package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// bucketResource has an identity, whose schema changes from release to release.
func bucketResource() *schema.Resource {
	r := stateOnly(attributes{"name": identifying()})
	if within("", "2.1.0") {
		return r
	}
	identity := attributes{"name": {Type: schema.TypeString, RequiredForImport: true}}
	if within("2.2.0", "2.4.0") {
		identity["region"] = &schema.Schema{Type: schema.TypeString, OptionalForImport: true}
	}
	r.Identity = &schema.ResourceIdentity{SchemaFunc: func() attributes { return identity }}
	if within("3.0.0", "") {
		r.Identity.Version = 1
		r.Identity.IdentityUpgraders = []schema.IdentityUpgrader{{
			Upgrade: func(_ context.Context, old map[string]any, _ any) (map[string]any, error) {
				return map[string]any{"name": old["name"]}, nil
			},
		}}
	}
	r.CreateContext, r.ReadContext = identifyBucket, identifyBucket
	return r
}

func identifyBucket(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	d.SetId("sample")
	identity, err := d.Identity()
	if err != nil {
		return diag.FromErr(err)
	}
	return diag.FromErr(identity.Set("name", d.Get("name")))
}
