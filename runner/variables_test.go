package runner

import "testing"

func TestDeclaresEphemeralVariable(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"a.tf", `variable "a" { ephemeral = true }`, true},
		{"a.tf", "\ufeffvariable \"a\" {}\r\nvariable \"b\" {\r\n  ephemeral = \"true\"\r\n}\r\n", true},
		{"a.tf.json", `{"variable": {"a": {"ephemeral": true}}}`, true},
		{"a.tf", `variable "a" { ephemeral = false }`, false},
		{"a.tf", `variable "a" { default = { ephemeral = true } } # ephemeral = true`, false},
		{"a.tf", `output "a" { ephemeral = true }`, false},
		{"a.tf", `variable "a" { ephemeral = var.b }`, false},
		{"a.tf", `variable "a" {`, false},
		{"a.tf.json", `[`, false},
	} {
		if got := declaresEphemeralVariable(c.name, []byte(c.text)); got != c.want {
			t.Errorf("%q: got %t", c.text, got)
		}
	}
}
