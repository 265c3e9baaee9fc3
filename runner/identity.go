package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

// aboutIdentity only spares other failures the cost of loading schemas. The schemas decide.
var aboutIdentity = lazyregexp.New(`(?i)identity|newer\s+provider\s+version`)

func (o *Outcome) mayBeAboutIdentity() bool {
	return o.Failure != nil && aboutIdentity.MatchString(o.Failure.Message+fmt.Sprint(o.Failure.Errors))
}

// withReadableState runs a command, and again without the identities that stopped it, if the job allows that.
func (r *Run) withReadableState(ctx context.Context, run func() (*Outcome, error)) (*Outcome, error) {
	o, err := run()
	if err != nil || !o.mayBeAboutIdentity() {
		return o, err
	}
	unreadable, err := r.checkIdentities(ctx)
	if err == nil && r.DropIdentities && len(unreadable) > 0 {
		o, err = run()
	}
	if err != nil {
		return nil, err
	}
	o.UnreadableIdentities = unreadable
	return o, nil
}

// checkIdentities names the resource types whose stored identities these providers cannot decode.
// If the job allows it, they are removed from the sandbox's state, and providers fill them in afresh.
func (r *Run) checkIdentities(ctx context.Context) (unreadable []string, err error) {
	state, err := os.ReadFile(r.Sandbox.State)
	if errors.Is(err, os.ErrNotExist) || err == nil && !bytes.Contains(state, []byte(`"identity"`)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	schemas, err := r.Schemas(ctx)
	if err != nil {
		return nil, ctx.Err() // a schema that does not load is the command's own failure
	}
	state, unreadable, err = withoutUnreadableIdentities(state, schemas)
	if err != nil || len(unreadable) == 0 || !r.DropIdentities {
		return unreadable, err
	}
	// A new file, in case the old one is a link.
	if err := os.Remove(r.Sandbox.State); err != nil {
		return nil, err
	}
	return unreadable, os.WriteFile(r.Sandbox.State, state, 0o600)
}

func withoutUnreadableIdentities(text []byte, schemas *tfjson.ProviderSchemas) ([]byte, []string, error) {
	state, err := tfstate.Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the state: %w", err)
	}
	var types []string
	for i, r := range state.Resources {
		schema := identitySchema(schemas, r.Provider, r.Type)
		state.Resources[i] = r.WithInstances(func(instance orderedjson.Object) orderedjson.Object {
			if canDecodeIdentity(instance, schema) {
				return instance
			}
			types = append(types, r.Type)
			return instance.With("identity", nil).With("identity_schema_version", nil)
		})
	}
	slices.Sort(types)
	return state.Bytes(), slices.Compact(types), nil
}

func identitySchema(schemas *tfjson.ProviderSchemas, provider, resourceType string) *tfjson.IdentitySchema {
	if config, found := tflang.ParseProviderConfig(provider); found && schemas.Schemas[config.Source] != nil {
		return schemas.Schemas[config.Source].ResourceIdentitySchemas[resourceType]
	}
	return nil
}

// canDecodeIdentity reports whether an instance's identity, if it has one, fits a schema, which may be nil.
func canDecodeIdentity(instance orderedjson.Object, schema *tfjson.IdentitySchema) bool {
	var identity map[string]json.RawMessage
	var version uint64
	_ = json.Unmarshal(instance.Get("identity"), &identity) // either may be absent
	_ = json.Unmarshal(instance.Get("identity_schema_version"), &version)
	switch {
	case len(identity) == 0:
		return true
	case schema == nil:
		return false
	case version != schema.Version:
		return version < schema.Version // the provider upgrades it
	}
	for name := range identity {
		if schema.Attributes[name] == nil {
			return false
		}
	}
	return true
}
