package reduce

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

func TestCommandsOfAnExample(t *testing.T) {
	asked := spec.Request{Values: spec.Values{Vars: []workspace.Var{{Assignment: "a=private"}}}}
	for want, p := range map[string]reproduction{
		"terraform init; terraform plan; [] ": {root: ".", workspace: "default", command: trial.Command{Word: "apply"}},
		"cd 'a b'; export TF_WORKSPACE=prod; tofu init; tofu plan -refresh=false; [plan -refresh=false] ": {
			root: "a b", workspace: "prod", tofu: true, command: trial.Command{Options: tfcmd.Options{NoRefresh: true}},
		},
		"terraform init; terraform apply; terraform plan; [apply] ": {command: trial.Command{Kind: trial.FencedApply, Replan: true}},
		"terraform init; terraform destroy; [destroy] ": {
			command: trial.Command{Kind: trial.FencedApply, Options: tfcmd.Options{Destroy: true}},
		},
		"terraform init; terraform plan -destroy; [plan -destroy] ": {command: trial.Command{Options: tfcmd.Options{Destroy: true}}},
		"terraform init; sh -c './x y'; [] ./x y":                   {command: trial.Command{Kind: trial.Script, Shell: "./x y"}},
	} {
		var e report.Example
		var search spec.Request
		p.asked = asked
		p.describe(&e, shellquote.Join, func(o session.Options) []string {
			search = o.Request
			return nil
		})
		got := fmt.Sprintf("%s; %v %s", strings.Join(e.Commands, "; "), search.Action.Line, search.Action.Script)
		if got != want || search.Values.Vars != nil {
			t.Errorf("got %q with %v, want %q", got, search.Values.Vars, want)
		}
	}
}
