package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// probeDataSource keeps what it sees of a server, as the http and tls providers do.
func probeDataSource() *schema.Resource {
	computed := func() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Computed: true} }
	return &schema.Resource{
		Schema: attributes{
			"url":         {Type: schema.TypeString, Required: true},
			"host":        optional(schema.TypeString),
			"roots":       optional(schema.TypeString),
			"api":         optional(schema.TypeBool),
			"reply":       computed(),
			"certificate": computed(),
			"hidden":      {Type: schema.TypeString, Computed: true, Sensitive: true},
		},
		ReadContext: func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			return diag.FromErr(probe(ctx, d))
		},
	}
}

func probe(ctx context.Context, d *schema.ResourceData) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.Get("url").(string), nil)
	if err != nil {
		return err
	}
	request.Host = d.Get("host").(string)
	transport := &http.Transport{Proxy: proxyByScheme, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{}}
	if roots := d.Get("roots").(string); roots != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(roots))
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	d.SetId("probe")
	_ = d.Set("hidden", reply.Header.Get("Hidden"))
	if reply.TLS != nil && !d.Get("api").(bool) {
		_ = d.Set("certificate", fmt.Sprintf("%x", sha256.Sum256(reply.TLS.PeerCertificates[0].Raw)))
	}
	return d.Set("reply", fmt.Sprintf("%s %s", reply.Status, body))
}

// proxyByScheme is http.ProxyFromEnvironment, but for loopback hosts too.
func proxyByScheme(request *http.Request) (*url.URL, error) {
	address := os.Getenv(strings.ToUpper(request.URL.Scheme) + "_PROXY")
	if address == "" {
		return nil, nil
	}
	return url.Parse(address)
}
