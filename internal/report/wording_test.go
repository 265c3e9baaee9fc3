package report

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	beside := func(r *Report) { r.Pin, r.Providers = new("1.0.0"), map[string]string{"a/b": "1.0.0"} }
	inCheck := func(r *Report) { r.InCheck = true }
	stopped := func(r *Report) { r.Outcome = Interrupted }
	down, up := Dependency{From: "1.10.0", To: "1.9.0"}, Dependency{From: "1.9.0", To: "1.10.0"}
	for _, c := range []struct {
		answer      answer
		says, never string
	}{
		{history("gS"), "That is the newest release", "fixed as of"},
		{history("gSg", beside), "run `terraform init`.", "init -upgrade"},
		{history("g.gSg", inCheck), "assumed to agree.", "--all"},
		{history("g.gSg", inCheck, stopped), "Interrupted", "--resume"},
		{&Upgrade{Upgrades: []Dependency{down}}, "1 downgrade, and", "1 upgrade"},
		{&Upgrade{Upgrades: []Dependency{down, up, up}}, "2 upgrades and 1 downgrade", "3 upgrades"},
	} {
		if text := render(t, c.answer, "text", Style{}); !strings.Contains(text, c.says) || strings.Contains(text, c.never) {
			t.Errorf("want %q and no %q in:\n%s", c.says, c.never, text)
		}
	}
}
