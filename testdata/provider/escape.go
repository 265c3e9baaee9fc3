package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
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
