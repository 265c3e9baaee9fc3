package spec

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/workspace"
)

func TestFlagsOutrankAnIssue(t *testing.T) {
	const code = "```\nresource \"a_b\" \"c\" { n = 1 }\n```\n"
	const state = "```json\n{\"version\": 4, \"lineage\": \"l\", \"resources\": []}\n```\n"
	const failing = code + "`terraform plan` gives\n```\nError: Out of luck\n```\n"
	needy := strings.Replace(failing, "1", "[var.x, var.y]", 1)
	values := filepath.Join(caseDir(t, map[string]string{"v.tfvars": "y = 1"}), "v.tfvars")
	for _, c := range []struct {
		text  string
		flags Flags
		want  string
	}{
		{failing, Flags{}, "plan symptom.Like Out of luck"},
		{failing, Flags{Apply: true}, "apply symptom.Like Out of luck"},
		{failing, Flags{Typed: []string{"validate"}}, "validate symptom.Like"},
		{failing, Flags{Like: new("Error: Mine")}, "plan symptom.Like Mine"},
		{failing, Flags{Match: "x"}, "plan symptom.Match"},
		{code, Flags{FailOn: FailOnChange}, "apply symptom.AnyChange"},
		{code, Flags{FailOn: FailOnChange, Good: "1.0.0"}, "apply symptom.AnyChange"},
		{code + state, Flags{FailOn: FailOnChange}, "plan symptom.AnyChange"},
		{code + "```\n  # a_b.c\x1b[0m must be \x1b[31mreplaced\n```\n", Flags{}, "apply symptom.Replacement"},
		{code + state + "```\n  # a_b.c will be updated in-place\n```\n", Flags{}, "plan symptom.AnyChange"},
		{failing + "# a_b.c must be replaced", Flags{}, "plan symptom.Like Out of luck"},
		{code + "### Expected\n\na_b.c must be replaced", Flags{}, "- a failure:"},
		{failing + state, Flags{Destroy: true}, "destroy symptom.Like"},
		{needy, Flags{Vars: []workspace.Var{{Assignment: "x=1"}, {File: values}}}, "plan symptom.Like"},
		{needy, Flags{Typed: []string{"plan", "-var", "x=1"}}, "a value for y:"},
		{code, Flags{}, "- a failure:"},
		{failing, Flags{Destroy: true}, "- a state,"},
		{failing, Flags{Script: "true"}, "leave out --script"},
		{failing, Flags{Apply: true, AllowWrites: true}, "leave out --allow-writes"},
		{failing, Flags{Typed: []string{"apply"}, AllowWrites: true}, "leave out --allow-writes"},
		{failing, Flags{Typed: []string{"plan", "-state=mine"}}, "leave out --state"},
		{failing, Flags{Module: "m"}, "leave out --module"},
	} {
		c.flags.Dir = filepath.Join(caseDir(t, map[string]string{"issue.md": c.text}), "issue.md")
		sp, err := New(c.flags)
		got := fmt.Sprint(err)
		if err == nil {
			if got = fmt.Sprintf("%s %T", sp.Command.Name(), sp.Rule); sp.Pasted != nil {
				got += " " + sp.Pasted.Message
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.flags, got, c.want)
		}
	}
}
