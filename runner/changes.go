package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/runner/failure"
)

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

// A Change is one planned action on a managed resource, or on a root output if the job asks for those.
type Change struct {
	Address string // output.NAME for an output
	Action  Action
	// Asked is set if the configuration or a taint asks for the action, whatever the provider thinks.
	Asked bool
	// Values holds the planned value of each known attribute behind the action, as text.
	// It is for comparing, and hides nothing. An output has one attribute, "value".
	Values map[string]string
	// Planned holds each known attribute that the action sets, as JSON without the empty fields. It hides nothing.
	Planned map[string]string
	// Details are for display: up to 50 values that differ, first those that force a replacement.
	Details []Detail
	// DependsOn names the resources and data sources that the resource depends on, however indirectly, without keys.
	DependsOn []string
}

// Attributes names the attributes behind the change, in order.
func (c Change) Attributes() []string { return slices.Sorted(maps.Keys(c.Values)) }

// ErrPlanUnreadable means that the plan succeeded, but the CLI could not say what is in it.
var ErrPlanUnreadable = errors.New("the saved plan cannot be read")

// Changes reads the saved plan. It gives all the changes or an error.
func (r *Run) Changes(ctx context.Context) ([]Change, error) {
	watch, endWatch := context.WithCancel(ctx)
	defer endWatch()
	disks := r.watchDisks(watch)
	plan, err := r.showPlan(ctx, r.path(planFile))
	if err != nil && copyChangesOnly(r.path(planFile), r.path(changesFile)) == nil {
		plan, err = r.showPlan(ctx, r.path(changesFile))
		plan.dependsOn, _ = savedDependencies(r.path(planFile)) // the changes are right without them
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), disks.err(), fmt.Errorf("%w: `show -json` failed on it", ErrPlanUnreadable))
	}
	changes := plan.changes
	for i, c := range changes {
		changes[i].DependsOn = plan.dependsOn[failure.WithoutKeys(c.Address)]
	}
	if r.Outputs {
		changes = append(changes, outputChanges(plan.outputs)...)
	}
	return changes, nil
}

func resourceChange(rc tfjson.ResourceChange) (_ Change, acts bool) {
	action := actionOf(rc.Change)
	if rc.Mode != tfjson.ManagedResourceMode || action == "" {
		return Change{}, false
	}
	asked := rc.ActionReason != "" && rc.ActionReason != tfjson.ActionReasonReplaceBecauseCannotUpdate
	return Change{
		Address: rc.Address,
		Action:  action,
		Asked:   asked || rc.DeposedKey != "",
		Values:  changedValues(rc.Change),
		Planned: plannedValues(rc.Change),
		Details: details("", rc.Change),
	}, true
}

// outputChanges lists the outputs that had a value and get another that is wholly known.
func outputChanges(outputs map[string]*tfjson.Change) []Change {
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		c := outputs[name]
		bothKnown := c.Before != nil && !marksAnything(c.AfterUnknown)
		if !c.Actions.Update() || !bothKnown || reflect.DeepEqual(c.Before, c.After) {
			continue
		}
		changes = append(changes, Change{
			Address: "output." + name,
			Action:  Update,
			Values:  map[string]string{outputAttribute: fmt.Sprint(c.After)},
			Planned: map[string]string{outputAttribute: plannedText(c.After)},
			Details: details(outputAttribute, c),
		})
	}
	return changes
}

const outputAttribute = "value"

func actionOf(c *tfjson.Change) Action {
	switch {
	case c.Actions.Replace() || replacesWithoutDestroying(c.Actions):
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

// replacesWithoutDestroying knows a replacement under `destroy = false`, which terraform-json does not.
// Terraform and OpenTofu give its actions in either order. See CreateThenForget and ForgetThenCreate in
// https://github.com/hashicorp/terraform/blob/main/internal/command/jsonplan/plan.go
func replacesWithoutDestroying(actions tfjson.Actions) bool {
	return slices.Contains(actions, tfjson.ActionCreate) && slices.Contains(actions, tfjson.ActionForget)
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
