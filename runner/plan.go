package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/launch"
)

const planFile = "plan"

// Plan runs a plan as a person would see it, since some crashes lie in the code
// that renders it. With save, the plan is kept for Changes and the applies.
func (r *Run) Plan(ctx context.Context, save bool) (*Outcome, error) {
	options := []tfexec.PlanOption{tfexec.Refresh(!r.NoRefresh), tfexec.Destroy(r.Destroy)}
	if save {
		options = append(options, tfexec.Out(r.path(planFile)))
	}
	for _, file := range r.Sandbox.VarFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, target := range r.Targets {
		options = append(options, tfexec.Target(target))
	}
	shared, err := r.shared(r.Providers[r.Share])
	if err != nil {
		return nil, err
	}
	var enough func(*events) error
	if shared != nil {
		crashed := held(afterCrash, func() bool { return len(shared.Crashes()) > 0 })
		enough = func(*events) error {
			if shared.Reconfigured() || crashed() {
				return errEnough
			}
			return nil
		}
	}
	changed := false
	o, err := r.observe(ctx, r.terraform(launch.Spec{Shared: shared}, func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		changed, err = tf.Plan(ctx, options...)
		return err
	}), enough)
	switch {
	case err != nil:
		return nil, err
	case shared != nil && shared.Reconfigured():
		return nil, ErrNotShareable
	case shared != nil && !o.Complete:
		o.addCrash(shared.Crashes())
	}
	o.Changed = changed
	return o, nil
}

// An Action is what a plan does to a resource.
type Action string

// The actions of a plan.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Import  Action = "import"
)

// A Change is one planned action on a managed resource.
type Change struct {
	Address string
	Action  Action
	// Asked is set if the configuration or a taint asks for the action, whatever the provider thinks.
	Asked bool
	// Values holds the planned value of each known attribute behind the action, as text.
	Values map[string]string
}

// Changes reads the saved plan.
func (r *Run) Changes(ctx context.Context) ([]Change, error) {
	var plan *tfjson.Plan
	if err := r.query(ctx, func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		plan, err = tf.ShowPlanFile(ctx, r.path(planFile))
		return err
	}); err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	var changes []Change
	for _, rc := range plan.ResourceChanges {
		if action := actionOf(rc.Change); rc.Mode == tfjson.ManagedResourceMode && action != "" {
			asked := rc.ActionReason != "" && rc.ActionReason != tfjson.ActionReasonReplaceBecauseCannotUpdate
			changes = append(changes, Change{rc.Address, action, asked || rc.DeposedKey != "", changedValues(rc.Change)})
		}
	}
	return changes, nil
}

func actionOf(c *tfjson.Change) Action {
	switch {
	case c.Actions.Replace():
		return Replace
	case c.Importing != nil:
		return Import
	case c.Actions.Create():
		return Create
	case c.Actions.Update():
		return Update
	case c.Actions.Delete():
		return Delete
	}
	return ""
}

// changedValues returns the attributes that force a replacement, or else those that change.
func changedValues(c *tfjson.Change) map[string]string {
	before, _ := c.Before.(map[string]any)
	after, _ := c.After.(map[string]any)
	values := map[string]string{}
	for _, path := range c.ReplacePaths {
		if steps, ok := path.([]any); ok && len(steps) > 0 {
			name := fmt.Sprint(steps[0])
			values[name] = fmt.Sprint(after[name])
		}
	}
	if len(values) == 0 && before != nil {
		for name, value := range after {
			if !reflect.DeepEqual(before[name], value) {
				values[name] = fmt.Sprint(value)
			}
		}
	}
	return values
}

// Attributes names the attributes behind the change, in order.
func (c Change) Attributes() []string { return slices.Sorted(maps.Keys(c.Values)) }

// Schemas asks the providers for their schemas.
func (r *Run) Schemas(ctx context.Context) (schemas *tfjson.ProviderSchemas, err error) {
	err = r.query(ctx, func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		schemas, err = tf.ProvidersSchema(ctx)
		return err
	})
	if err == nil && schemas == nil {
		err = errors.New("no schemas were printed")
	}
	return schemas, err
}
