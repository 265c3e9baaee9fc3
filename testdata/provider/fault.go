package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// The plugin server replaces os.Stdout and os.Stderr once it starts.
var stdout, stderr = os.Stdout, os.Stderr

func faultAttributes() attributes {
	return attributes{
		"mode":     {Type: schema.TypeString, Required: true},
		"from":     optional(schema.TypeString),
		"until":    optional(schema.TypeString),
		"message":  optional(schema.TypeString),
		"counter":  optional(schema.TypeString),
		"every":    optional(schema.TypeInt),
		"delay_ms": optional(schema.TypeInt),
		"phrase":   {Type: schema.TypeString, Optional: true, Sensitive: true},
	}
}

func faultDataSource() *schema.Resource {
	return &schema.Resource{Schema: faultAttributes(), ReadContext: misbehave}
}

func faultResource() *schema.Resource {
	r := stateOnly(faultAttributes())
	r.CreateContext = misbehave
	r.ReadContext = func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		if d.Get("mode") == "leak" && affected(d) {
			leakPhrase(d.Get("phrase").(string))
		}
		if d.Get("mode") == "echo" && affected(d) {
			raiseFault(os.ExpandEnv(d.Get("message").(string)))
		}
		return nil
	}
	return r
}

func affected(d *schema.ResourceData) bool {
	delay := d.Get("delay_ms").(int)
	time.Sleep(time.Duration(delay) * time.Millisecond)
	return within(d.Get("from").(string), d.Get("until").(string))
}

func misbehave(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	mode := d.Get("mode").(string)
	message := cmp.Or(d.Get("message").(string), "planted fault")
	if !affected(d) {
		mode = "none"
	}
	if mode == "flaky" || mode == "race" {
		due, err := isDue(d.Get("counter").(string), d.Get("every").(int))
		if err != nil {
			return diag.FromErr(err)
		}
		if !due {
			mode = "none"
		}
	}
	switch mode {
	case "none", "leak", "echo":
	case "panic":
		raiseFault(os.ExpandEnv(message))
	case "other_panic":
		raiseOtherFault(os.ExpandEnv(message))
	case "flaky":
		raiseFlakyFault(message)
	case "race":
		shared := map[int]int{}
		for range 4 {
			go writeShared(shared)
		}
		time.Sleep(time.Hour)
	case "error":
		dir, _ := os.Getwd()
		id := make([]byte, 16)
		rand.Read(id)
		return diag.Errorf("%s (request id %x-%x-%x-%x-%x, at %s, in %s)", message,
			id[:4], id[4:6], id[6:8], id[8:10], id[10:], time.Now().UTC().Format(time.RFC3339Nano), dir)
	case "hang":
		time.Sleep(24 * time.Hour)
	case "flood":
		for lines := strings.Repeat(message+"\n", 100); ; {
			_, _ = fmt.Fprint(stderr, lines)
			_, _ = fmt.Fprint(stdout, lines)
		}
	case "exit":
		os.Exit(1)
	default:
		return diag.Errorf("unknown mode %q", mode)
	}
	d.SetId("sample")
	return nil
}

// isDue counts a call by appending one byte to the counter file, which is safe
// when several processes share it.
func isDue(counter string, every int) (bool, error) {
	if counter == "" {
		return true, nil
	}
	f, err := os.OpenFile(counter, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.WriteString("."); err != nil {
		return false, err
	}
	calls, err := f.Seek(0, io.SeekCurrent)
	return calls%int64(max(every, 1)) == 0, err
}

func raiseFault(message string) { panic(message) }

func raiseOtherFault(message string) { panic(message) }

func raiseFlakyFault(message string) { panic(message) }

func leakPhrase(phrase string) { panic("cannot parse phrase " + phrase) }

func writeShared(shared map[int]int) {
	for i := 0; ; i++ {
		shared[i%1024] = i
	}
}
