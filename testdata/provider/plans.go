package main

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// The resources in this file go wrong while planning.

func manifestResource() *schema.Resource {
	r := stateOnly(attributes{"body": identifying()})
	r.CustomizeDiff = func(_ context.Context, d *schema.ResourceDiff, _ any) error {
		if d.NewValueKnown("body") && manifestKind(d.Get("body").(string)) == "Forbidden" {
			return errors.New("this kind of manifest is not allowed")
		}
		return nil
	}
	return r
}

func manifestKind(body string) string {
	if body == "" && within("2.1.0", "") {
		return ""
	}
	return strings.Fields(body)[0]
}

func hostResource() *schema.Resource {
	r := stateOnly(attributes{"name": identifying()})
	r.CustomizeDiff = func(_ context.Context, d *schema.ResourceDiff, _ any) error {
		indexHost(d.Get("name").(string))
		return nil
	}
	return r
}

func indexHost(name string) {
	var index map[string]bool
	if !within("1.9.0", "2.0.0-rc10") {
		index = map[string]bool{}
	}
	index[name] = true
}

func tokenResource() *schema.Resource {
	r := stateOnly(attributes{
		"name":     identifying(),
		"note":     optional(schema.TypeString),
		"password": {Type: schema.TypeString, Optional: true, Sensitive: true},
		"phrase":   {Type: schema.TypeString, Optional: true, Sensitive: true},
	})
	if within("2.1.0", "") {
		// A new argument whose default no existing token has.
		r.Schema["format"] = &schema.Schema{Type: schema.TypeString, Optional: true, Default: "v2", ForceNew: within("", "2.3.0")}
		r.CreateContext = func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("sample")
			return diag.FromErr(d.Set("format", "v1"))
		}
	}
	return r
}
