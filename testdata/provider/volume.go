package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// A volume's bug lies in a request that the API accepts, and shows in the reply.
func volumeResource() *schema.Resource {
	r := stateOnly(attributes{"name": identifying()})
	r.CreateContext = createVolume
	return r
}

func createVolume(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	c := meta.(*client)
	name := d.Get("name").(string)
	path := "/volumes/" + url.PathEscape(name)
	body := map[string]any{"class": "fast"}
	if within("1.4.0", "1.7.0") {
		body["class"] = "slow"
	}
	if within("1.9.0", "") {
		body["class"] = "fastest"
	}
	if within("1.5.0", "") {
		body["shared"] = false
	}
	if _, err := c.call(ctx, http.MethodPut, path, body); err != nil {
		return diag.FromErr(err)
	}
	reply, err := c.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return diag.FromErr(err)
	}
	var volume struct{ Made struct{ Class string } }
	if err := json.Unmarshal(reply, &volume); err != nil {
		return diag.FromErr(err)
	}
	class := volume.Made.Class
	if class != "fast" && (class != "slow" || within("", "1.9.0")) {
		return diag.Errorf("volume %s is not as it was planned", name)
	}
	d.SetId(name)
	return nil
}
