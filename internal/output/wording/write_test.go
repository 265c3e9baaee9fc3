package wording

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestEdits(t *testing.T) {
	const pin = "--- a/../app/main.tf\n+++ b/../app/main.tf\n@@ -3,1 +3,1 @@\n" +
		"-  version = \"2.2.0\" # ``` @all\r\n+  version = \"2.0.0\" # ``` @all\r\n"
	lock := "--- a/.terraform.lock.hcl\n+++ b/.terraform.lock.hcl\n@@ -7,3 +7,3 @@\n" +
		strings.Repeat("-    \"zh:01\",\n", 3) + strings.Repeat("+    \"zh:02\",\n", 3)
	files := []string{"../app/main.tf", ".terraform.lock.hcl"}
	for name, w := range map[string]*report.Write{
		"edits-shown":   {Files: files, Diff: pin, NotShown: files[1:]},
		"edits-made":    {Files: files, Diff: pin + lock, Written: true},
		"edits-refused": {Files: files[:1], Diff: pin, Obstacle: "../app/main.tf is read-only: make it writable, and run again"},
	} {
		u := anUpgrade()
		u.Write = w
		golden(t, name, u, "text", "markdown")
	}
	u := anUpgrade()
	u.Upgrades[0].Edits[0] = report.PinFile{File: "versions.tf", Line: 3, Constraint: "~> 1.0"}
	u.Write = &report.Write{Files: files[1:], Diff: lock}
	golden(t, "edits-of-the-lock-alone", u, "text")
}
