package tflang

import (
	"testing"

	"github.com/hashicorp/go-version"
)

func TestLockConstraints(t *testing.T) {
	for written, want := range map[string]string{
		"= 1.6":                             "1.6.0",
		"~> 1":                              "~> 1.0",
		"< 3, ~> 1.9.0, != 1.4.0, > 1":      "> 1.0.0, != 1.4.0, ~> 1.9.0, < 3.0.0",
		"<= 1.2, ~> 1.2, >=1.2.0, >= 1.2":   ">= 1.2.0, ~> 1.2, <= 1.2.0",
		"2.0.0-beta1, >= 1.0, 2.0.0-beta1 ": ">= 1.0.0, 2.0.0-beta1",
	} {
		if got := LockConstraints(version.MustConstraints(version.NewConstraint(written))); got != want {
			t.Errorf("%q: got %q, want %q", written, got, want)
		}
	}
}
