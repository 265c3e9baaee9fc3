package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// A topic's bugs need an answer from the API.
func topicResource() *schema.Resource {
	return &schema.Resource{
		Schema: attributes{
			"name":     identifying(),
			"orphan":   optional(schema.TypeBool),
			"password": {Type: schema.TypeString, Optional: true, Sensitive: true},
		},
		CreateContext: createTopic,
		ReadContext:   readTopic,
		UpdateContext: schema.NoopContext,
		DeleteContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			_, err := meta.(*client).call(ctx, http.MethodDelete, topicPath(d), nil)
			return diag.FromErr(err)
		},
	}
}

func topicDataSource() *schema.Resource {
	return &schema.Resource{
		Schema: attributes{"name": {Type: schema.TypeString, Required: true}}, ReadContext: readTopic,
	}
}

func topicPath(d *schema.ResourceData) string {
	return "/topics/" + url.PathEscape(d.Get("name").(string))
}

func createTopic(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	c := meta.(*client)
	if _, err := c.call(ctx, http.MethodGet, topicPath(d), nil); err == nil {
		return diag.Errorf("topic %s exists already", d.Get("name"))
	} else if !errors.Is(err, errNotFound) {
		return diag.FromErr(err)
	}
	if d.Get("orphan").(bool) && within("1.4.0", "1.7.0") {
		log.Printf("[DEBUG] owner %s", topicOwner(nil))
	}
	body := map[string]any{"password": d.Get("password")}
	if within("1.6.0", "") {
		body["tier"] = "standard"
		if c.untiered {
			body["tier"] = ""
		}
	}
	if _, err := c.call(ctx, http.MethodPut, topicPath(d), body); err != nil {
		return diag.FromErr(err)
	}
	return readTopic(ctx, d, meta)
}

func readTopic(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	c := meta.(*client)
	d.SetId(d.Get("name").(string))
	if within("2.0.0", "") {
		if _, err := c.call(ctx, http.MethodGet, "/limits", nil); err != nil {
			return diag.FromErr(err)
		}
	}
	reply, err := c.call(ctx, http.MethodGet, topicPath(d), nil)
	if err != nil {
		return diag.FromErr(err)
	}
	var topic struct{ Shards *struct{ Count int } }
	if err := json.Unmarshal(reply, &topic); err != nil {
		return diag.FromErr(err)
	}
	if topic.Shards != nil || within("1.4.0", "1.7.0") {
		log.Printf("[DEBUG] %d shards", countShards(topic.Shards))
	}
	if within("1.8.0", "") {
		_, err = c.call(ctx, http.MethodGet, topicPath(d)+"/tags", nil)
	}
	return diag.FromErr(err)
}

func topicOwner(owners []string) string { return owners[0] }

func countShards(shards *struct{ Count int }) int { return shards.Count }

// call sends JSON to the API, and returns the reply.
func (c *client) call(ctx context.Context, method, path string, body map[string]any) ([]byte, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	return c.exchange(ctx, proxied, method, c.endpoint+path, nil, string(encoded))
}

// logIn trades the secret in the environment for a token.
func (c *client) logIn(ctx context.Context, address string) error {
	secret := os.Getenv("SAMPLE_SECRET")
	if secret == "" {
		return errors.New("SAMPLE_SECRET is not set")
	}
	form := url.Values{"grant_type": {"client_credentials"}, "client_secret": {secret}}
	header := map[string]string{"Content-Type": "application/x-www-form-urlencoded"}
	reply, err := c.exchange(ctx, proxied, http.MethodPost, address, header, form.Encode())
	if err != nil {
		return err
	}
	var issued struct {
		Token string `json:"access_token"`
	}
	if err := json.Unmarshal(reply, &issued); err != nil || issued.Token == "" {
		return fmt.Errorf("no token in %q", reply)
	}
	c.token = issued.Token
	return nil
}
