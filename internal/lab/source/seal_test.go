package source

import "testing"

func TestWhichFilesAreAModulesProse(t *testing.T) {
	for path, want := range map[string]bool{
		"/c/.terraform/modules/vpc/CHANGELOG.md":                true,
		"/c/.terraform/modules/vpc/.github/workflows/stale.yml": true,
		"/c/.terraform/modules/vpc/main.tf":                     false,
		"/c/.terraform/modules/vpc/names.yml":                   false,
		"/c/names.md":                                           false,
		"/c/.github/teams.yml":                                  false,
	} {
		if got := isModuleProse(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
