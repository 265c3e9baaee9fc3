package remotestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
	"github.com/tfbisect/tfbisect/workspace"
)

// Variables are those that a hosted workspace gives its runs, from itself and from its variable sets.
type Variables struct {
	// Remote is set unless the workspace's execution mode is local, in which it gives none.
	Remote bool
	// Terraform holds the input variables, the strongest first, and Env the other environment variables.
	Terraform []workspace.StoredVar
	Env       map[string]workspace.StoredVar
}

// ReadVariables reads those of the workspace that a cloud block or a remote backend names, by GET requests.
func ReadVariables(ctx context.Context, req Request) (Variables, error) {
	req.Workspace = cmp.Or(req.Workspace, defaultWorkspace)
	s, err := mergeSettings(req.Backend, req.BackendConfig)
	if err != nil {
		return Variables{}, err
	}
	w, err := openHosted(ctx, req, s)
	if err != nil || w.runsLocally() {
		return Variables{}, err
	}
	holders, err := w.holders(ctx)
	if err != nil {
		return Variables{}, err
	}
	return variablesOf(holders), nil
}

// Reason returns the text of an error from ReadVariables for a user who has a copy of the state already.
func Reason(err error) string {
	if e, ok := errors.AsType[orCopyError](err); ok {
		return e.cause.Error()
	}
	return err.Error()
}

// A holder is the workspace itself or a variable set.
type holder struct {
	id, name string // the id is empty for the workspace
	priority bool
	scope    scope
	vars     []apiVariable
	// unlisted is set if the token may not read vars.
	unlisted bool
}

// A scope says how a holder came to apply, the narrowest first.
type scope int

const (
	ownScope scope = iota
	projectsWorkspaceScope
	projectsProjectScope
	workspaceScope
	projectScope
	globalScope
)

// compareHolders puts the stronger first. A narrower scope is stronger, except among priority sets:
// https://developer.hashicorp.com/terraform/cloud-docs/workspaces/variables#precedence
func compareHolders(a, b holder) int {
	strength := func(h holder) int {
		if h.priority {
			return -int(h.scope)
		}
		return int(h.scope)
	}
	return cmp.Or(strength(a)-strength(b), strings.Compare(a.name, b.name))
}

func variablesOf(holders []holder) Variables {
	found := Variables{Remote: true, Env: map[string]workspace.StoredVar{}}
	var fromEnv []workspace.StoredVar
	for _, h := range slices.SortedStableFunc(slices.Values(holders), compareHolders) {
		if h.unlisted {
			found.Terraform = append(found.Terraform, workspace.StoredVar{Priority: h.priority, Unlisted: h.refusal()})
		}
		for _, v := range h.vars {
			a := v.Attributes
			stored := workspace.StoredVar{
				Name: a.Key, Value: a.Value, HCL: a.HCL, Sensitive: a.Sensitive, Priority: h.priority,
			}
			input, isInput := strings.CutPrefix(a.Key, "TF_VAR_")
			_, outranked := found.Env[a.Key]
			switch {
			case a.Category == "terraform" && a.Key != "":
				found.Terraform = append(found.Terraform, stored)
			case a.Category != "env" || outranked:
			case isInput && input != "":
				stored.Name = input
				stored.Env = true
				fromEnv = append(fromEnv, stored)
			default:
				found.Env[a.Key] = stored
			}
		}
	}
	found.Terraform = append(found.Terraform, fromEnv...)
	return found
}

func (h holder) refusal() string {
	if h.id == "" {
		return "your token may not read its variables"
	}
	return fmt.Sprintf("your token may not read its variable set %q", h.name)
}

type apiReference struct{ ID, Type string }

type apiVariable struct {
	Attributes struct {
		Key, Value, Category string
		HCL, Sensitive       bool
	}
	Relationships struct {
		Varset, Configurable struct{ Data apiReference }
	}
}

// setID is empty for a variable of the workspace itself.
func (v apiVariable) setID() string {
	if owner := v.Relationships.Configurable.Data; owner.Type == "varsets" {
		return owner.ID
	}
	return v.Relationships.Varset.Data.ID
}

type apiVariableSet struct {
	ID         string
	Attributes struct {
		Name             string
		Global, Priority bool
	}
	Relationships struct {
		Parent     struct{ Data apiReference }
		Workspaces struct{ Data []apiReference }
	}
}

func (s apiVariableSet) scopeIn(workspaceID string) scope {
	ofProject := s.Relationships.Parent.Data.Type == "projects"
	named := slices.ContainsFunc(s.Relationships.Workspaces.Data, func(w apiReference) bool {
		return w.ID == workspaceID
	})
	switch {
	case s.Attributes.Global:
		return globalScope
	case ofProject && named:
		return projectsWorkspaceScope
	case ofProject:
		return projectsProjectScope
	case named:
		return workspaceScope
	}
	return projectScope
}

// holders reads the workspace's own variables and those of each of its sets.
func (w *hostedWorkspace) holders(ctx context.Context) ([]holder, error) {
	// A server without this list is older than variable sets. A token that may not read it may not read the next.
	sets, setsListed, err := list[apiVariableSet](ctx, w.api, w.path("varsets"))
	if err != nil {
		return nil, err
	}
	holders := []holder{{}}
	for _, set := range sets {
		a := set.Attributes
		holders = append(holders, holder{id: set.ID, name: a.Name, priority: a.Priority, scope: set.scopeIn(w.ID)})
	}
	complete := setsListed
	for i, h := range holders {
		at := w.path("vars")
		if h.id != "" {
			at = w.base.JoinPath("varsets", url.PathEscape(h.id), "relationships", "vars")
		}
		vars, listed, err := list[apiVariable](ctx, w.api, at)
		if err != nil {
			return nil, err
		}
		holders[i].vars = vars
		holders[i].unlisted = !listed
		complete = complete && listed
	}
	if complete {
		return holders, nil
	}
	// Newer servers show a set's variables through the workspace, to a token that may not read the set.
	all, listed, err := list[apiVariable](ctx, w.api, w.path("all-vars"))
	if err != nil || !listed {
		return holders, err
	}
	return distribute(all, holders), nil
}

// distribute gives the holders their variables from a list of all.
func distribute(all []apiVariable, holders []holder) []holder {
	for i := range holders {
		holders[i].vars = nil
		holders[i].unlisted = false
	}
	for _, v := range all {
		i := slices.IndexFunc(holders, func(h holder) bool { return h.id == v.setID() })
		if i < 0 {
			i = len(holders)
			holders = append(holders, holder{id: v.setID(), scope: globalScope})
		}
		holders[i].vars = append(holders[i].vars, v)
	}
	return holders
}

const maxPages = 1000

// list reads every page of a collection. listed is false if the token may not, for which the API also answers 404.
func list[T any](ctx context.Context, api *hostedAPI, at *url.URL) (items []T, listed bool, err error) {
	for range maxPages {
		var page struct {
			Data  []T
			Links struct{ Next string }
			Meta  struct {
				Pagination struct {
					Next int `json:"next-page"`
				}
			}
		}
		err := api.getJSON(ctx, at, &page)
		if isNotFound(err) || httpclient.CauseOf(err) == httpclient.Denied {
			return nil, false, nil
		}
		if err != nil {
			return nil, false, err
		}
		items = append(items, page.Data...)
		next := page.Links.Next
		if number := page.Meta.Pagination.Next; next == "" && number > 0 {
			next = "?" + url.Values{"page[number]": {strconv.Itoa(number)}}.Encode()
		}
		if next == "" {
			return items, true, nil
		}
		if at, err = at.Parse(next); err != nil {
			break
		}
	}
	return nil, false, errors.New(api.host + " gave a list of variables that cannot be read to its end")
}
