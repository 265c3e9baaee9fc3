package subject

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/workspace"
)

// A shelf is a catalog, and a configuration with one downloaded module.
type shelf struct {
	Catalog
	Config
	listed, installed string
	moduleAllows      version.Constraints
}

func (s shelf) Ready(_ tfaddr.Provider, v *version.Version) bool { return v.String() == s.installed }

func (s shelf) List(context.Context, tfaddr.Provider) (releases []release.Release, _ error) {
	for name := range strings.FieldsSeq(s.listed) {
		releases = append(releases, release.Release{Version: version.Must(version.NewVersion(name))})
	}
	return releases, nil
}

func (s shelf) Requirements(tfaddr.Provider) []workspace.Requirement {
	return []workspace.Requirement{{Module: "module.m", Constraints: s.moduleAllows}}
}

func TestStandInsForALockedRelease(t *testing.T) {
	constraint := func(text string) version.Constraints {
		parsed, _ := version.NewConstraint(text) // none if it is empty
		return parsed
	}
	for name, c := range map[string]struct{ listed, installed, allowed, module, versions, want string }{
		"listed":                 {listed: "1.0.0 1.2.1 1.3.0", want: "[]"},
		"installed":              {listed: "1.0.0 1.3.0", installed: "1.2.1", want: "[]"},
		"the newer of two alike": {listed: "1.0.0 1.1.0 1.3.0 1.4.0", want: "[1.3.0 1.1.0]"},
		"the same minor version": {listed: "1.2.0 1.3.0", want: "[1.2.0 1.3.0]"},
		"the same major version": {listed: "1.0.0 2.0.0", want: "[1.0.0 2.0.0]"},
		"it was the newest":      {listed: "1.0.0 1.1.0", want: "[1.1.0]"},
		"no prerelease":          {listed: "1.2.2-rc1 1.3.0", want: "[1.3.0]"},
		"within the constraints": {listed: "1.2.0 1.3.0 1.4.0", allowed: ">= 1.2.1, != 1.3.0", want: "[1.4.0]"},
		"an exact version":       {listed: "1.1.0 1.3.0", allowed: "1.2.1", want: "[1.3.0 1.1.0]"},
		"a module's limit":       {listed: "1.1.0 1.3.0", allowed: "1.2.1", module: "< 1.3", want: "[1.1.0]"},
		"within --versions":      {listed: "1.1.0 1.3.0", versions: "< 1.3", want: "[1.1.0]"},
	} {
		has := shelf{listed: c.listed, installed: c.installed, moduleAllows: constraint(c.module)}
		s := Subject{Pinned: version.Must(version.NewVersion("1.2.1")), Constraints: constraint(c.allowed), catalog: has}
		got, err := Set{Config: has}.StandInsFor(t.Context(), s, Bounds{Versions: constraint(c.versions)})
		if fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%s: got %v, %v, want %s", name, got, err, c.want)
		}
	}
}
