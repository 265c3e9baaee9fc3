//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func versionInALocal() files {
	config := fault("1.4.0", `mode = "panic"`, `from = "1.3.0"`, `until = "1.5.0"`)
	config["main.tf"] = strings.Replace(config["main.tf"], `"1.4.0"`, "local.sample", 1)
	config["locals.tf"] = "locals {\n  sample = \"1.4.0\"\n}\n"
	return config
}

// The CLI stands in for Terraform 1.17, by putting the local's value into the sandbox before a plan.
func TestPinOfAVersionInALocal(t *testing.T) {
	l := newLab(t, versionInALocal())
	l.write(files{"../cli/terraform": fmt.Sprintf("#!/bin/sh\n"+
		"if [ \"$1\" = plan ]; then sed 's/local.sample/\"1.4.0\"/' main.tf >edited && mv edited main.tf; fi\n"+
		"exec %q \"$@\"\n", terraform)})
	r := l.finds(windowAnswer, "--terraform", filepath.Join(l.home, "cli", "terraform"))
	if got := fmt.Sprintf("%s:%d", r.PinFiles[0].File, r.PinFiles[0].Line); got != "locals.tf:2" {
		t.Errorf("the edit is at %s", got)
	}
}
