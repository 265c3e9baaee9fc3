package runner

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/launch"
)

const planFile, changesFile = "plan", "plan-changes"

// Plan runs a plan as a person would see it, since some crashes lie in the code
// that renders it. With save, the plan is kept for Changes and the applies.
func (r *Run) Plan(ctx context.Context, save bool) (*Outcome, error) {
	o, err := r.planOnce(ctx, save)
	if err != nil || !o.mayBeAboutIdentity() {
		return o, err
	}
	unreadable, err := r.checkIdentities(ctx)
	if err == nil && r.DropIdentities && len(unreadable) > 0 {
		o, err = r.planOnce(ctx, save)
	}
	if err != nil {
		return nil, err
	}
	o.UnreadableIdentities = unreadable
	return o, nil
}

func (r *Run) planOptions(save bool) []tfexec.PlanOption {
	options := []tfexec.PlanOption{
		tfexec.Refresh(!r.NoRefresh), tfexec.Destroy(r.Destroy), tfexec.RefreshOnly(r.RefreshOnly),
	}
	if save {
		options = append(options, tfexec.Out(r.path(planFile)))
	}
	if r.Parallelism > 0 {
		options = append(options, tfexec.Parallelism(r.Parallelism))
	}
	for _, file := range r.Sandbox.VarFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, target := range r.Targets {
		options = append(options, tfexec.Target(target))
	}
	for _, address := range r.Replace {
		options = append(options, tfexec.Replace(address))
	}
	return options
}

func (r *Run) planOnce(ctx context.Context, save bool) (o *Outcome, err error) {
	changed := false
	plan := func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		changed, err = tf.Plan(ctx, r.planOptions(save)...)
		return err
	}
	if r.Seal != nil {
		o, err = r.executeFenced(ctx, plan, FenceLimits{Patience: sealedPlanPatience, Idle: r.Timeout})
	} else {
		o, err = r.executeUnfenced(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	o.Changed = changed
	return o, nil
}

func (r *Run) executeUnfenced(ctx context.Context, plan call) (*Outcome, error) {
	shared, err := r.shared(r.Providers[r.Share])
	if err != nil {
		return nil, err
	}
	var enough func(*events) error
	if shared != nil {
		crashed := trueFor(afterCrash, func() bool { return len(shared.Crashes()) > 0 })
		enough = func(*events) error {
			if shared.Reconfigured() || crashed() {
				return errEnough
			}
			return nil
		}
	}
	o, err := r.execute(ctx, r.terraform(launch.Spec{Shared: shared}, plan), watching{enough: enough})
	switch {
	case err != nil:
		return nil, err
	case shared != nil && shared.Reconfigured():
		return nil, ErrNotShareable
	case shared != nil && !o.Complete:
		o.addCrash(shared.Crashes())
	}
	return o, nil
}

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
