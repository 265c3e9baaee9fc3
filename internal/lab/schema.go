package lab

import (
	"context"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// Schema returns that of a trial's subject, which is a provider.
func (l *Lab) Schema(ctx context.Context, t trial.Trial) (*tfjson.ProviderSchema, error) {
	schemas, err := l.schemas(ctx, t)
	if err != nil {
		return nil, err
	}
	schema := schemas.Schemas[t.Subject.String()]
	if schema == nil {
		return nil, fmt.Errorf("no schema of %s was printed", t.Subject)
	}
	return schema, nil
}
