package journal

import (
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestTitleNamesOneOfSeveralProviders(t *testing.T) {
	j, aws := New(nil, ""), trial.Build{Name: "1.0.0"}
	aws.Product.Provider = tfaddr.MustParseProviderSource("hashicorp/aws")
	if got := j.Title(aws, "1.0.0"); got != "1.0.0" {
		t.Errorf("the only provider is shown as %q", got)
	}
	j.NameProviders("Terraform")
	for _, c := range [][2]string{
		{j.Title(aws, "1.0.0"), "hashicorp/aws 1.0.0"},
		{j.Title(aws, "hashicorp/aws 1.0.0"), "hashicorp/aws 1.0.0"},
		{j.Title(trial.Build{Name: "1.5.0"}, "1.5.0"), "Terraform 1.5.0"},
		{j.Title(trial.Build{Name: "1.5.0"}, "start"), "start"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
