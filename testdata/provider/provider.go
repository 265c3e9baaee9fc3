package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

type attributes = map[string]*schema.Schema

func provider() *schema.Provider {
	p := &schema.Provider{
		Schema: attributes{
			"endpoint":  optional(schema.TypeString),
			"token":     {Type: schema.TypeString, Optional: true, Sensitive: true},
			"retry":     optional(schema.TypeBool),
			"untiered":  optional(schema.TypeBool),
			"auth_url":  optional(schema.TypeString),
			"login_url": optional(schema.TypeString),
			"keep_open": optional(schema.TypeString),
		},
		ResourcesMap: map[string]*schema.Resource{
			"sample_bucket":  bucketResource(),
			"sample_cluster": clusterResource(),
			"sample_host":    hostResource(),
			"sample_queue":   queueResource(),
			"sample_token":   tokenResource(),
			"sample_topic":   topicResource(),
			"sample_volume":  volumeResource(),
			"sample_request": requestResource(),
			"sample_escape":  escapeResource(),
			"sample_fault":   faultResource(),
		},
		DataSourcesMap: map[string]*schema.Resource{
			"sample_fault": faultDataSource(), "sample_topic": topicDataSource(), "sample_probe": probeDataSource(),
		},
		ConfigureContextFunc: configure,
	}
	if within("1.2.0", "") {
		p.ResourcesMap["sample_manifest"] = manifestResource()
	}
	return p
}

func configure(ctx context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
	c := &client{endpoint: d.Get("endpoint").(string), token: d.Get("token").(string), retry: d.Get("retry").(bool)}
	c.untiered = d.Get("untiered").(bool)
	if url := d.Get("login_url").(string); url != "" {
		if err := c.logIn(ctx, url); err != nil {
			return nil, diag.Errorf("logging in: %s", err)
		}
	}
	if url := d.Get("auth_url").(string); url != "" {
		if err := c.request(ctx, "GET", url); err != nil {
			return nil, diag.Errorf("authenticating: %s", err)
		}
	}
	if address := d.Get("keep_open").(string); address != "" {
		var err error
		if c.kept, err = dialKept(address); err != nil {
			return nil, diag.Errorf("opening a connection to keep: %s", err)
		}
	}
	return c, nil
}

func optional(t schema.ValueType) *schema.Schema { return &schema.Schema{Type: t, Optional: true} }

func identifying() *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Required: true, ForceNew: true}
}

// stateOnly is a resource that exists nowhere but in the state.
func stateOnly(attrs attributes) *schema.Resource {
	r := &schema.Resource{
		Schema: attrs,
		CreateContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("sample")
			return nil
		},
		ReadContext:   schema.NoopContext,
		DeleteContext: schema.NoopContext,
	}
	for _, a := range attrs {
		if !a.ForceNew {
			r.UpdateContext = schema.NoopContext
		}
	}
	return r
}
