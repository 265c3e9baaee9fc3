package failure

import (
	"fmt"
	"testing"
)

func TestConditionsAreToldApartByTheirPlace(t *testing.T) {
	failed := func(summary, block string, line int, condition, message string) string {
		return fmt.Sprintf("Error: %s\n\n  on a.tf line %d, in %s:\n%4[2]d:   condition = %[4]s\n"+
			"    ├────────────────\n    │ x is %[5]q\n\n%[5]s\n", summary, line, block, condition, message)
	}
	assertion := func(run string, line int, condition, message string) string {
		return failed("Test assertion failed", `run "`+run+`"`, line, condition, message)
	}
	validation := func(rule, message string) string {
		return failed("Invalid value for variable", `module "m"`, 1, "x",
			message+"\n\nThis was checked by the validation rule at\n"+rule+".")
	}
	post := func(message string) string {
		return failed("Resource postcondition failed", `resource "a_b" "c"`, 3, "x", message)
	}
	asJSON := `{"@level":"error","@message":"Error","diagnostic":{"severity":"error","summary":"Test assertion failed",` +
		`"detail":"was owl","range":{"filename":"a.tf","start":{"line":3}},` +
		`"snippet":{"context":"run \"a\"","code":"  condition = x == 1"}}}`
	cat := assertion("a", 3, "x == 1", "was cat")
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"another value":       {cat, assertion("a", 3, "x == 1", "was dog"), true},
		"moved and formatted": {cat, assertion("a", 9, "x==1", "was dog"), true},
		"from -json":          {cat, Clean(asJSON), true},
		"another assertion":   {cat, assertion("a", 3, "x == 2", "was dog"), false},
		"another run block":   {cat, assertion("b", 3, "x == 1", "was dog"), false},
		"a postcondition":     {post("was cat"), post("was dog"), true},
		"a validation":        {validation("m/v.tf:3,3-13", "was cat"), validation("m/v.tf:3,3-13", "was dog"), true},
		"another validation":  {validation("m/v.tf:3,3-13", "was cat"), validation("m/v.tf:7,3-13", "was dog"), false},
		"an ordinary error":   {failed("No", `run "a"`, 3, "x", "was cat"), failed("No", `run "a"`, 3, "x", "was dog"), false},
	} {
		a, b := Parse(c.a), Parse(c.b)
		got := [3]bool{a.Signature() == b.Signature(), Compare(a, b) == Same, Resembles(a, b)}
		if got != [3]bool{c.same, c.same, c.same} {
			t.Errorf("%s: Signature, Compare and Resembles give %v for %q and %q", name, got, a.Signature(), b.Signature())
		}
	}
}
