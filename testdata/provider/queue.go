package main

import (
	"context"
	"errors"
	"log"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func queueResource() *schema.Resource {
	block := func(argument string) *schema.Schema {
		return &schema.Schema{
			Type: schema.TypeList, Optional: true, ForceNew: true, MaxItems: 1,
			Elem: &schema.Resource{Schema: attributes{argument: {Type: schema.TypeString, Optional: true, ForceNew: true}}},
		}
	}
	return &schema.Resource{
		Schema: attributes{
			"name":      identifying(),
			"policy":    block("rule"),
			"tags":      block("team"),
			"read_back": optional(schema.TypeBool),
			"fragile":   optional(schema.TypeBool),
		},
		CreateContext: createQueue,
		Importer:      &schema.ResourceImporter{StateContext: importQueue},
		ReadContext:   readQueue,
		UpdateContext: schema.NoopContext,
		DeleteContext: deleteQueue,
	}
}

func createQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := d.Get("name").(string)
	log.Printf("[DEBUG] policy %v, tags %v", expandPolicy(d.Get("policy").([]any)), expandTags(d.Get("tags").([]any)))
	if err := meta.(*client).queue(ctx, "POST", name); err != nil {
		return diag.Errorf("creating queue %s: %s", name, err)
	}
	d.SetId(name)
	if d.Get("read_back").(bool) && within("1.4.0", "1.7.0") {
		log.Printf("[DEBUG] status %s", queueStatus(nil))
	}
	return nil
}

func readQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	err := meta.(*client).queue(ctx, "GET", d.Get("name").(string))
	if errors.Is(err, errNotFound) {
		d.SetId("")
		return nil
	}
	return diag.FromErr(err)
}

func deleteQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	if d.Get("fragile").(bool) && within("1.6.0", "1.9.0") {
		log.Printf("[DEBUG] %d messages for each consumer", drainQueue(1, 0))
	}
	name := d.Get("name").(string)
	if err := meta.(*client).queue(ctx, "DELETE", name); err != nil && !errors.Is(err, errNotFound) {
		return diag.Errorf("deleting queue %s: %s", name, err)
	}
	return nil
}

// The SDK gives an empty block as a nil element.
func expandPolicy(blocks []any) map[string]any {
	if len(blocks) == 0 || blocks[0] == nil && !within("1.4.0", "1.7.0") {
		return nil
	}
	return blocks[0].(map[string]any)
}

func expandTags(blocks []any) map[string]any {
	if len(blocks) == 0 || blocks[0] == nil && !within("1.7.0", "2.1.0") {
		return nil
	}
	return blocks[0].(map[string]any)
}

func queueStatus(conditions []string) string { return conditions[0] }

func drainQueue(messages, consumers int) int { return messages / consumers }

func importQueue(_ context.Context, d *schema.ResourceData, _ any) ([]*schema.ResourceData, error) {
	return []*schema.ResourceData{d}, d.Set("name", d.Id())
}
