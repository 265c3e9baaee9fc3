package remotestate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

const (
	maxState    = 1 << 30
	maxDocument = 16 << 20

	stateTimeout    = 10 * time.Minute
	documentTimeout = time.Minute
)

// newClient is replaced by tests, to trust their server's certificate.
var newClient = httpclient.New

// hostedAPI reads from HCP Terraform or Terraform Enterprise. The CLI is not used
// there, because it creates a workspace that is missing.
type hostedAPI struct {
	host, token string
	web         *httpclient.Client
}

// A hostedWorkspace is one that has been found, with what the API says of it.
type hostedWorkspace struct {
	api  *hostedAPI
	base *url.URL
	name string

	ID         string
	Attributes struct {
		Resources     int    `json:"resource-count"`
		ExecutionMode string `json:"execution-mode"`
		Operations    *bool  // what servers had before the execution mode
	}
}

func (w *hostedWorkspace) path(name string) *url.URL {
	return w.base.JoinPath("workspaces", url.PathEscape(w.ID), name)
}

func (w *hostedWorkspace) runsLocally() bool {
	a := w.Attributes
	return a.ExecutionMode == "local" || a.ExecutionMode == "" && a.Operations != nil && !*a.Operations
}

func openHosted(ctx context.Context, req Request, s settings) (*hostedWorkspace, error) {
	host := s.text("hostname")
	org := s.text("organization")
	if req.Backend.Type == "cloud" {
		host = cmp.Or(host, req.Env.Get("TF_CLOUD_HOSTNAME"))
		org = cmp.Or(org, req.Env.Get("TF_CLOUD_ORGANIZATION"))
	}
	if org == "" {
		return nil, errors.New("it names no organization; " +
			"set one in the block, with TF_CLOUD_ORGANIZATION or with --backend-config")
	}
	name, err := hostedName(req, s)
	if err != nil {
		return nil, err
	}
	api, err := newHostedAPI(cmp.Or(host, "app.terraform.io"), s.text("token"), req.Token)
	if err != nil {
		return nil, err
	}
	api.web = newClient(req.Env)
	base, err := api.discover(ctx)
	if err != nil {
		return nil, err
	}
	doc := struct{ Data hostedWorkspace }{hostedWorkspace{api: api, base: base, name: name}}
	err = api.getJSON(ctx, base.JoinPath("organizations", url.PathEscape(org), "workspaces", url.PathEscape(name)),
		&doc)
	if isNotFound(err) {
		return nil, fmt.Errorf("%s has no workspace %q in organization %q that your token can see; "+
			"check --workspace, or run `terraform login %s`", api.host, name, org, api.host)
	}
	return &doc.Data, err
}

func pullHosted(ctx context.Context, req Request, s settings) ([]byte, error) {
	w, err := openHosted(ctx, req, s)
	if err != nil {
		return nil, err
	}
	var doc struct {
		Data struct {
			Attributes struct {
				Download string `json:"hosted-state-download-url"`
			}
		}
	}
	err = w.api.getJSON(ctx, w.path("current-state-version"), &doc)
	switch { // the API also answers 404 for what a token may not read
	case isNotFound(err) && w.Attributes.Resources == 0:
		return nil, nil
	case isNotFound(err), err == nil && doc.Data.Attributes.Download == "":
		return nil, fmt.Errorf("your token may not download the state of workspace %q; "+
			"ask for permission to read state versions", w.name)
	case err != nil:
		return nil, err
	}
	download, err := w.base.Parse(doc.Data.Attributes.Download)
	if err != nil {
		return nil, fmt.Errorf("%s gave no valid address for the state; %s", w.api.host, useCopy)
	}
	return w.api.get(ctx, download, maxState, stateTimeout)
}

// hostedName turns the local workspace's name into the service's.
func hostedName(req Request, s settings) (string, error) {
	var name, prefix string
	for _, block := range s.objects("workspaces") {
		name = block.text("name")
		prefix = block.text("prefix")
	}
	switch {
	case name != "" && (req.Workspace == defaultWorkspace || req.Workspace == name):
		return name, nil
	case name != "":
		return "", fmt.Errorf("it names only workspace %q, not %q; leave out --workspace and TF_WORKSPACE",
			name, req.Workspace)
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
		return nil, orCopyError{fmt.Errorf("there is no token for %s; run `terraform login %s`", host, host)}
	}
	return &hostedAPI{host: host.String(), token: token}, nil
}

func (a *hostedAPI) discover(ctx context.Context) (*url.URL, error) {
	at := &url.URL{Scheme: "https", Host: a.host, Path: "/.well-known/terraform.json"}
	var services struct {
		API string `json:"tfe.v2"`
	}
	if err := a.getJSON(ctx, at, &services); err != nil && !isNotFound(err) {
		return nil, err
	}
	base, err := at.Parse(services.API)
	if err != nil || services.API == "" {
		return nil, orCopyError{fmt.Errorf("%s does not offer the HCP Terraform API; check the hostname", a.host)}
	}
	a.host = base.Host // the token is meant for wherever the host says its API is
	return base, nil
}

func (a *hostedAPI) getJSON(ctx context.Context, at *url.URL, into any) error {
	body, err := a.get(ctx, at, maxDocument, documentTimeout)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s gave an answer that is not the API's (%w); check the hostname and your proxy",
			at.Host, err)
	}
	return nil
}

// get names only the host in its errors, since a download's address is itself a credential.
func (a *hostedAPI) get(ctx context.Context, at *url.URL, limit int64, timeout time.Duration) ([]byte, error) {
	request := httpclient.Request{URL: at, Limit: limit, Timeout: timeout}
	if at.Scheme == "https" && at.Host == a.host {
		request.Token = a.token
	}
	body, _, err := a.web.Bytes(ctx, request)
	failed, ok := errors.AsType[*httpclient.Error](err)
	switch {
	case !ok:
		return body, err
	case failed.Cause == httpclient.Denied && request.Token != "":
		return nil, fmt.Errorf("%s refused the token (%w); run `terraform login %s`", at.Host, err, a.host)
	case failed.Cause == httpclient.TooLarge:
		return nil, fmt.Errorf("cannot read the answer from %s: %w; pass a smaller state with --state", at.Host, err)
	}
	return nil, orCopyError{fmt.Errorf("cannot read from %s: %w; %s", at.Host, err, failed.Advice())}
}

// An orCopyError adds to an error's advice that a copy of the state would do too.
type orCopyError struct{ cause error }

func (e orCopyError) Error() string { return e.cause.Error() + ", or " + useCopy }
func (e orCopyError) Unwrap() error { return e.cause }

func isNotFound(err error) bool { return httpclient.CauseOf(err) == httpclient.NotFound }
