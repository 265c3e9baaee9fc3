package lab

import (
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// digestsOf returns digests that tell planned values apart, in any sandbox of the lab's and when its run is
// resumed. They are keyed with all of the inputs, so that no secret can be guessed from one.
func digestsOf(changes []runner.Change, sandbox *workspace.Sandbox, key string) map[string]map[string]string {
	anywhere := strings.NewReplacer(sandbox.Dir, "", sandbox.Root, "")
	digests := map[string]map[string]string{}
	for _, c := range changes {
		digests[c.Address] = map[string]string{}
		for name, value := range c.Planned {
			mac := hmac.New(sha256.New, []byte(key))
			_, _ = io.WriteString(mac, anywhere.Replace(value))
			digests[c.Address][name] = hex.EncodeToString(mac.Sum(nil)[:8])
		}
	}
	return digests
}

// SchemaVersions returns the version of each resource type's schema, in a trial's builds.
func (l *Lab) SchemaVersions(ctx context.Context, t trial.Trial) (map[tfaddr.Provider]map[string]uint64, error) {
	schemas, err := l.schemas(ctx, t)
	if err != nil {
		return nil, err
	}
	all := map[tfaddr.Provider]map[string]uint64{}
	for address, provider := range schemas.Schemas {
		p, _ := tfaddr.ParseProviderSource(address) // Terraform has written it
		all[p] = map[string]uint64{}
		for name, schema := range provider.ResourceSchemas {
			all[p][name] = schema.Version
		}
	}
	return all, nil
}

// schemas asks a trial's providers for theirs, in the user's configuration.
func (l *Lab) schemas(ctx context.Context, t trial.Trial) (*tfjson.ProviderSchemas, error) {
	t.Config = l.Snapshot
	tools, err := l.builds.install(ctx, t)
	defer tools.release()
	if err != nil {
		return nil, err
	}
	s, done, err := l.prepare(t, tools)
	if err != nil {
		return nil, err
	}
	schemas, err := s.job.Schemas(ctx)
	return schemas, errors.Join(err, done())
}

// StoredTypes lists the types of the resources in the state.
func (l *Lab) StoredTypes() []string {
	types := map[string]bool{}
	for _, address := range l.Snapshot.Resources() {
		steps := strings.Split(failure.WithoutKeys(address), ".")
		types[steps[len(steps)-2]] = true
	}
	return slices.Sorted(maps.Keys(types))
}
