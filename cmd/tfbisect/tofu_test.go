package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// useTofuSite serves fakeCore as the releases of OpenTofu.
func (l *lab) useTofuSite() {
	asTofu := strings.NewReplacer("Terraform v", "OpenTofu v", "hashicorp/terraform", "opentofu/opentofu")
	script := fmt.Sprintf(asTofu.Replace(fakeCore), terraform, terraform)
	releases := map[string]string{}
	for minor := 19; minor < 26; minor++ {
		v := fmt.Sprintf("0.%d.0", minor)
		l.write(files{"../core/" + v: strings.ReplaceAll(script, "VERSION", v)})
		releases[v] = filepath.Join(l.home, "core", v)
	}
	site := l.serve(releasetest.Site, releasetest.Config{OpenTofu: releases})
	l.source = []string{"--releases-url", site.URL, "--releases-key", site.KeyFile}
}

func TestCrashOfOpenTofuItself(t *testing.T) {
	l := newLab(t, files{
		"main.tf":           "terraform { required_version = \"0.22.0\" }\noutput \"a\" { value = 1 }",
		".opentofu-version": "0.22.0\n",
	})
	l.useTofuSite()
	r := l.finds("0.20.0 good [0.21.0 0.23.0] good 0.24.0")
	if r.Subject != report.OpenTofu || r.CLI != "OpenTofu 0.22.0" || r.Repository != "https://github.com/opentofu/opentofu" {
		t.Errorf("got the subject %s under %s, from %s", r.Subject, r.CLI, r.Repository)
	}
}

func TestUpgradeOfOpenTofu(t *testing.T) {
	l := newLab(t, nil)
	l.useTofuSite()
	l.commit(files{
		"prod/main.tf":      "terraform { required_version = \"< 1\" }\noutput \"a\" { value = 1 }",
		".opentofu-version": "0.19.0\r\n",
	})
	l.write(files{".opentofu-version": "0.22.0\r\n"})
	l.dir = filepath.Join(l.dir, "prod")
	u := l.upgrades(2, "opentofu 0.19.0-0.22.0 regressed use 0.25.0 [0.21.0 0.23.0]")
	if edit := u.Upgrades[0].Edits[0]; edit.File != "../.opentofu-version" {
		t.Errorf("got %+v", edit)
	}
}
