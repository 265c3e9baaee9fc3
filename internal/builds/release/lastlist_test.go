package release

import (
	"errors"
	"strings"
	"testing"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func TestLastListServesWhileTheSourceIsOutOfReach(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		want := listing(t, r.Catalog, r.provider)
		r.server.SetFault(rt.Status(503))
		_, err := r.laterRun().List(t.Context(), r.provider)
		wantError(t, err, "503") // with no build in the cache, the list is of no use

		r.server.SetFault(nil)
		install(t, r.Catalog, r.provider, one)
		r.server.SetFault(rt.Status(401))
		_, err = r.laterRun().List(t.Context(), r.provider)
		wantError(t, err, "401")

		r.server.Unplug()
		later := r.laterRun()
		if got := listing(t, later, r.provider); got != want {
			t.Errorf("listed %s, want %s", got, want)
		}
		if notes := later.Notes(); len(notes) != 1 || !strings.Contains(notes[0], "out of reach") || len(r.Notes()) > 0 {
			t.Errorf("noted %q, and %q while the source was in reach", notes, r.Notes())
		}
		install(t, later, r.provider, one)
		_, err = later.Install(t.Context(), r.provider, ver("2.0.0"))
		if !errors.Is(err, ErrOutOfReach) || errors.Is(err, ErrNoBuild) {
			t.Errorf("a release that is not cached gives %v", err)
		}
	})
}

func TestCatalogsThatShareTheirListsAskOnce(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		r.opts.Lists = &Lists{}
		r.server.SetFault(rt.Status(401))
		_, err := r.laterRun().List(t.Context(), r.provider)
		wantError(t, err, "401")

		r.server.SetFault(nil)
		want := listing(t, r.laterRun(), r.provider)
		r.server.SetFault(rt.Status(401))
		second := r.laterRun()
		if got := listing(t, second, r.provider); got != want {
			t.Errorf("listed %s, want %s", got, want)
		}
		r.server.SetFault(nil)
		install(t, second, r.provider, one)
	})
}
