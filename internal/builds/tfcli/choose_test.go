package tfcli

import (
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
)

func constraints(text string) version.Constraints {
	if text == "" {
		return nil
	}
	return version.MustConstraints(version.NewConstraint(text))
}

func parsed(text string) *version.Version { return version.Must(version.NewVersion(text)) }

func TestAccepts(t *testing.T) {
	for name, tc := range map[string]struct {
		cli                  CLI
		required             string
		anyVersion, likelier bool
		want                 bool
	}{
		"no constraint":               {cli: CLI{Version: parsed("0.14.0")}, want: true},
		"met":                         {cli: CLI{Version: parsed("1.5.7")}, required: "~> 1.5.0", want: true},
		"met by a prerelease":         {cli: CLI{Version: parsed("1.6.0-rc1")}, required: ">= 1.6.0", want: true},
		"unmet":                       {cli: CLI{Version: parsed("1.12.0")}, required: "1.5.7", likelier: true},
		"unmet, but any will do":      {cli: CLI{Version: parsed("1.6.0")}, required: "1.5.7", anyVersion: true, want: true},
		"too old for anything":        {cli: CLI{Version: parsed("0.13.7")}, anyVersion: true},
		"OpenTofu that checks":        {cli: CLI{Version: parsed("1.11.5"), Tofu: true}, required: "1.5.7", likelier: true},
		"OpenTofu that does not":      {cli: CLI{Version: parsed("1.12.0"), Tofu: true}, required: "1.5.7", likelier: true, want: true},
		"the same, as the second CLI": {cli: CLI{Version: parsed("1.12.0"), Tofu: true}, required: "1.5.7"},
	} {
		need := Need{Required: constraints(tc.required), AnyVersion: tc.anyVersion}
		if got := need.accepts(tc.cli, tc.likelier); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestNewest(t *testing.T) {
	releases := []release.Release{
		{Version: parsed("0.13.7")}, {Version: parsed("1.5.6")}, {Version: parsed("1.5.7"), Unusable: "no build"},
		{Version: parsed("1.6.0")}, {Version: parsed("1.7.0-rc1")},
	}
	for required, want := range map[string]string{
		"": "1.6.0", ">= 1.0": "1.6.0", "~> 1.5.0": "1.5.6", "1.7.0-rc1": "1.7.0-rc1", "< 0.14": "",
	} {
		got := ""
		if v := newest(releases, constraints(required)); v != nil {
			got = v.String()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", required, got, want)
		}
	}
}
