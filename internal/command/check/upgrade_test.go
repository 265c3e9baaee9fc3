package check

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestStatusOfUpgrade(t *testing.T) {
	for _, c := range []struct {
		before, now string
		want        report.Status
		says        string
	}{
		{"", "", report.Passing, "plans no change"},
		{"", "replace:x", report.Regressed, "on the baseline's state, a.a must be replaced"},
		{"", "crash:f", report.Regressed, "panic: f"},
		{"", "create:x", report.Regressed, "will be created"},
		{"", "create:asked", report.Regressed, "will be created"},
		{"update:x", "update:x", report.Passing, "only what the baseline does too: a.a will be updated in place (x)"},
		{"replace:asked", "replace:asked", report.Passing, "only what the baseline does too"},
		{"update:x", "update:x,y", report.Regressed, "(y)"},
		{"update:x", "", report.Fixed, "with the baseline"},
		{"create:x", "create:x", report.Untestable, "the upgrade of a.a was not tested"},
		{"error:old", "error:old", report.StillFailing, "old"},
		{"hang", "update:x", report.Untestable, "nothing shows whether this is new"},
	} {
		got := statusOfUpgrade(observed(c.before), observed(c.now))
		if got.Status != c.want || !strings.Contains(got.reason, c.says) {
			t.Errorf("%q, then %q: got %s (%s), want %s (%s)", c.before, c.now, got.Status, got.reason, c.want, c.says)
		}
	}
}

func TestStatusWithoutAnUpgradeTest(t *testing.T) {
	const rejects = "error:Invalid_resource_type"
	for _, c := range []struct {
		before, now string
		want        report.Status
		says        string
	}{
		{"fence", "fence", report.Untestable, "the baseline cannot finish its apply behind the fence"},
		{"hang", "", report.Untestable, "the baseline does not finish its apply (timed out)"},
		{rejects, "", report.Passing, "the upgrade was not tested"},
		{rejects, "fence", report.Untestable, "the candidate cannot finish its apply"},
		{"crash:f", "", report.Fixed, "the upgrade was not tested"},
		{"error:old", "error:old", report.StillFailing, "old"},
	} {
		before, now := observed(c.before), observed(c.now)
		got := statusOf(before, now).without(*omissionAfter(before)).ifFinished(now)
		if got.Status != c.want || !strings.Contains(got.reason, c.says) {
			t.Errorf("%q, then %q: got %s (%s), want %s (%s)", c.before, c.now, got.Status, got.reason, c.want, c.says)
		}
	}
}

func TestTheMoreUrgentStatusCounts(t *testing.T) {
	for _, c := range [][3]report.Status{
		{report.Passing, report.Regressed, report.Regressed},
		{report.Untestable, report.Regressed, report.Regressed},
		{report.Passing, report.Untestable, report.Untestable},
		{report.StillFailing, report.Passing, report.StillFailing},
		{report.Passing, report.Fixed, report.Fixed},
		{report.Passing, report.Passing, report.Passing},
	} {
		if got := (status{Status: c[0]}).with(status{Status: c[1]}); got.Status != c[2] {
			t.Errorf("%s with %s: got %s, want %s", c[0], c[1], got.Status, c[2])
		}
	}
}

func TestExemptions(t *testing.T) {
	for says, got := range map[string]*omission{
		"recording":     exemption(casefile.File{}, true),
		"destroy":       exemption(casefile.File{Destroy: true}, false),
		"apply = false": exemption(casefile.File{Apply: new(false)}, false),
	} {
		if got == nil || !got.excused || !strings.Contains(got.reason, says) {
			t.Errorf("%s: got %+v", says, got)
		}
	}
	if got := exemption(casefile.File{Apply: new(true)}, false); got != nil {
		t.Errorf("apply = true: got %+v", got)
	}
}
