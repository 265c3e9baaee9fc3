package commit

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestBuildThatCannotFetchStopsTheSearch(t *testing.T) {
	f := newFixture(t)
	f.opts.BuildCommand = strings.Replace(copyBuild, "cannot compile", "dial tcp: connection refused", 1)
	f.play("root=good, tag v1.0.0, a=broken, b=bad, c=repaired, tag v1.1.0")
	found, _, err := f.open().Boundary(t.Context(), End{"1.0.0", bisect.Good}, End{"1.1.0", bisect.Bad}, readVerdict)
	if found != nil || err == nil || !strings.Contains(err.Error(), "could not be built now") {
		t.Errorf("got %+v and %v", found, err)
	}
}
