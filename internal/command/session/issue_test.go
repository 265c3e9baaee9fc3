package session

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

func TestARequestOutranksAnIssue(t *testing.T) {
	const code = "```\nresource \"a_b\" \"c\" { n = 1 }\n```\n"
	const state = "```json\n{\"version\": 4, \"lineage\": \"l\", \"resources\": []}\n```\n"
	const failing = code + "`terraform plan` gives\n```\nError: Out of luck\n```\n"
	needy := strings.Replace(failing, "1", "[var.x, var.y]", 1)
	values := fileWith(t, "v.tfvars", "y = 1")
	mine, _ := symptom.NewLike("Error: Mine", "")
	for _, c := range []struct {
		text    string
		request spec.Request
		want    string
	}{
		{failing, spec.Request{}, "plan symptom.Like Out of luck"},
		{failing, spec.Request{Action: spec.Action{Name: tfcmd.Apply}}, "apply symptom.Like Out of luck"},
		{failing, spec.Request{Action: spec.Action{Line: []string{"validate"}}}, "validate symptom.Like"},
		{failing, spec.Request{Rule: mine}, "plan symptom.Like Mine"},
		{failing, spec.Request{Rule: symptom.Match{Text: "x"}}, "plan symptom.Match"},
		{code, spec.Request{Rule: symptom.AnyChange{}}, "apply symptom.AnyChange"},
		{code, spec.Request{Rule: symptom.AnyChange{}, Bounds: subject.Bounds{Good: version.Must(version.NewVersion("1.0.0"))}}, "apply symptom.AnyChange"},
		{code + state, spec.Request{Rule: symptom.AnyChange{}}, "plan symptom.AnyChange"},
		{code + "```\n  # a_b.c\x1b[0m must be \x1b[31mreplaced\n```\n", spec.Request{}, "apply *symptom.PastedPlan replace"},
		{code + state + "```\n  # a_b.c will be updated in-place\n```\n", spec.Request{}, "plan *symptom.PastedPlan change"},
		{failing + "# a_b.c must be replaced", spec.Request{}, "plan symptom.Like Out of luck"},
		{code + "### Expected\n\na_b.c must be replaced", spec.Request{}, "- a failure:"},
		{failing + state, spec.Request{Action: spec.Action{Name: tfcmd.Destroy}}, "destroy symptom.Like"},
		{needy, spec.Request{Values: spec.Values{Vars: []workspace.Var{{Assignment: "x=1"}, {File: values}}}}, "plan symptom.Like"},
		{needy, spec.Request{Action: spec.Action{Line: []string{"plan", "-var", "x=1"}}}, "a value for y:"},
		{code, spec.Request{}, "- a failure:"},
		{failing, spec.Request{Action: spec.Action{Name: tfcmd.Destroy}}, "- a state,"},
		{failing, spec.Request{Action: spec.Action{Script: "true"}}, "leave out --script"},
		{failing, spec.Request{Action: spec.Action{Name: tfcmd.Apply, AllowWrites: true}}, "leave out --allow-writes"},
		{failing, spec.Request{Action: spec.Action{Line: []string{"apply"}, AllowWrites: true}}, "leave out --allow-writes"},
		{failing, spec.Request{Action: spec.Action{Line: []string{"plan", "-state=mine"}}}, "leave out --state"},
		{failing, spec.Request{Subject: spec.Subject{Module: "m"}}, "leave out --module"},
	} {
		p, err := Prepare(Options{Path: fileWith(t, "issue.md", c.text), Request: c.request})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %T", p.Spec.Command.Name(), p.Spec.Rule)
		}
		if name := symptom.NameOf(p.Spec.Rule); name != "" {
			got += " " + name
		}
		if pasted := p.Spec.Pasted().Failure; pasted != nil {
			got += " " + pasted.Message
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.request, got, c.want)
		}
	}
}

func fileWith(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
