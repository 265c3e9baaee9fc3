package symptom

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

func TestCompare(t *testing.T) {
	rejected := failed("a.a: Unsupported argument")
	updated := planned(change("a.a", runner.Update, "x"))
	unreadable := passed
	unreadable.Plan = &trial.Plan{Unreadable: "no JSON"}
	for name, c := range map[string]struct {
		before, now trial.Result
		fresh       int
		doubt       Doubt
		reason      string
	}{
		"both pass":            {before: planned(), now: planned()},
		"old drift":            {before: updated, now: updated},
		"a fix":                {before: crashed("f"), now: planned()},
		"a new crash":          {before: planned(), now: crashed("f"), fresh: 1},
		"a new rejection":      {before: planned(), now: rejected, fresh: 1},
		"a new attribute":      {before: updated, now: planned(change("a.a", runner.Update, "x", "y")), fresh: 1},
		"new beside old":       {before: failed("a.a: old"), now: failed("a.a: old", "a.b: young"), fresh: 1},
		"an outage":            {before: planned(), now: failed("a.a: Bad Gateway"), doubt: NotTested, reason: "Bad Gateway"},
		"new beside an outage": {before: planned(), now: failed("a.a: Bad Gateway", "a.b: young"), fresh: 1},
		"both are rejected":    {before: rejected, now: rejected, doubt: NotTested, reason: "Unsupported"},
		"no baseline":          {before: rejected, now: updated, doubt: BaselineTooShort, reason: "a.a will be updated"},
		"an error for a crash": {before: crashed("f"), now: failed("a.a: young"), doubt: BaselineTooShort, reason: "young"},
		"the same error":       {before: failed("a.a: old"), now: failed("a.a: old"), doubt: BothFail, reason: "old"},
		"an unreadable plan":   {before: planned(), now: unreadable, doubt: PlanUnreadable, reason: "no JSON"},
	} {
		got := Compare(Observe(c.before), Observe(c.now))
		if len(got.New) != c.fresh || got.Doubt != c.doubt || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
