package runner

import (
	"context"
	"errors"
	"os"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

const planFile, changesFile, generatedFile = "plan", "plan-changes", "generated.tf"

// Plan runs a plan as a person would see it, since some crashes lie in the code
// that renders it. With save, the plan is kept for Changes and the applies.
func (r *Run) Plan(ctx context.Context, save bool) (*Outcome, error) {
	return r.withReadableState(ctx, func() (*Outcome, error) { return r.planOnce(ctx, save, r.read) })
}

// PlanFenced makes and saves a plan behind the fence. It is for after a fenced apply, when
// data sources are read that waited for the changes, and that a first plan would not run.
func (r *Run) PlanFenced(ctx context.Context) (*Outcome, error) {
	return r.planOnce(ctx, true, r.readFenced)
}

func (r *Run) planOptions(save bool) []tfexec.PlanOption {
	options := []tfexec.PlanOption{
		tfexec.Refresh(!r.NoRefresh), tfexec.Destroy(r.Destroy), tfexec.RefreshOnly(r.RefreshOnly),
	}
	if save {
		options = append(options, tfexec.Out(r.path(planFile)))
	}
	if r.GenerateConfig {
		options = append(options, tfexec.GenerateConfigOut(r.path(generatedFile)))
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

// planOnce runs a plan by read or readFenced.
func (r *Run) planOnce(
	ctx context.Context, save bool, execute func(context.Context, invocation) (*Outcome, error),
) (*Outcome, error) {
	_ = os.Remove(r.path(generatedFile)) // Terraform refuses one that an earlier plan left
	changed := false
	o, err := execute(ctx, withLibrary(r.Sandbox.Dir, func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		changed, err = tf.Plan(ctx, r.planOptions(save)...)
		return err
	}))
	if err != nil {
		return nil, err
	}
	o.Changed = changed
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
