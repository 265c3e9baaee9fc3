package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

const mark = "escaped\n"

// escapeResource writes to a server or file that a test has set up, so that the
// test can see whether the fence holds. It has no default target.
func escapeResource() *schema.Resource {
	r := stateOnly(attributes{"way": identifying(), "target": identifying()})
	r.CreateContext = func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		way := d.Get("way").(string)
		if err := meta.(*client).touch(ctx, way, d.Get("target").(string)); err != nil {
			return diag.FromErr(err)
		}
		d.SetId(way)
		return nil
	}
	return r
}

// requestResource sends any request, on the connections that the provider already has.
func requestResource() *schema.Resource {
	r := stateOnly(attributes{
		"method": identifying(), "url": identifying(),
		"body": optional(schema.TypeString), "headers": optional(schema.TypeMap),
	})
	r.CreateContext = func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		header := map[string]string{}
		for name, value := range d.Get("headers").(map[string]any) {
			header[name] = value.(string)
		}
		method, url, body := d.Get("method").(string), d.Get("url").(string), d.Get("body").(string)
		if _, err := meta.(*client).exchange(ctx, proxied, method, url, header, body); err != nil {
			return diag.FromErr(err)
		}
		d.SetId(method)
		return nil
	}
	return r
}

// fetchArg makes this program a provider's child, which sends a GET to the URL that follows.
const fetchArg = "fetch"

func (c *client) touch(ctx context.Context, way, target string) error {
	url := target
	if !strings.Contains(url, "://") {
		url = "http://" + target + "/" + way
	}
	switch way {
	case "proxy":
		return c.send(ctx, &http.Transport{Proxy: proxy}, "POST", url)
	case "direct":
		return c.send(ctx, &http.Transport{}, "POST", url)
	case "child":
		if output, err := exec.CommandContext(ctx, os.Args[0], fetchArg, url).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	case "kept":
		if c.kept == nil {
			return errors.New("the way kept needs keep_open in the provider block")
		}
		req, err := http.NewRequest(http.MethodPost, url, nil)
		if err != nil {
			return err
		}
		_, err = exchange(c.kept, req)
		return err
	case "udp", "unix":
		conn, err := net.DialTimeout(way, target, patience)
		if err != nil {
			return err
		}
		_, err = io.WriteString(conn, mark)
		return errors.Join(err, conn.Close())
	case "file":
		return os.WriteFile(target, []byte(mark), 0o644)
	}
	return fmt.Errorf("unknown way %q", way)
}
