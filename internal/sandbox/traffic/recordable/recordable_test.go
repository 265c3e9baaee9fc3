package recordable

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for _, test := range []struct {
		types, flags string
		holdsCalls   bool
		obstacle     string
	}{
		{"aws_vpc google-beta", "", true, ""},
		{"okta_user okta_group aws_vpc", " --provider okta", true, ""},
		{"helm_release google_bigtable_app_profile", "", true, "of helm cannot"},
		{"kubernetes helm", "", false, "Kubernetes cluster"},
		{"google_bigtable_table", "", false, "gRPC"},
		{"postgresql_role", "", false, "not HTTP"},
		{"terraform_data null_resource tls", "", false, ""},
	} {
		p := Of(strings.Fields(test.types))
		if p.Command != "tfbisect record"+test.flags || p.HoldsCalls != test.holdsCalls ||
			!strings.Contains(p.Obstacle, test.obstacle) || (p.Obstacle == "") != (test.obstacle == "") {
			t.Errorf("%s: got %+v", test.types, p)
		}
	}
}
