package remotestate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	svchost "github.com/hashicorp/terraform-svchost"
)

const (
	maxState    = 1 << 30
	maxDocument = 16 << 20
)

var (
	errNotFound = errors.New("not found")
	// transport is replaced in tests, to trust their server's certificate.
	transport = http.DefaultTransport
)

// hostedAPI reads from HCP Terraform or Terraform Enterprise. The CLI is not used
// there, because it creates a workspace that is missing.
type hostedAPI struct {
	host, token string
	client      *retryablehttp.Client
}

func pullHosted(ctx context.Context, req Request, s settings) ([]byte, error) {
	host, org := s.text("hostname"), s.text("organization")
	if req.Backend.Type == "cloud" {
		host, org = cmp.Or(host, os.Getenv("TF_CLOUD_HOSTNAME")), cmp.Or(org, os.Getenv("TF_CLOUD_ORGANIZATION"))
	}
	if org == "" {
		return nil, errors.New("it names no organization; set one in the block, with TF_CLOUD_ORGANIZATION or with --backend-config")
	}
	name, err := hostedWorkspace(req, s)
	if err != nil {
		return nil, err
	}
	api, err := newHostedAPI(cmp.Or(host, "app.terraform.io"), s.text("token"), req.Token)
	if err != nil {
		return nil, err
	}
	base, err := api.discover(ctx)
	if err != nil {
		return nil, err
	}
	var doc struct {
		Data struct {
			ID         string
			Attributes struct {
				Download  string `json:"hosted-state-download-url"`
				Resources int    `json:"resource-count"`
			}
		}
	}
	err = api.getJSON(ctx, base.JoinPath("organizations", url.PathEscape(org), "workspaces", url.PathEscape(name)), &doc)
	if errors.Is(err, errNotFound) {
		return nil, fmt.Errorf("%s has no workspace %q in organization %q that your token can see; check --workspace, or run `terraform login %s`", api.host, name, org, api.host)
	} else if err != nil {
		return nil, err
	}
	err = api.getJSON(ctx, base.JoinPath("workspaces", url.PathEscape(doc.Data.ID), "current-state-version"), &doc)
	switch { // the API also answers 404 for what a token may not read
	case errors.Is(err, errNotFound) && doc.Data.Attributes.Resources == 0:
		return nil, nil
	case errors.Is(err, errNotFound), err == nil && doc.Data.Attributes.Download == "":
		return nil, fmt.Errorf("your token may not download the state of workspace %q; ask for permission to read state versions", name)
	case err != nil:
		return nil, err
	}
	download, err := base.Parse(doc.Data.Attributes.Download)
	if err != nil {
		return nil, fmt.Errorf("%s gave no valid address for the state; %s", api.host, useCopy)
	}
	return api.get(ctx, download, maxState)
}

// hostedWorkspace turns the local workspace's name into the service's.
func hostedWorkspace(req Request, s settings) (string, error) {
	var name, prefix string
	for _, block := range s.objects("workspaces") {
		name, prefix = block.text("name"), block.text("prefix")
	}
	switch {
	case name != "" && (req.Workspace == defaultWorkspace || req.Workspace == name):
		return name, nil
	case name != "":
		return "", fmt.Errorf("it names only workspace %q, not %q; leave out --workspace and TF_WORKSPACE", name, req.Workspace)
	case req.Workspace == defaultWorkspace:
		return "", errors.New("it covers several workspaces and none is selected; choose one with --workspace")
	}
	return prefix + req.Workspace, nil
}

func newHostedAPI(name, token string, lookup func(string) (string, error)) (*hostedAPI, error) {
	host, err := svchost.ForComparison(name)
	if err != nil {
		return nil, fmt.Errorf("its hostname %q is not valid (%w); correct it", name, err)
	}
	if token == "" && lookup != nil {
		if token, err = lookup(host.String()); err != nil {
			return nil, err
		}
	}
	if token == "" {
		return nil, fmt.Errorf("there is no token for %s; run `terraform login %s`, or %s", host, host, useCopy)
	}
	client := retryablehttp.NewClient()
	client.HTTPClient = &http.Client{Transport: transport, Timeout: 10 * time.Minute}
	client.Logger, client.RetryMax = nil, 3
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return &hostedAPI{host.String(), token, client}, nil
}

func (a *hostedAPI) discover(ctx context.Context) (*url.URL, error) {
	at := &url.URL{Scheme: "https", Host: a.host, Path: "/.well-known/terraform.json"}
	var services struct {
		API string `json:"tfe.v2"`
	}
	if err := a.getJSON(ctx, at, &services); err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	base, err := at.Parse(services.API)
	if err != nil || services.API == "" {
		return nil, fmt.Errorf("%s does not offer the HCP Terraform API; check the hostname, or %s", a.host, useCopy)
	}
	a.host = base.Host // the token is meant for wherever the host says its API is
	return base, nil
}

func (a *hostedAPI) getJSON(ctx context.Context, at *url.URL, into any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	body, err := a.get(ctx, at, maxDocument)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s gave an answer that is not the API's (%w); check the hostname and your proxy", at.Host, err)
	}
	return nil
}

// get keeps the address out of its errors, since a download's address is itself a credential.
func (a *hostedAPI) get(ctx context.Context, at *url.URL, limit int64) ([]byte, error) {
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	if at.Scheme == "https" && at.Host == a.host {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	resp, err := a.client.Do(req)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, fmt.Errorf("cannot reach %s (%w); check the network, or %s", at.Host, err, useCopy)
	}
	defer func() { _ = resp.Body.Close() }()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s answered: %w", at.Host, errNotFound)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s refused the token (%s); run `terraform login %s`", at.Host, resp.Status, a.host)
	default:
		return nil, fmt.Errorf("%s answered %s; try again later, or %s", at.Host, resp.Status, useCopy)
	}
	var body []byte
	if resp.ContentLength <= limit {
		if body, err = io.ReadAll(io.LimitReader(resp.Body, limit+1)); err != nil {
			return nil, fmt.Errorf("the download from %s broke off (%w); try again", at.Host, err)
		}
	}
	if max(resp.ContentLength, int64(len(body))) > limit {
		return nil, fmt.Errorf("the answer from %s is over the limit of %d MB; pass a smaller state with --state", at.Host, limit>>20)
	}
	return body, nil
}
